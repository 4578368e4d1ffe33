package fetch

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/sign"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// publisher is a curator who fetches for a site.
type publisher struct {
	*curator
	site *sitetest.Site
}

func newPublisher(t *testing.T, urls ...string) *publisher {
	p := &publisher{newCurator(t, urls...), sitetest.Unmade(t)}
	p.site.Now = p.time.Now
	sitetest.Check(t, p.site.Init(200))
	p.Site = p.site.Site
	return p
}

// pack takes a run's output through the later stages.
func (p *publisher) pack(o outcome) error {
	p.Helper()
	var signed bytes.Buffer
	sitetest.Check(p.T, sign.Lines(p.site.Key, strings.NewReader(p.site.Mint(o.stdout, false)), &signed, nil))
	sitetest.WriteFiles(p.T, p.dir, map[string]string{"report": o.report})
	return p.site.Append(&signed, filepath.Join(p.dir, "report"))
}

// publish moves the clock, and runs every stage.
func (p *publisher) publish(d time.Duration) outcome {
	p.Helper()
	o := p.after(d)
	sitetest.Check(p.T, o.err)
	sitetest.Check(p.T, p.pack(o))
	return o
}

// look runs without the site, on the same cache.
func (p *publisher) look(d time.Duration) outcome {
	defer func() { p.Site = p.site.Site }()
	p.Site = ""
	return p.after(d)
}

func (p *publisher) records() []wire.Record { return decodeLines[wire.Record](p.T, p.site.Records()) }

func TestUnpublishedPollsWait(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 2))))
	p := newPublisher(t, s.URL)
	p.publish(0)
	firstSeen := map[string]string{}
	for n := 3; n < 20; n++ {
		s.answer(reply(200, rss(posts(n-1, n))))
		p.Force = true
		o := p.after(time.Duration(n%2) * 24 * time.Hour) // some polls fall in one second
		firstSeen[strconv.Itoa(n)] = o.sources[0].LastSuccessAt.String()
	}
	s.answer(reply(200, rss(posts(19, 20))))
	o := p.publish(time.Hour)
	equal(t, "a gap", o.sources[0].LastGapAt.IsZero(), true)
	equal(t, "records", len(p.records()), 20)
	equal(t, "which lines are a backlog", fmt.Sprint(o.items[0].Backlog, o.items[len(o.items)-1].Backlog), "true false")
	for _, r := range p.records()[2:19] {
		equal(t, "when "+r.Title+" was observed", r.ObservedAt.String(), firstSeen[r.Title])
	}
	equal(t, "distinct times", len(slices.Compact(slices.Sorted(maps.Values(firstSeen)))), len(firstSeen))
	equal(t, "the items once all is published", p.publish(time.Hour).titles(), "20 19")
	equal(t, "files in the cache: state, items, brief items and ledger", len(sitetest.Files(t, p.Cache)), 4)
}

func TestPollsWaitForABrokenFilter(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 2))))
	p := newPublisher(t, serve(t, oneItem).URL, s.URL)
	p.publish(0)
	plain := p.registry
	p.registry += "jq = 'error'\n"
	for n := 3; n < 7; n++ {
		s.answer(reply(200, rss(posts(n-1, n))))
		equal(t, "the status", p.publish(time.Hour).sources[1].Status, wire.Failing)
	}
	p.registry = plain
	p.publish(time.Minute)
	equal(t, "records", len(p.records()), 7)
}

func TestABacklogEndsInAGap(t *testing.T) {
	s := serve(t, nil)
	p := newPublisher(t, s.URL)
	for n := range 203 {
		s.answer(reply(200, rss(posts(n+1, n+2))))
		o := p.after(time.Hour)
		equal(t, "polls printed", len(o.items)/2, min(n+1, backlogPolls))
		equal(t, "a gap", !o.sources[0].LastGapAt.IsZero(), n >= backlogPolls)
	}
}

func TestNothingHidesAGapFromAPublication(t *testing.T) {
	for name, meddle := range map[string]func(*publisher){
		"a look":          func(p *publisher) { p.look(time.Hour) },
		"a deleted cache": func(p *publisher) { sitetest.Check(t, os.RemoveAll(p.Cache)) },
	} {
		for kind, want := range map[string]int{"next": 20, "unpaged": 10} {
			s := serve(t, blog{kind, 5}.ServeHTTP)
			p := newPublisher(t, s.URL)
			p.publish(0)
			for _, last := range []int{9, 13, 17, 20} {
				s.answer(blog{kind, last}.ServeHTTP)
				meddle(p)
			}
			o := p.publish(time.Minute)
			equal(t, "records after "+name, len(p.records()), want)
			equal(t, "a gap after "+name, !o.sources[0].LastGapAt.IsZero(), kind == "unpaged")
		}
	}
}

func TestAFirstPollNeverPagesWhateverTheCacheHolds(t *testing.T) {
	s := serve(t, blog{"next", 5}.ServeHTTP)
	p := newPublisher(t, s.URL)
	p.look(0)
	s.answer(blog{"next", 20}.ServeHTTP)
	equal(t, "the items of a look", p.look(time.Hour).titles(), countdown(20, 1))
	for range 2 {
		equal(t, "the items", p.publish(time.Minute).titles(), countdown(20, 16))
	}
}

