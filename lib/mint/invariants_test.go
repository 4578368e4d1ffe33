package mint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/mint"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// feed is a few posts, and the things about them that move from poll to poll.
type feed struct {
	posts             int
	hours             int    // between polls
	guids, dates      string // how they behave
	links             bool
	counter, position string // a format for a number, and where it goes
	text              string
}

var subjects = []string{"Moorings", "Dredging", "Lifeboats", "Regatta", "Slipway", "Winches"}

func drawFeed(r *rapid.T) feed {
	pick := func(name string, from ...string) string { return rapid.SampledFrom(from).Draw(r, name) }
	f := feed{
		posts:    rapid.IntRange(1, len(subjects)).Draw(r, "posts"),
		hours:    rapid.SampledFrom([]int{1, 7, 24}).Draw(r, "hours"),
		guids:    pick("guids", "none", "stable", "random", "position"),
		dates:    pick("dates", "none", "stable", "build", "reply"),
		links:    rapid.Bool().Draw(r, "links"),
		counter:  pick("counter", " (%d comments)", " [%d]", ", %d points", " ⭐ %d", " for $%d.50", ". Stars: %d"),
		position: pick("position", "", "title", "text", "title and text"),
		text:     pick("text", "", "About %s", "%s: TIDES"),
	}
	// What is left out here is what docs/identity.md lists as impossible to tell from a run of new items.
	changing := f.guids == "random" || f.guids == "position"
	moving := f.dates == "build" || f.dates == "reply"
	switch {
	case f.posts < 3 && changing && (f.position != "" && f.dates != "stable" || f.dates == "reply"),
		changing && f.dates == "reply" && f.position == "" && f.text == "About %s",
		!f.links && f.guids != "stable" && f.position != "" && (moving || f.dates == "none" && f.position != "text"):
		r.Skip()
	}
	return f
}

// items returns the posts as they are in a round, always in the same order.
func (f feed) items(round int) (items []string) {
	for i, subject := range subjects[:f.posts] {
		guid := map[string]string{
			"stable": subject, "random": fmt.Sprint("r", round, "-", i), "position": fmt.Sprint((i + round) % f.posts),
		}[f.guids]
		date := map[string]string{
			"stable": fmt.Sprint(i), "build": fmt.Sprint(f.observed(round), ":01"),
			"reply": fmt.Sprint(f.observed(round)-i-1, ":", round), // never a whole number of hours apart, as zones are
		}[f.dates]
		link, title, text := "", subject, texts.Replace(strings.Replace(f.text, "%s", subject, 1))
		if f.links {
			link = "e/" + subject
		}
		if strings.Contains(f.position, "title") {
			title += fmt.Sprintf(f.counter, 7*round+i)
		}
		if strings.Contains(f.position, "text") {
			text += fmt.Sprintf(" By "+subject+f.counter, 7*round+i)
		}
		items = append(items, strings.Join([]string{guid, link, title, text, date}, "|"))
	}
	return items
}

func (f feed) observed(round int) int { return 100 + round*f.hours }

func (f feed) poll(round int) string { return poll(f.observed(round), f.items(round)...) }

func countIDs(archive *mint.Archive) (n int) {
	for _, r := range archive.Records {
		if r.Rev == 1 {
			n++
		}
	}
	return n
}

func TestCountersDatesAndGUIDsMintNoIDs(t *testing.T) {
	sitetest.Property(t, 150, func(r *rapid.T) {
		f := drawFeed(r)
		var archive mint.Archive
		var polls []string
		for round := range 14 {
			polls = append(polls, f.poll(round))
			archive.Publish(t, polls[round])
		}
		if n := countIDs(&archive); n != f.posts {
			r.Fatalf("%d ids for %d posts such as %q", n, f.posts, f.items(1))
		}
		checkReplays(t, fmt.Sprint(f), &archive, polls)
	})
}

func TestNoSinglePollSpoilsAnIdentity(t *testing.T) {
	sitetest.Property(t, 150, func(r *rapid.T) {
		f := drawFeed(r)
		if f.guids == "position" {
			f.guids = "random" // in so small a feed, a position that comes round again outvotes the rest
		}
		var archive mint.Archive
		archive.Publish(t, f.poll(0))

		// The bad poll holds copies of the posts, with some members taken from elsewhere or left out.
		bad := f.items(1)
		for range rapid.IntRange(1, 12).Draw(r, "copies") {
			members := strings.Split(rapid.SampledFrom(f.items(1)).Draw(r, "original"), "|")
			other := strings.Split(rapid.SampledFrom(append(f.items(2), "||||", "z|e/z|Z|z|3")).Draw(r, "other"), "|")
			for _, m := range rapid.SliceOfN(rapid.IntRange(0, 4), 1, 3).Draw(r, "members") {
				members[m] = other[m]
			}
			if strings.Join(members[:4], "") != "" {
				bad = append(bad, strings.Join(members, "|"))
			}
		}
		archive.Publish(t, poll(f.observed(1), bad[rapid.IntRange(0, f.posts-1).Draw(r, "dropped"):]...))

		for round := 2; round < 5; round++ {
			archive.Publish(t, f.poll(round))
		}
		for round := 5; round < 10; round++ {
			for _, e := range archive.Publish(t, f.poll(round)) {
				if e.Decision == mint.New {
					r.Fatalf("%q is new in round %d of %+v: %s, after\n%s", e.Title, round, f, e.Reason, strings.Join(bad, "\n"))
				}
			}
		}
	})
}

