package fetch

import (
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

func TestJQ(t *testing.T) {
	t.Setenv("PRIVATE", "leak")
	s := serve(t, reply(200, feedOf("a", "b"), `ETag: "1"`))
	c := newCurator(t, serve(t, reply(200, feedOf("other"))).URL, s.URL)
	c.jqTime = time.Second
	c.after(0)
	s.answer(reply(304, ""))
	plain := c.registry
	for _, test := range [][3]string{
		{`select(.title == "b")`, "other b"},
		{`.title += .source + (env.PRIVATE // $ENV.PRIVATE // "")`, "other as1 bs1"},
		{`{title: .guid}, {title: "x", source: "s0", feed_url: 1, observed_at: "2000"}`, "other a x b x"},
		{`empty`, "other"},
		{`.title`, "other", "something other than an item"},
		{`.published_at = "soon"`, "other", "published_at"},
		{`if .title == "b" then error("no") end`, "other", "jq: error: no"},
		{`last(repeat(1))`, "other", "time limit"},
	} {
		c.registry = plain + "jq = '" + test[0] + "'\n"
		o := c.after(30 * time.Minute) // every other run is a 304, and the rest are not due
		equal(t, "the result of "+test[0], o.titles(), test[1])
		equal(t, "failing with "+test[0], o.sources[1].Status == "failing", test[2] != "")
		contains(t, o.sources[1].Error, test[2])
		for _, it := range o.items[1:] {
			equal(t, "the origin", it.Source+" "+it.FeedURL+" "+it.ObservedAt, "s1 "+s.URL+" "+o.sources[1].LastSuccessAt.String())
		}
	}
}

func TestGap(t *testing.T) {
	s := serve(t, nil)
	c := newCurator(t, s.URL)
	oneLink := func(text string) string { return strings.ReplaceAll(text, "<item>", "<item><link>/</link>") }
	for i, step := range []struct {
		feed string
		gap  bool
	}{
		{feedOf("a", "b"), false},
		{feedOf("b", "c"), false},
		{strings.ReplaceAll(feedOf("c", "d"), "<guid>", "<guid>new-"), false},
		{oneLink(feedOf("x", "y")), true},
		{oneLink(feedOf("p", "q")), true},
		{oneLink(feedOf("p", "q")), false},
	} {
		s.answer(reply(200, step.feed))
		o := c.after(time.Hour)
		equal(t, "a warning for "+step.feed, strings.Contains(o.stderr, "possible gap"), step.gap)
		equal(t, "last_gap_at being now", o.sources[0].LastGapAt.Sub(o.sources[0].LastSuccessAt) == 0, step.gap)
		equal(t, "last_gap_at being set", !o.sources[0].LastGapAt.IsZero(), i >= 3)
	}
}

func TestHugeItemStillFitsALine(t *testing.T) {
	text := "<rss><channel><item><title>a</title><description>" + strings.Repeat("é", ndjson.MaxLine/2) + "</description></item></channel></rss>"
	o := newCurator(t, serve(t, reply(200, text)).URL).after(0)
	if o.titles() != "a" || len(o.stdout) > ndjson.MaxLine || len(o.items[0].SummaryHTML) < 1000 {
		t.Errorf("%d bytes for %q: %s", len(o.stdout), o.titles(), o.stderr)
	}
}
