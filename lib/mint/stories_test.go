package mint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/mint"
	"github.com/rsas-feed/rsas/lib/wire"
)

// texts are what the stories abbreviate.
var texts = strings.NewReplacer(
	"TIDES", "High water comes early this week, so move any dinghy that is on the lower slipway by noon.",
	"CHOIR", "Rehearsals begin again on Monday; bring a pencil, and expect Byrd and a little Tallis.",
	"BEES", "Both hives were flying on the first mild afternoon, and the smaller colony brings in pollen.",
	"STEADY", "x|e/x|Xylophones|Old|1, y|e/y|Yachts|Older|0",
)

// TestStories reads testdata/stories.txt, which explains itself.
func TestStories(t *testing.T) {
	for story := range strings.SplitSeq(readFile(t, "testdata/stories.txt"), "\n\n") {
		name, steps, _ := strings.Cut(strings.TrimSpace(story), "\n")
		if !strings.HasPrefix(name, "#") {
			t.Run(name, func(t *testing.T) { tell(t, steps) })
		}
	}
}

func tell(t *testing.T, steps string) {
	var archive mint.Archive
	var ids, polls []string
	for step := range strings.Lines(steps) {
		shown, want, _ := strings.Cut(strings.TrimSpace(step), " => ")
		when, list, _ := strings.Cut(shown, " ")
		if when == "withdraw" {
			withdraw(t, &archive, ids[list[0]-'A'])
			polls = nil
			continue
		}
		var observed int
		_, _ = fmt.Sscan(when, &observed)
		var items, got, reasons []string
		for it := range strings.SplitSeq(strings.ReplaceAll(list, "STEADY", texts.Replace("STEADY")), ", ") {
			items = append(items, texts.Replace(it))
		}
		polls = append(polls, poll(observed, items...))
		earlier, wanted := len(ids), strings.Fields(want)
		for _, e := range archive.Publish(t, polls[len(polls)-1]) {
			if !slices.Contains(ids, e.ID) && e.Title != "Xylophones" && e.Title != "Yachts" && e.ID != "" {
				ids = append(ids, e.ID)
			}
			if i := slices.Index(ids, e.ID); i >= 0 && i < earlier && wanted[len(got)] == "?" {
				got = append(got, "?")
			} else if i >= 0 {
				got = append(got, fmt.Sprintf("%c%d", 'A'+i, e.Rev))
			} else if e.ID == "" {
				got = append(got, "-")
			}
			reasons = append(reasons, e.Reason)
		}
		if strings.Join(got, " ") != want {
			t.Fatalf("%s: %s, want %s\n%s", shown, got, want, strings.Join(reasons, "\n"))
		}
	}
	if len(polls) == strings.Count(steps, "\n")+1 && !strings.Contains(t.Name(), "out_of_order") {
		checkReplays(t, "story", &archive, polls)
	}
}

func withdraw(t testing.TB, archive *mint.Archive, id string) {
	var last wire.Record
	for _, r := range archive.Records {
		if r.ID == id {
			last = r
		}
	}
	archive.Append(t, wire.Record{ID: id, Rev: last.Rev + 1, Source: "s", ObservedAt: last.ObservedAt, Withdrawn: true})
}
