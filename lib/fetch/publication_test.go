package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/mint"
	"github.com/rsas-feed/rsas/lib/sign"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

const year = 365 * day

// publisher is a curator who fetches into a site's outbox.
type publisher struct {
	*curator
	site *sitetest.Site
}

func newPublisher(t *testing.T, urls ...string) *publisher {
	p := &publisher{newCurator(t, urls...), sitetest.Unmade(t)}
	p.Site, p.outbox, p.site.State = p.site.Site, true, p.State
	p.at(0, func(t *testing.T) { sitetest.Check(t, p.site.Init(200)) })
	return p
}

// pack takes a run through the later stages, keeping only the first records if lines is not negative.
func (p *publisher) pack(run string, lines int) (err error) {
	p.at(0, func(*testing.T) {
		var minted, signed bytes.Buffer
		m := &mint.Minter{Site: p.site.Site, Cache: p.site.Cache}
		err = errors.Join(m.RunDir(run, &minted), sign.Lines(p.site.Key, &minted, &signed, nil))
		report := filepath.Join(run, "report")
		if _, missing := os.Stat(report); missing != nil {
			report = ""
		}
		if all := strings.SplitAfter(signed.String(), "\n"); lines >= 0 && lines < len(all) {
			signed.Truncate(len(strings.Join(all[:lines], "")))
		}
		err = errors.Join(err, p.site.Append(&signed, report))
	})
	return err
}

// publish moves the clock, and does as rsas-publish does.
func (p *publisher) publish(d time.Duration) ending {
	p.Helper()
	o := p.after(d)
	for _, run := range o.waiting {
		sitetest.Check(p.T, p.pack(run, -1))
		sitetest.Check(p.T, os.RemoveAll(run))
	}
	return o
}

// print runs for the site without the outbox.
func (p *publisher) print(d time.Duration) ending {
	defer func() { p.outbox = true }()
	p.outbox = false
	return p.after(d)
}

// look runs without the site.
func (p *publisher) look(d time.Duration) ending {
	defer func() { p.Site = p.site.Site }()
	p.Site = ""
	return p.print(d)
}

// pipe is a pipeline without the outbox, which packs only so many records if lines is not negative.
func (p *publisher) pipe(d time.Duration, lines int) ending {
	o, dir := p.print(d), p.TempDir()
	sitetest.WriteFiles(p.T, dir, map[string]string{"items.ndjson": o.stdout, "report": o.report})
	if lines != 0 {
		sitetest.Check(p.T, p.pack(dir, lines))
	}
	return o
}

func (p *publisher) records() []wire.Record { return decodeLines[wire.Record](p.T, p.site.Records()) }

// polls counts those in the runs that wait.
func (o ending) polls() (n int) {
	for _, run := range o.waiting {
		files, _ := filepath.Glob(filepath.Join(run, "*.ndjson"))
		n += len(files)
	}
	return n
}

func (o ending) gap(source int) bool { return !o.sources[source].LastGapAt.IsZero() }

func TestUnpublishedPollsWait(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 2))))
	p := newPublisher(t, serve(t, oneItem).URL, s.URL)
	p.publish(0)
	firstSeen := map[string]string{}
	p.Force = true
	for n := 3; n < 20; n++ {
		s.answer(reply(200, rss(posts(n-1, n))))
		o := p.after(time.Duration(n%2) * day) // some polls fall in one second
		firstSeen[strconv.Itoa(n)] = o.sources[1].LastSuccessAt.String()
	}
	p.registry += "disabled = true\n"
	p.publish(time.Hour)
	equal(t, "records", len(p.records()), 20)
	for _, r := range p.records()[3:] {
		equal(t, "when "+r.Title+" was observed", r.ObservedAt.String(), firstSeen[r.Title])
	}
}

func TestOnlyChangesGoToTheOutbox(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 2))))
	p := newPublisher(t, s.URL)
	changes := func(d time.Duration) int {
		n := p.after(d).polls()
		p.publish(0)
		return n
	}
	equal(t, "a first poll", changes(0), 1)
	s.answer(reply(200, rss("<lastBuildDate>now</lastBuildDate>"+posts(1, 2))))
	for range 23 {
		equal(t, "the same items", changes(time.Hour), 0)
	}
	equal(t, "the daily poll in full", changes(time.Hour), 1)
	for _, edit := range []string{"since = 2020-01-01", "jq = '.'", "charset = 'utf-8'"} {
		p.registry += edit + "\n"
		equal(t, edit, changes(time.Minute), 1)
		equal(t, "the run after "+edit, changes(time.Minute), 0)
	}
}