func TestBrake(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 2)), `ETag: "1"`))
	p := newPublisher(t, serve(t, oneItem).URL, s.URL)
	plain := p.registry
	p.publish(0)
	s.answer(reply(200, rss(posts(1, 201)), `ETag: "2"`))
	for _, run := range []func(time.Duration) outcome{p.publish, p.look, p.publish} {
		o := run(48 * time.Hour)
		equal(t, "a flood", o.titles()+" "+string(o.sources[1].Status), "a 2 1 failing")
		contains(t, o.sources[1].Error, "max_items = 201")
	}
	sitetest.Check(t, os.RemoveAll(p.Cache))
	equal(t, "a flood without the cache", p.publish(time.Hour).sources[1].Status, wire.Failing)
	p.registry = plain + "max_items = 201\n"
	equal(t, "the status once it is accepted", p.publish(time.Minute).sources[1].Status, wire.OK)
	equal(t, "records", len(p.records()), 202)

	for _, step := range []struct {
		keys  string
		items int
		want  wire.Status
	}{{"max_items = 201", 202, wire.Failing}, {"", 805, wire.Failing}, {"", 804, wire.OK}} {
		p.registry = plain + step.keys
		s.answer(reply(200, rss(posts(1, step.items))))
		equal(t, fmt.Sprint("the status for ", step), p.after(48 * time.Hour).sources[1].Status, step.want)
	}
	equal(t, "a first poll", newPublisher(t, s.URL+"\nmax_items = 5").after(0).sources[0].Items, 804)
}

func TestRenamedSource(t *testing.T) {
	s := serve(t, oneItem)
	p := newPublisher(t, serve(t, oneItem).URL, s.URL+"/feed")
	p.publish(0)
	plain := p.registry
	p.registry = strings.NewReplacer("'s1'", "'renamed'", "/feed", "/feed/").Replace(plain)
	for range 2 {
		o := p.publish(time.Hour)
		equal(t, "the status", o.sources[1].Status, wire.Failing)
		contains(t, o.sources[1].Error, `"s1"`)
	}
	p.registry = plain
	equal(t, "the status under the old id", p.publish(time.Hour).sources[1].Status, wire.OK)
	equal(t, "records", len(p.records()), 2)
}

func TestPollsFromAWrongClock(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, jump := range []time.Duration{year, -year} {
		s := serve(t, reply(200, rss(posts(1, 2))))
		p := newPublisher(t, serve(t, oneItem).URL, s.URL)
		p.publish(0)
		start := p.time.Now()
		for n := 3; n < 6; n++ {
			s.answer(reply(200, rss(posts(n-1, n))))
			p.after(jump + time.Hour)
			p.time.add(-jump)
		}
		s.answer(reply(500, ""))
		p.publish(time.Hour)
		equal(t, "records", len(p.records()), 6)
		for _, r := range p.records() {
			if at := r.ObservedAt.Std(); at.Before(start) || r.ObservedAt.Ahead(p.time.Now()) {
				t.Errorf("after a jump of %s, %q was observed at %s", jump, r.Title, at)
			}
		}
	}
}

func TestAGapIsJudgedAgainstARestoredSite(t *testing.T) {
	s := serve(t, blog{"next", 5}.ServeHTTP)
	p := newPublisher(t, s.URL)
	p.publish(0)
	backup := sitetest.Files(t, p.Site)
	for _, last := range []int{9, 13, 17} {
		s.answer(blog{"next", last}.ServeHTTP)
		p.publish(time.Hour)
	}
	sitetest.WriteFiles(t, p.Site, backup)
	p.site.Force = true
	p.publish(time.Hour)
	equal(t, "records", len(p.records()), 17)
}

// TestBriefItemsMakeTheSameRecords uses every feed that the parser is tested on.
func TestBriefItemsMakeTheSameRecords(t *testing.T) {
	var paths []string
	for name := range sitetest.Files(t, "../../cmd/testdata") {
		if path, _ := filepath.Abs("../../cmd/testdata/" + name); strings.Contains(name, "/") {
			paths = append(paths, path)
		}
	}
	s := serve(t, reply(200, rss("<item><title>a</title><description>&lt;b>First&lt;/b></description></item>")))
	p := newPublisher(t, append(paths, s.URL)...)
	for range 2 { // asked, and then from the cache
		brief, full := p.after(0), p.look(0)
		equal(t, "the records", p.site.Mint(brief.stdout, false), p.site.Mint(full.stdout, false))
		last := brief.items[len(brief.items)-1]
		equal(t, "the summary and the HTML", last.Summary+last.SummaryHTML, "First")
		equal(t, "the HTML of a look", full.items[len(full.items)-1].SummaryHTML, "<b>First</b>")
		if len(brief.items) < 50 {
			t.Errorf("only %d items", len(brief.items))
		}
	}
}
