package fetch

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/outbox"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

var acceptLine = regexp.MustCompile(`accept = \S+Z`)

// standing is the last source's status, and how many of its polls are held.
func (o ending) standing() string {
	r := o.sources[len(o.sources)-1]
	return fmt.Sprint(r.Status, " ", r.Held)
}

// titled is a feed whose items are named after a word, and whose links and date go by a host.
func titled(title, host, word string, from, to int) http.HandlerFunc {
	text := "<title>" + title + "</title>"
	for n := to; n >= from; n-- {
		text += fmt.Sprintf("<item><title>%s %d</title><link>https://%s/%[1]s/%[2]d</link>"+
			"<description>&lt;b>%[1]s&lt;/b></description><pubDate>2025-01-%02[4]d</pubDate></item>",
			word, n, host, host[0]%28+1)
	}
	return reply(200, rss(text))
}

func TestAFloodIsHeldUntilItIsAllowed(t *testing.T) {
	for _, byTime := range []bool{false, true} {
		s := serve(t, reply(200, rss(posts(1, 2))))
		p := newPublisher(t, s.URL)
		p.publish(0)
		s.answer(reply(200, rss(posts(1, 201))))
		seenAt := wire.Ceil(p.now.Add(time.Hour))
		var o ending
		for _, wait := range []time.Duration{time.Hour, time.Minute, 2 * day} {
			o = p.publish(wait)
			equal(t, "a flood", fmt.Sprint(o.standing(), " ", len(p.records()), o.err), "failing 1 2 <nil>")
		}
		contains(t, sitetest.Files(t, p.Site)[wire.SourcesPath], `"held":1`)

		p.registry += map[bool]string{false: "max_items = 201", true: acceptLine.FindString(o.stderr)}[byTime]
		o = p.publish(time.Minute)
		equal(t, "once it is allowed", fmt.Sprint(o.standing(), " ", len(p.records()), o.gap(0)), "ok 0 201 false")
		equal(t, "when it was observed", p.records()[200].ObservedAt, seenAt)
	}
}

func TestWhatIsAFlood(t *testing.T) {
	for _, test := range []struct {
		keys   string
		counts []int
		want   string
	}{
		{"", []int{2, 200}, "ok 0"},
		{"", []int{201, 804}, "ok 0"},
		{"", []int{201, 805}, "failing 1"},
		{"max_items = 5", []int{0, 804}, "ok 0"},
		{"max_items = 5", []int{5, 6, 7}, "failing 2"},
		{"max_items = 5", []int{5, 6, 4}, "ok 1"},
	} {
		s := serve(t, nil)
		p := newPublisher(t, s.URL+"\n"+test.keys)
		var o ending
		for _, count := range test.counts {
			s.answer(reply(200, rss(posts(1, count))))
			o = p.publish(time.Hour)
		}
		equal(t, fmt.Sprint("the source after ", test), o.standing(), test.want)
	}
}

func TestOlderPagesAndALostFolderHideNoFlood(t *testing.T) {
	s := serve(t, blog{"next", 5}.ServeHTTP)
	p := newPublisher(t, s.URL+"\nmax_items = 10")
	p.publish(0)
	s.answer(blog{"next", 19}.ServeHTTP)
	equal(t, "three pages", p.publish(time.Hour).standing(), "failing 1")
	p.registry = strings.Replace(p.registry, "= 10", "= 15", 1)
	equal(t, "a gap", p.publish(time.Minute).gap(0), false)
	equal(t, "records", len(p.records()), 19)

	sitetest.Check(t, os.RemoveAll(p.State))
	s.answer(reply(200, rss(posts(1, 300))))
	equal(t, "without the folder", p.publish(time.Hour).standing(), "failing 1")
}

func TestWhatIsATakeover(t *testing.T) {
	for name, test := range map[string]struct {
		next http.HandlerFunc
		want string
	}{
		"sold":              {titled("Casino", "casino.example", "Bonus", 1, 9), "failing 1"},
		"moved and renamed": {titled("Pots", "pots.example", "Glaze", 3, 9), "ok 0"},
		"renamed":           {titled("Pots", "www.kiln.example", "Wheel", 1, 9), "ok 0"},
		"a link blog":       {titled("Kiln", "other.example", "Link", 1, 9), "ok 0"},
	} {
		s := serve(t, titled("Kiln", "kiln.example", "Glaze", 1, 5))
		p := newPublisher(t, s.URL)
		p.publish(0)
		s.answer(reply(200, rss("<title>Between</title>")))
		p.publish(time.Hour)
		s.answer(test.next)
		equal(t, name, p.publish(time.Hour).standing(), test.want)
	}
}