func TestLookingHasNoEffect(t *testing.T) {
	s := serve(t, reply(200, feedOf("a")))
	p := newPublisher(t, s.URL)
	p.publish(0)
	before := fmt.Sprint(sitetest.Files(t, p.State))
	s.answer(reply(200, feedOf("a", "previewed")))
	equal(t, "the looks", p.look(time.Hour).titles()+" "+p.print(0).titles(), "a previewed a previewed")
	equal(t, "the publication's folder", fmt.Sprint(sitetest.Files(t, p.State)), before)
	s.answer(reply(200, feedOf("a", "b")))
	p.publish(0)
	equal(t, "records", fmt.Sprint(len(p.records()), p.records()[1].Title), "2b")
}

func TestPollsAreKeptForADamagedOrMovedSite(t *testing.T) {
	for _, damaged := range []string{wire.DiscoveryPath, wire.HeadPath, wire.SourcesPath, wire.PagePath(0)} {
		s := serve(t, reply(200, rss(posts(1, 2))))
		p := newPublisher(t, s.URL)
		p.publish(0)
		whole := sitetest.Files(t, p.Site)
		for n := 3; n < 7; n++ {
			sitetest.WriteFiles(t, p.Site, map[string]string{damaged: whole[damaged][:n*20]})
			s.answer(reply(200, rss(posts(n-1, n))))
			sitetest.Check(t, p.after(time.Hour).err)
		}
		p.Site += "-moved"
		p.site.Site = p.Site
		sitetest.WriteFiles(t, p.Site, whole)
		equal(t, "a gap after damage to "+damaged, p.publish(time.Hour).gap(0), false)
		equal(t, "records after damage to "+damaged, len(p.records()), 6)
	}
}

func TestAPollThatCannotBeWrittenIsAskedForAgain(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 2)), `ETag: "1"`))
	p := newPublisher(t, s.URL)
	p.publish(0)
	s.answer(p.withFullDisk(reply(200, rss(posts(2, 3)), `ETag: "2"`)))
	equal(t, "the error", errors.Is(p.after(time.Hour).err, errCannotKeep), true)
	s.answer(reply(200, rss(posts(2, 3)), `ETag: "2"`))
	p.publish(time.Second)
	equal(t, "the validator", s.take()[2].Header.Get("If-None-Match"), `"1"`)
	equal(t, "records", len(p.records()), 3)
}

func TestItemsWaitForABrokenFilter(t *testing.T) {
	for program, want := range map[string]wire.Status{
		`if .title | tonumber % 2 == 1 then error end`: wire.OK, `range(60000) as $_ | .`: wire.Failing,
	} {
		s := serve(t, reply(200, rss(posts(1, 2))))
		p := newPublisher(t, serve(t, oneItem).URL, s.URL)
		p.publish(0)
		plain := p.registry
		p.registry += "jq = '" + program + "'\n"
		for n := 3; n < 7; n++ {
			s.answer(reply(200, rss(posts(n-1, n))))
			o := p.publish(time.Hour)
			equal(t, "the status", o.sources[1].Status, want)
			contains(t, o.stderr, "set aside")
		}
		equal(t, "records meanwhile", len(p.records()), map[wire.Status]int{wire.OK: 5, wire.Failing: 3}[want])
		shelved := func() int {
			files, _ := filepath.Glob(filepath.Join(p.folder(), asideShelf, "*", "*"))
			return len(files)
		}
		equal(t, "polls with a new item set aside", shelved(), map[wire.Status]int{wire.OK: 2, wire.Failing: 4}[want])
		p.registry = plain + "jq = 'select(.title != \"3\")'\n"
		p.publish(time.Minute)
		equal(t, "records once it is mended", len(p.records()), 6)
		equal(t, "files set aside", shelved(), 0)
	}
}

