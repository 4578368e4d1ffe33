package figures_test

import (
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/figures"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want figures.Change
	}{
		{"Report 7", "Report 7 of 9", 0},
		{"Dues (1 comment)", "Dues (12 comments)", figures.Tally},
		{"Points: 9 # Comments: 0", "Points: 1,200 # Comments: 31", figures.Tally},
		{"Gebühren, 3 Kommentare", "Gebühren, 4 Kommentare", figures.Tally},
		{"Мост — 3 комментария", "Мост — 11 комментариев", figures.Tally},
		{"新桥（3条评论）", "新桥（11条评论）", figures.Tally},
		{"新しい橋 コメント3件", "新しい橋 コメント11件", figures.Tally},
		{"새 다리 댓글 3", "새 다리 댓글 11", figures.Tally},
		{"Brug, 3 reacties", "Brug, 11 reacties", figures.Tally},
		{"Bridge [3 pts]", "Bridge [11 pts]", figures.Tally},
		{"⬆️ 3 💬 1", "⬆️ 11 💬 2", figures.Tally},
		{"Score: 9 | Comments: 0", "Score: 40 | Comments: 3", figures.Tally},
		{"Score: 2", "Score: 3", figures.Count},
		{"e.org/item?id=41 Points: 9 # Comments: 0", "e.org/item?id=41 Points: 12 # Comments: 3", figures.Tally},
		{"周刊第3期", "周刊第4期", figures.Serial},
		{"5 hurt (3 comments)", "4 hurt (9 comments)", figures.Count},
		{"Rates rise 2 points", "Rates fall 3 points", figures.Count},
		{"Posted by Ann some 3 hours ago in the forum", "Posted by Ann some 4 hours ago in the forum", figures.Tally},
		{"Jaws (1976)", "Jaws (1975)", figures.Count},
		{"Episode 12", "Episode 13", figures.Serial},
		{"Kiln 1.2", "Kiln 1.2.1", figures.Version},
	} {
		if got := figures.Compare(c.a, c.b); got != c.want {
			t.Errorf("%q and %q: %d, want %d", c.a, c.b, got, c.want)
		}
	}
}
