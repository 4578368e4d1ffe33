package fetch

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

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

// blog is a feed of the posts numbered up to last, five to a page, that links to older pages in some way.
type blog struct {
	kind string
	last int
}

func posts(from, to int) (text string) {
	for n := to; n >= max(from, 1); n-- {
		text += fmt.Sprintf("<item><guid>g%d</guid><title>%[1]d</title></item>", n)
	}
	return text
}

func (b blog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, _ := strconv.Atoi(cmp.Or(r.FormValue("paged"), r.FormValue("p"), "1"))
	to := b.last - 5*(n-1)
	more := ""
	switch b.kind {
	case "next", "prev-archive":
		more = fmt.Sprintf(`<link xmlns="http://www.w3.org/2005/Atom" rel="%s" href="?p=%d"/>`, b.kind, n+1)
	case "wordpress":
		more = "<generator>https://wordpress.org/?v=6.8</generator>"
	case "json":
		var items []string
		for i := to; i > to-5; i-- {
			items = append(items, fmt.Sprintf(`{"id":"g%d","title":"%[1]d"}`, i))
		}
		fmt.Fprintf(w, `{"version":"https://jsonfeed.org/version/1.1","next_url":"http://%s?p=%d","items":[%s]}`,
			r.Host+r.URL.Path, n+1, strings.Join(items, ","))
		return
	}
	fmt.Fprint(w, rss(more+posts(to-4, to)))
}

// countdown is the titles of posts, newest first.
func countdown(from, to int) string {
	var all []string
	for n := from; n >= to; n-- {
		all = append(all, strconv.Itoa(n))
	}
	return strings.Join(all, " ")
}

func TestPagingClosesAGap(t *testing.T) {
	for _, kind := range []string{"next", "prev-archive", "wordpress", "json"} {
		s := serve(t, blog{kind, 100}.ServeHTTP)
		c := newCurator(t, s.URL+"/?feed=rss2")
		equal(t, "a first poll by "+kind, c.asks(s, 0, 1).titles(), countdown(100, 96))
		s.answer(blog{kind, 104}.ServeHTTP)
		c.asks(s, time.Hour, 1)

		s.answer(blog{kind, 117}.ServeHTTP)
		o := c.asks(s, time.Hour, 3)
		equal(t, "the items by "+kind, o.titles(), countdown(117, 103))
		equal(t, "no gap by "+kind, o.sources[0].LastGapAt.IsZero(), true)
		equal(t, "the items on the next run", c.asks(s, time.Hour, 1).titles(), countdown(117, 103))

		s.answer(blog{kind, 500}.ServeHTTP)
		o = c.asks(s, time.Hour, 11)
		equal(t, "the items of ten older pages", o.titles(), countdown(500, 446))
		equal(t, "last_gap_at", o.sources[0].LastGapAt, o.sources[0].LastSuccessAt)
		c.asks(s, time.Hour, 1)
	}
}

func TestPagingStops(t *testing.T) {
	other := serve(t, reply(200, rss(posts(1, 50))))
	linked := func(href string) string {
		return `<link xmlns="http://www.w3.org/2005/Atom" rel="next" href="` + href + `"/>`
	}
	for _, test := range []struct {
		link     string
		older    http.HandlerFunc
		requests int
		reason   string
	}{
		{"", nil, 1, "no older page"},
		{linked(other.URL), nil, 1, "another host"},
		{linked("/older"), reply(302, "", "Location: "+other.URL), 2, "another host"},
		{linked("/"), nil, 1, "repeat"},
		{linked("/older"), reply(200, rss(linked("/more")+posts(46, 50))), 2, "repeat"},
		{linked("/older"), reply(404, ""), 2, "404"},
	} {
		s := serve(t, reply(200, rss(posts(1, 5))))
		c := newCurator(t, s.URL)
		c.asks(s, 0, 1)
		s.answer(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/" {
				test.older(w, r)
				return
			}
			fmt.Fprint(w, rss(test.link+posts(46, 50)))
		})
		o := c.asks(s, time.Hour, test.requests)
		contains(t, o.stderr, test.reason)
		equal(t, "the poll", o.titles()+" "+string(o.sources[0].Status), "50 49 48 47 46 ok")
		equal(t, "last_gap_at", o.sources[0].LastGapAt, o.sources[0].LastSuccessAt)
		c.asks(s, time.Hour, 1)
	}
	equal(t, "requests to another host", len(other.take()), 0)
}