func TestNothingHidesAGapFromAPublication(t *testing.T) {
	for name, meddle := range map[string]func(*publisher){
		"a look":        func(p *publisher) { p.look(time.Hour) },
		"a preview":     func(p *publisher) { p.print(time.Hour) },
		"a lost folder": func(p *publisher) { sitetest.Check(t, os.RemoveAll(p.State)) },
	} {
		for kind, want := range map[string]int{"next": 20, "unpaged": 10} {
			s := serve(t, blog{kind, 5}.ServeHTTP)
			p := newPublisher(t, s.URL)
			p.publish(0)
			for _, last := range []int{9, 13, 17, 20} {
				s.answer(blog{kind, last}.ServeHTTP)
				meddle(p)
			}
			equal(t, "a gap after "+name, p.publish(time.Minute).gap(0), kind == "unpaged")
			equal(t, "records after "+name, len(p.records()), want)
		}
	}
}

func TestTheArchiveShowsAGapThroughPinsAndFilters(t *testing.T) {
	const pinned = "<item><guid>r</guid><title>Rules</title><pubDate>2020-01-01</pubDate></item>"
	for _, test := range []struct {
		keys, top, layout string
		last              int
		gap               bool
	}{
		{"", pinned, time.RFC3339, 40, true},
		{"", pinned, time.RFC3339, 19, false},
		{"jq = '.'", "", time.DateOnly, 40, true},
		{`jq = '.title += "!" | .guid = .title'`, "", time.DateOnly, 19, false},
		{`jq = 'select(.title == "1")'`, "", time.RFC3339, 19, false},
		{`jq = 'select(.title == "1")'`, "", time.DateOnly, 40, true},
	} {
		s := serve(t, nil)
		p := newPublisher(t, s.URL+"\n"+test.keys)
		began := p.now
		show := func(last int) {
			text := test.top
			for n := last; n > last-10; n-- {
				date := began.Add(time.Duration(n-11) * time.Minute).UTC().Format(test.layout)
				text += strings.Replace(posts(n, n), "</item>", "<pubDate>"+date+"</pubDate></item>", 1)
			}
			s.answer(reply(200, rss(text)))
		}
		show(10)
		p.publish(0)
		sitetest.Check(t, os.RemoveAll(p.State))
		show(test.last)
		equal(t, fmt.Sprint("a gap for ", test), p.publish(time.Hour).gap(0), test.gap)
	}
}

