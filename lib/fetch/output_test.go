package fetch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

func TestJQ(t *testing.T) {
	t.Setenv("PRIVATE", "leak")
	s := serve(t, reply(200, feedOf("a", "b"), `ETag: "1"`))
	c := newCurator(t, serve(t, reply(200, feedOf("other"))).URL, s.URL)
	c.after(0)
	s.answer(reply(304, ""))
	plain := c.registry
	for _, test := range [][3]string{
		{`select(.title == "b")`, "other b"},
		{`.title += .source + (env.PRIVATE // $ENV.PRIVATE // "")`, "other as1 bs1"},
		{`{title: .guid}, {title: "x", source: "s0", feed_url: 1, observed_at: "2000"}`, "other a x b x"},
		{`empty`, "other"},
		{`.title`, "other", "set aside 2 items"},
		{`.published_at = "soon"`, "other", "published_at"},
		{`if .title == "b" then error("no") end`, "other a", "jq: error: no"},
		{`last(repeat(1))`, "other", "time limit"},
	} {
		c.registry = plain + "jq = '" + test[0] + "'\n"
		o := c.after(30 * time.Minute) // every other run is a 304, and the rest are not due
		equal(t, "the result of "+test[0], o.titles(), test[1])
		equal(t, "failing with "+test[0], o.sources[1].Status == "failing", test[2] == "time limit")
		contains(t, o.stderr, test[2])
		for _, it := range o.items[1:] {
			equal(
				t,
				"the origin",
				it.Source+" "+it.FeedURL+" "+it.ObservedAt,
				"s1 "+s.URL+" "+o.sources[1].LastSuccessAt.String(),
			)
		}
	}
}

func TestHugeItemStillFitsALine(t *testing.T) {
	text := "<rss><channel><item><title>a</title><description>" + strings.Repeat(
		"é",
		ndjson.MaxLine/2,
	) + "</description></item></channel></rss>"
	o := newCurator(t, serve(t, reply(200, text)).URL).after(0)
	if o.titles() != "a" || len(o.stdout) > ndjson.MaxLine || len(o.items[0].SummaryHTML) < 1000 {
		t.Errorf("%d bytes for %q: %s", len(o.stdout), o.titles(), o.stderr)
	}
}

func TestReportCountsDroppedItemsAndDatesTheNewest(t *testing.T) {
	dated := func(title, date string) string {
		return "<item><title>" + title + "</title><pubDate>" + date + "</pubDate></item>"
	}
	s := serve(t, reply(200, rss(dated("old", "2024-05-06T07:08:09Z")+dated("future", "2030-01-01T00:00:00Z")+
		dated("new", "2025-05-06T07:08:09Z"))))
	c := newCurator(t, s.URL)
	plain := c.registry
	for program, want := range map[string]string{
		`.`:                       "3 0 2025-05-06T07:08:09Z",
		`select(.title != "new")`: "2 1 2025-05-06T07:08:09Z",
		`empty`:                   "0 3 2025-05-06T07:08:09Z",
	} {
		c.registry = plain + "jq = '" + program + "'\n"
		o := c.after(0)
		r := o.sources[0]
		equal(t, "the report for "+program, fmt.Sprint(r.Items, r.Dropped, r.LastItemAt), want)
		equal(t, "a warning for "+program, strings.Contains(o.stderr, "dropped every item"), program == "empty")
	}
	c.registry = plain
	equal(t, "last_item_at", c.after(0).sources[0].LastItemAt.String(), "2025-05-06T07:08:09Z")
}

func TestSinceLeavesOutOldItemsInSilence(t *testing.T) {
	old := "<item><title>old</title><pubDate>2017-03-06T10:00:00Z</pubDate></item>"
	s := serve(t, reply(200, rss(old)))
	c := newCurator(t, s.URL+"\nsince = 2026-01-01")
	o := c.after(0)
	equal(t, "the report", fmt.Sprint(o.titles(), o.sources[0].Dropped, o.sources[0].LastItemAt), "0 2017-03-06T10:00:00Z")
	equal(t, "a warning", strings.Contains(o.stderr, "warning"), false)
	s.answer(reply(200, rss(strings.Repeat(old, 300)+"<item><title>undated</title></item>"+
		"<item><title>new</title><pubDate>2026-01-01T00:00:00Z</pubDate></item>")))
	equal(t, "the items", c.after(time.Hour).titles(), "undated new")
}