func TestPagingIsTriedAgainAfterAPassingFault(t *testing.T) {
	s := serve(t, blog{"next", 5}.ServeHTTP)
	c := newCurator(t, s.URL)
	c.asks(s, 0, 1)
	s.answer(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("p") != "" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		blog{"next", 15}.ServeHTTP(w, r)
	})
	contains(t, c.asks(s, time.Hour, 2).stderr, "possible gap")
	s.answer(blog{"next", 16}.ServeHTTP)
	equal(t, "the items", c.asks(s, time.Hour, 3).titles(), countdown(16, 2))
	c.asks(s, time.Hour, 1)
}

func TestAnItemOnTwoPagesIsPrintedOnce(t *testing.T) {
	s := serve(t, blog{"next", 5}.ServeHTTP)
	c := newCurator(t, s.URL)
	c.after(0)
	var last atomic.Int32
	last.Store(11)
	s.answer(func(w http.ResponseWriter, r *http.Request) { blog{"next", int(last.Add(1))}.ServeHTTP(w, r) })
	equal(t, "the items", c.after(time.Hour).titles(), countdown(12, 4))
}

func TestWhatDoesNotHideAGap(t *testing.T) {
	dated := func(guid, n int) string {
		date := time.Date(2025, 1, n, 0, 0, 0, 0, time.UTC).Format(time.RFC3339)
		return fmt.Sprintf("<item><guid>%d</guid><title>%d</title><pubDate>%s</pubDate></item>", guid, n, date)
	}
	for name, feed := range map[string]func(last int) string{
		"a pinned post": func(last int) (text string) {
			for i := range 9 {
				text += dated(last-i, last-i)
			}
			return dated(1, 1) + text
		},
		"guids that count from 1": func(last int) string { return dated(1, last) + dated(2, last-1) },
	} {
		s := serve(t, nil)
		c := newCurator(t, s.URL)
		for i, items := range []string{feed(20), feed(21), "", feed(40)} {
			s.answer(reply(200, rss(items)))
			equal(t, fmt.Sprint("a gap in poll ", i, " with ", name), !c.after(time.Hour).sources[0].LastGapAt.IsZero(), i == 3)
		}
	}
}

func TestALinkToAnotherHostLendsItsQuery(t *testing.T) {
	t.Setenv("TOKEN", "hunter2hunter2")
	other, last := serve(t, nil), 5
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		skip, _ := strconv.Atoi(r.FormValue("start-index"))
		fmt.Fprint(w, rss(fmt.Sprintf(`<link xmlns="http://www.w3.org/2005/Atom" rel="next" `+
			`href="%s/feeds/1?start-index=%d&amp;alt=rss"/>`, other.URL, skip+5)+posts(last-skip-4, last-skip)))
	})
	c := newCurator(t, s.URL+"/feed?alt=rss&t=${TOKEN}")
	c.asks(s, 0, 1)
	last = 17
	equal(t, "the items", c.after(time.Hour).titles(), countdown(17, 3))
	equal(t, "the last request", s.take()[2].RequestURI, "/feed?t=hunter2hunter2&start-index=10&alt=rss")
	equal(t, "requests to the other host", len(other.take()), 0)
}

func TestAnArchivePageMayRepeatTheFeed(t *testing.T) {
	s := serve(t, reply(200, rss(posts(1, 5))))
	c := newCurator(t, s.URL)
	c.asks(s, 0, 1)
	s.answer(func(w http.ResponseWriter, r *http.Request) {
		const link = `<link xmlns="http://www.w3.org/2005/Atom" rel="prev-archive" href="/%s"/>`
		fmt.Fprint(w, rss(map[string]string{
			"/":  fmt.Sprintf(link, "2") + posts(11, 15),
			"/2": fmt.Sprintf(link, "1") + posts(11, 12),
			"/1": posts(1, 10),
		}[r.URL.Path]))
	})
	o := c.asks(s, time.Hour, 3)
	equal(t, "the items", o.titles(), countdown(15, 1))
	equal(t, "no gap", o.sources[0].LastGapAt.IsZero(), true)
}

func TestAFeedThatIsReplacedHasNoGap(t *testing.T) {
	s := serve(t, blog{"next", 5}.ServeHTTP)
	c := newCurator(t, s.URL+"\nreplaced = true")
	c.asks(s, 0, 1)
	s.answer(blog{"next", 50}.ServeHTTP)
	equal(t, "no gap", c.asks(s, day, 1).sources[0].LastGapAt.IsZero(), true)
}