func TestAPipelineWithoutTheOutboxFindsWhatItLost(t *testing.T) {
	for _, packed := range []int{0, 1} { // of the four that are new in the second poll
		for kind, want := range map[string]int{"next": 13, "unpaged": 10 + packed} {
			s := serve(t, blog{kind, 5}.ServeHTTP)
			p := newPublisher(t, s.URL)
			p.pipe(0, -1)
			const dated = "<item><guid>g6</guid><title>6</title><pubDate>2020-01-01</pubDate></item>" // so it goes first
			s.answer(reply(200, rss(posts(7, 9)+dated+posts(5, 5))))
			p.pipe(time.Hour, packed)
			s.answer(blog{kind, 13}.ServeHTTP)
			equal(t, "a gap", p.pipe(time.Hour, -1).gap(0), kind == "unpaged")
			equal(t, "records", len(p.records()), want)
		}
	}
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

func TestAnAddressThatMayBePrivateIsAskedAbout(t *testing.T) {
	const key = "3f9a1c07be52d8461a0c9e7735b2d4f8"
	s := serve(t, oneItem)
	p := newPublisher(t, serve(t, oneItem).URL, s.URL+"/?feed="+key)
	o := p.publish(0)
	contains(t, o.sources[1].Error, "public = true")
	equal(t, "requests", len(s.take()), 0)
	equal(t, "the key being shown", strings.Contains(fmt.Sprint(o, sitetest.Files(t, p.Site)), key), false)

	plain := p.registry
	p.registry += "public = true\n"
	p.publish(time.Hour)
	p.registry = plain
	sitetest.Check(t, os.RemoveAll(p.State))
	equal(t, "the status once the site has it", p.publish(time.Hour).sources[1].Status, wire.OK)
	sitetest.WriteFiles(t, p.Site, map[string]string{wire.SourcesPath: "damaged"})
	equal(t, "the status while the site cannot tell", p.after(time.Hour).sources[1].Status, wire.OK)
}

func TestPollsFromAWrongClock(t *testing.T) {
	story := func(title string) string {
		return "<item><guid>s</guid><link>/1234</link><title>" + title + "</title></item>"
	}
	s := serve(t, reply(200, rss(posts(1, 2))))
	p := newPublisher(t, s.URL)
	p.publish(0)
	start := p.now
	for n := 3; n < 6; n++ {
		s.answer(reply(200, rss(posts(n-1, n)+story("Captain arrested"))))
		p.after(year + time.Hour)
		p.now = p.now.Add(-year)
	}
	p.after(-year) // a clock that is behind redates nothing
	s.answer(reply(200, rss(posts(5, 5)+story("Captain not arrested"))))
	p.publish(year + time.Hour)
	records := p.records()
	equal(t, "the last of the records", fmt.Sprint(len(records), records[len(records)-1].Title), "7Captain not arrested")
	for _, r := range records {
		if r.ObservedAt.Std().Before(start) || r.ObservedAt.Ahead(p.now) {
			t.Errorf("%q was observed at %s", r.Title, r.ObservedAt)
		}
	}
}

func TestARestoredSiteGetsWhatItLacks(t *testing.T) {
	s := serve(t, blog{"next", 5}.ServeHTTP)
	p := newPublisher(t, s.URL)
	p.publish(0)
	backup := sitetest.Files(t, p.Site)
	for _, last := range []int{9, 13, 17} {
		s.answer(blog{"next", last}.ServeHTTP)
		p.publish(time.Hour)
	}
	for _, last := range []int{17, 21} {
		if s.answer(blog{"next", last}.ServeHTTP); last > 17 {
			p.after(time.Hour) // so that a poll is waiting
		}
		sitetest.WriteFiles(t, p.Site, backup)
		p.site.Force = true
		p.publish(time.Minute)
		equal(t, "records", len(p.records()), last)
	}
}

// TestBriefItemsMakeTheSameRecords uses every feed that the parser is tested on.
func TestBriefItemsMakeTheSameRecords(t *testing.T) {
	var paths []string
	for name := range sitetest.Files(t, "../../cmd/testdata/feeds") {
		path, _ := filepath.Abs("../../cmd/testdata/feeds/" + name)
		paths = append(paths, path)
	}
	s := serve(t, reply(200, rss("<item><title>a</title><description>&lt;b>First&lt;/b></description></item>")))
	p := newPublisher(t, append(paths, s.URL)...)
	for range 2 { // asked, and then from the cache
		brief, full := p.print(0), p.look(0)
		equal(t, "the records", p.site.Mint(brief.stdout, false), p.site.Mint(full.stdout, false))
		last := brief.items[len(brief.items)-1]
		equal(t, "the summary and the HTML", last.Summary+last.SummaryHTML, "First")
		equal(t, "the HTML of a look", full.items[len(full.items)-1].SummaryHTML, "<b>First</b>")
		if len(brief.items) < 50 {
			t.Errorf("only %d items", len(brief.items))
		}
	}
}

func TestANewSecretIsTakenOutOfPollsThatWait(t *testing.T) {
	const token = "vokazuli77"
	t.Setenv("TOKEN", token)
	episode := func(n int) string {
		return fmt.Sprintf("<item><guid>e%d</guid><link>https://a.example/%s/%[1]d.mp3</link></item>", n, token)
	}
	s := serve(t, reply(200, rss(episode(1)+episode(2))))
	p := newPublisher(t, s.URL+"/private/"+token+"/feed")
	seenAt := p.after(0).sources[0].LastSuccessAt
	p.after(time.Minute)
	s.answer(reply(200, rss(episode(2)+episode(3))))
	p.registry = strings.Replace(p.registry, token, "${TOKEN}", 1)
	for _, run := range p.after(time.Hour).waiting {
		sitetest.Check(t, p.pack(run, -1))
		equal(t, "the token being in the site", strings.Contains(fmt.Sprint(sitetest.Files(t, p.Site)), token), false)
	}
	equal(t, "the records", fmt.Sprint(len(p.records()), p.records()[0].ObservedAt), fmt.Sprint(3, seenAt))
}

func TestTheOutboxOutlastsARotation(t *testing.T) {
	for _, damaged := range []string{"nothing", wire.DiscoveryPath, wire.HeadPath} {
		s := serve(t, reply(200, rss(posts(1, 2))))
		p := newPublisher(t, s.URL)
		p.after(0)
		for _, kid := range []string{"k2", "k3"} {
			old := p.site.Key.Public
			p.site.UseKey(kid)
			p.at(0, func(t *testing.T) { sitetest.Check(t, p.site.Rotate(old, io.Discard)) })
		}
		whole := sitetest.Files(t, p.Site)
		sitetest.WriteFiles(t, p.Site, map[string]string{damaged: "{}"})
		s.answer(reply(200, rss(posts(2, 3))))
		equal(t, "polls with damage to "+damaged, p.after(time.Hour).polls(), 2)
		sitetest.WriteFiles(t, p.Site, whole)
		p.publish(0)
		equal(t, "records", len(p.records()), 3)
	}
}

func TestAPollThatCannotBePutInPlaceIsAskedForAgain(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 2))))
	p := newPublisher(t, s.URL)
	p.publish(0)
	s.answer(func(w http.ResponseWriter, r *http.Request) {
		runs, _ := filepath.Glob(filepath.Join(p.folder(), "outbox", "*"))
		sitetest.WriteFiles(t, runs[0], map[string]string{fileName("s0") + ".ndjson/in the way": ""})
		reply(200, rss(posts(2, 3)))(w, r)
	})
	o := p.after(time.Hour)
	equal(t, "the error", errors.Is(o.err, errCannotKeep), true)
	sitetest.Check(t, os.RemoveAll(filepath.Join(o.waiting[0], fileName("s0")+".ndjson")))
	s.answer(reply(200, rss(posts(2, 3))))
	p.publish(time.Second)
	equal(t, "records", len(p.records()), 3)
}