// TestWithdrawalHoldsWhereTheIDWould gives the same edits to two archives, of which one has withdrawn the item.
func TestWithdrawalHoldsWhereTheIDWould(t *testing.T) {
	edits := []string{"h", "new/a", "Another headline", "CHOIR", "9"}
	sitetest.Property(t, 300, func(r *rapid.T) {
		f := drawFeed(r)
		var kept, disowned mint.Archive
		kept.Publish(t, f.poll(0))
		id := disowned.Publish(t, f.poll(0))[0].ID
		withdraw(t, &disowned, id)
		edited := rapid.IntRange(1, 4).Draw(r, "round of the edit")
		changed := rapid.SliceOfN(rapid.IntRange(0, 4), 0, 4).Draw(r, "members")
		posts := rapid.SampledFrom([]int{1, f.posts}).Draw(r, "posts edited")
		if f.guids == "position" && f.posts > 1 && edited == f.posts+1 {
			r.Skip() // the id would hold by chance: the position that its second revision had has come round again
		}
		for round := 1; round <= edited+2; round++ {
			items := f.items(min(round, edited))
			for i := 0; i < posts && round >= edited; i++ {
				members := strings.Split(items[i], "|")
				for _, m := range changed {
					members[m] = texts.Replace(edits[m]) + []string{"0", "1x", "2y", "3z", "4w", "5v"}[i]
				}
				items[i] = strings.Join(members, "|")
			}
			lines := poll(f.observed(round), items...)
			if kept.Publish(t, lines)[0].ID != id {
				break
			}
			if e := disowned.Publish(t, lines)[0]; e.ID != id || e.Decision != mint.Skipped {
				r.Fatalf("%q came back as %q in round %d of %d posts:\n%s", f.items(0)[0], items[0], round, f.posts, e.Reason)
			}
		}
	})
}

// TestUnchangedFeedMakesNoRecord churns everything that is not content, in feeds whose items are much alike.
func TestUnchangedFeedMakesNoRecord(t *testing.T) {
	content := rapid.StringMatching(`(e/[ab]|e/[a-z]{6})\|(Note|[A-Z][a-z]{5})\|(Same|[a-z]{9}|)`)
	sitetest.Property(t, 200, func(r *rapid.T) {
		contents := rapid.SliceOfNDistinct(content, 3, 8, rapid.ID).Draw(r, "contents")
		guids := rapid.SampledFrom([]string{"", "stable", "random", "position"}).Draw(r, "guids")
		step := rapid.SampledFrom([]int{0, 100}).Draw(r, "step of the dates")
		// Twins are told apart only by guid and date. There may be more of them than the index keeps.
		twins := rapid.SampledFrom([]int{0, 1, 12}).Draw(r, "twins")
		if guids == "position" {
			twins = min(twins, 1) // a majority of twins would show that the feed keeps its guids
		}
		contents = append(contents, slices.Repeat(contents[:1], twins)...)
		var archive mint.Archive
		for round := range 3 {
			var items []string
			for position := range contents {
				i := (position + round) % len(contents)
				guid := map[string]string{
					"stable": fmt.Sprint("g", i), "random": fmt.Sprint("r", round, "-", i), "position": fmt.Sprint("p", position),
				}[guids]
				tracked := strings.Replace(contents[i], "|", fmt.Sprint("?utm_id=", round, "|"), 1)
				items = append(items, fmt.Sprintf("%s|%s|%d", guid, tracked, i+step*round))
			}
			for _, e := range archive.Publish(t, poll(100*round+50, items...)) {
				if (e.Decision == mint.New) != (round == 0) || e.Decision == mint.Revised {
					r.Fatalf("round %d: %+v of %q", round, e, items)
				}
			}
		}
	})
}

// TestAnyPollAgainMakesNothing draws polls from few enough values that items collide in every way.
func TestAnyPollAgainMakesNothing(t *testing.T) {
	item := rapid.StringMatching(`(g[a-f]|)\|([xy]/[a-f]|)\|(One|Two|Three|Four [12])\|(Text|Other text|)\|([1-4]|)`)
	sitetest.Property(t, 200, func(r *rapid.T) {
		var archive mint.Archive
		var polls []string
		for round := range 6 {
			items := poll(10+round, rapid.SliceOfN(item, 1, 6).Draw(r, "items")...)
			archive.Publish(t, items) // which checks it
			polls = append(polls, items)
		}
		checkReplays(t, "collisions", &archive, polls)
	})
}