func TestAcceptGoesUpToItsTimeAndThroughTodaysFilter(t *testing.T) {
	s := serve(t, titled("Kiln", "kiln.example", "Glaze", 1, 5))
	p := newPublisher(t, s.URL)
	p.publish(0)
	s.answer(titled("Pots", "pots.example", "Wheel", 1, 3))
	first := acceptLine.FindString(p.publish(time.Hour).stderr)
	s.answer(titled("Pots", "pots.example", "Wheel", 3, 6))
	second := acceptLine.FindString(p.publish(time.Hour).stderr)

	plain := p.registry + "max_items = 1000\n"
	equal(t, "with max_items", p.with(plain).standing(), "failing 2")
	equal(t, "a gap before the first", p.with(plain+first).gap(0), true)
	equal(t, "records up to the first", len(p.records()), 8)
	const filter = "\njq = 'select(.summary_html == \"<b>Wheel</b>\" and .title != \"Wheel 5\")'"
	equal(t, "with the second", p.with(plain+second+filter).standing(), "ok 0")
	equal(t, "records", len(p.records()), 10)
}

func (p *publisher) with(registry string) ending {
	p.registry = registry
	return p.publish(time.Minute)
}

func TestDroppingWhatIsHeldIsAGap(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 1))))
	p := newPublisher(t, s.URL+"\nmax_items = 1")
	p.publish(0)
	for n := 1; n <= outbox.MaxShelved+1; n++ {
		s.answer(reply(200, rss(posts(n, n+1))))
		o := p.after(time.Hour)
		equal(t, "held", o.sources[0].Held, min(n, outbox.MaxShelved))
		equal(t, "a gap", o.gap(0), n > outbox.MaxShelved)
	}
	s.answer(reply(200, rss(posts(1, 1))))
	gapAt := p.after(time.Hour).sources[0].LastGapAt
	shelves, _ := filepath.Glob(filepath.Join(p.State, "*", "*", heldShelf))
	sitetest.Check(t, os.RemoveAll(shelves[0]))
	o := p.after(time.Minute)
	equal(t, "once they are deleted", o.standing(), "ok 0")
	equal(t, "a later gap", o.sources[0].LastGapAt.Sub(gapAt) > 0, true)
}

func TestQuietSaysEachThingOnce(t *testing.T) {
	usual, moved := reply(200, rss(posts(1, 2))), serve(t, reply(200, rss(posts(1, 2))))
	s := serve(t, usual)
	p := newPublisher(t, serve(t, oneItem).URL, s.URL)
	p.Quiet = true
	for _, step := range []struct {
		answer http.HandlerFunc
		hours  int
		// want is said on that run of the step, and nothing on the others.
		want string
		run  int
	}{
		{usual, 2, "", 0},
		{reply(404, ""), 5, "", 0},
		{usual, 1, "", 0},
		{reply(200, "<html>For sale"), 30, "no success since", 24},
		{usual, 4, "is back", 0},
		{reply(301, "", "Location: "+moved.URL), 3, "moved permanently", 0},
		{usual, 1, "", 0},
		{reply(200, rss(posts(1, 300))), 30, "1 poll held", 0},
		{usual, 2, "", 0},
		{reply(200, rss(posts(1, 400))), 2, "2 polls held", 0},
		{reply(200, rss(posts(7, 8))), 2, "possible gap", 0},
		{reply(410, ""), 50, "410 Gone", 0},
	} {
		s.answer(step.answer)
		said := 0
		for hour := range step.hours {
			for _, warning := range regexp.MustCompile(`warning: .*`).FindAllString(p.publish(time.Hour).stderr, -1) {
				said++
				if step.want == "" || !strings.Contains(warning, step.want) || hour < step.run {
					t.Errorf("in hour %d of %q: %s", hour, step.want, warning)
				}
			}
		}
		equal(t, "how often it says "+step.want, said, min(len(step.want), 1))
	}
}

func TestATakeoverIsHeldWhateverWasLost(t *testing.T) {
	for name, lose := range map[string]func(*publisher, map[string]string){
		"the folder": func(p *publisher, _ map[string]string) { sitetest.Check(t, os.RemoveAll(p.State)) },
		"the latest of the site": func(p *publisher, backup map[string]string) {
			sitetest.WriteFiles(t, p.Site, backup)
			p.site.Force = true
		},
	} {
		s := serve(t, titled("Kiln", "kiln.example", "Glaze", 1, 5))
		p := newPublisher(t, s.URL)
		p.publish(0)
		backup := sitetest.Files(t, p.Site)
		s.answer(titled("Kiln", "kiln.example", "Glaze", 2, 6))
		p.publish(time.Hour)
		lose(p, backup)
		s.answer(titled("Casino", "casino.example", "Glaze", 6, 20)) // with one title in common
		equal(t, "after losing "+name, p.publish(time.Hour).standing(), "failing 1")
		equal(t, "a look", p.print(0).standing(), "failing 1")
	}
}