func TestWhatAnotherMachinePublishedIsNoGap(t *testing.T) {
	s := serve(t, blog{"unpaged", 5}.ServeHTTP)
	p := newPublisher(t, s.URL)
	p.publish(0)
	here := p.State
	p.State = t.TempDir()
	s.answer(blog{"unpaged", 9}.ServeHTTP)
	p.publish(time.Hour)
	p.State = here
	s.answer(blog{"unpaged", 13}.ServeHTTP)
	equal(t, "a gap", p.publish(time.Hour).gap(0), false)
}

func TestWhatAPipelineDropsIsNoGap(t *testing.T) {
	s := serve(t, blog{"unpaged", 5}.ServeHTTP)
	p := newPublisher(t, s.URL)
	p.pipe(0, -1)
	for _, last := range []int{20, 24, 28} {
		s.answer(blog{"unpaged", last}.ServeHTTP)
		o := p.print(time.Hour)
		equal(t, fmt.Sprint("a warning at ", last), strings.Contains(o.stderr, "possible gap"), last == 20)
		sitetest.WriteFiles(t, p.dir, map[string]string{"run/report": o.report}) // and none of its items
		sitetest.Check(t, p.pack(filepath.Join(p.dir, "run"), -1))
	}
}

// A bulletin that is dated minutes before each poll looks like an old one that is stamped with the time of a build.
func TestABulletinIsGivenAgainOnceItsDateHasHeld(t *testing.T) {
	s := serve(t, nil)
	p := newPublisher(t, s.URL)
	for n := range 3 {
		date := p.now.Add(time.Hour - 5*time.Minute).UTC().Format(time.RFC3339)
		s.answer(reply(200, rss(fmt.Sprintf("<item><guid>b%d</guid><title>Tides</title><link>https://a.example/tides</link>"+
			"<description>As usual.</description><pubDate>%s</pubDate></item>", n, date)), `ETag: "`+date+`"`))
		p.publish(time.Hour)
		s.answer(reply(304, ""))
		p.publish(time.Hour)
		equal(t, "polls an hour after that", p.after(time.Hour).polls(), 0)
		p.now = p.now.Add(15 * time.Hour)
	}
	equal(t, "records", len(p.records()), 3)
}
