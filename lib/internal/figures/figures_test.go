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