func TestALinkBlogIsNotHeldWithoutTheFolder(t *testing.T) {
	links := func(from int) (text string) {
		for n := range 5 {
			text += fmt.Sprintf("<item><title>%d</title><link>https://site%[1]d.example/a</link></item>", from+n)
		}
		return text
	}
	s := serve(t, reply(200, rss(links(1))))
	p := newPublisher(t, s.URL)
	p.publish(0)
	sitetest.Check(t, os.RemoveAll(p.State))
	s.answer(reply(200, rss(links(10))))
	equal(t, "the source", p.publish(time.Hour).standing(), "ok 0")
}

func TestLosingTheFolderWithAHeldPollIsAGap(t *testing.T) {
	s := serve(t, nil)
	p := newPublisher(t, s.URL)
	for _, count := range []int{2, 300, 3} {
		s.answer(reply(200, rss(posts(1, count))))
		equal(t, "a gap", p.publish(time.Hour).gap(0), false)
	}
	sitetest.Check(t, os.RemoveAll(p.State))
	equal(t, "a gap without the folder", p.publish(time.Hour).gap(0), true)
}

func TestSinceReleasesTheFloodThatItCures(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 2))))
	p := newPublisher(t, s.URL)
	p.publish(0)
	old := strings.ReplaceAll(posts(100, 400), "</item>", "<pubDate>2015-01-01</pubDate></item>")
	s.answer(reply(200, rss(posts(1, 3)+old)))
	equal(t, "the source", p.publish(time.Hour).standing(), "failing 1")
	equal(t, "with since", p.with(p.registry+"since = 2026-01-01").standing(), "ok 0")
	equal(t, "records", len(p.records()), 3)
}

func TestARunThatPrintsRefusesWhatItCannotHold(t *testing.T) {
	for _, end := range []string{"accept", "max_items", "the feed"} {
		s := serve(t, reply(200, rss(posts(1, 2))))
		c := newCurator(t, serve(t, oneItem).URL, s.URL)
		c.after(0)
		s.answer(reply(200, rss(posts(1, 300))))
		o := c.after(time.Hour)
		equal(t, "a flood", o.titles()+" "+o.standing(), "a 2 1 failing 0")
		c.registry += map[string]string{"accept": acceptLine.FindString(o.stderr), "max_items": "max_items = 300"}[end]
		wait, want := time.Minute, "301 ok 0 false"
		if end == "the feed" {
			s.answer(reply(200, rss(posts(1, 3))))
			wait, want = time.Hour, "4 ok 0 true"
		}
		o = c.after(wait)
		equal(t, "after a change in "+end, fmt.Sprint(len(o.items), " ", o.standing(), " ", o.gap(1)), want)
	}
}

// TestNoHistoryIsHeldCorpus replays the invented feed histories, and with $CORPUS set the real ones too.
func TestNoHistoryIsHeldCorpus(t *testing.T) {
	cases, _ := filepath.Glob("../mint/testdata/*/*/case.json")
	if corpus := os.Getenv("CORPUS"); corpus != "" {
		cases, _ = filepath.Glob(filepath.Join(corpus, "identity", "*", "*", "case.json"))
	}
	if len(cases) < 40 {
		t.Fatalf("only %d histories", len(cases))
	}
	for _, path := range cases {
		files := sitetest.Files(t, filepath.Dir(path))
		var history struct {
			Polls []struct {
				File string `json:"file"`
			} `json:"polls"`
		}
		sitetest.Check(t, json.Unmarshal([]byte(files["case.json"]), &history))
		s := serve(t, nil)
		c := newCurator(t, s.URL)
		for _, poll := range history.Polls {
			s.answer(reply(200, files[poll.File]))
			equal(t, "the fault in "+filepath.Join(filepath.Dir(path), poll.File), c.after(day).sources[0].Error, "")
		}
	}
}

func TestANewSecretIsTakenOutOfHeldPolls(t *testing.T) {
	t.Setenv("TOKEN", "vokazuli77")
	s := serve(t, titled("Kiln", "kiln.example", "Glaze", 1, 1))
	p := newPublisher(t, s.URL+"\nmax_items = 1")
	p.publish(0)
	s.answer(titled("Kiln", "kiln.example", "vokazuli77", 1, 2))
	accept := acceptLine.FindString(p.publish(time.Hour).stderr)
	s.answer(reply(404, ""))
	p.with(p.registry + accept + "\nheaders = { X-Key = '${TOKEN}' }")
	equal(t, "the last title", p.records()[2].Title[:len("${TOKEN}")], "${TOKEN}")
}
