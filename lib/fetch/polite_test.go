package fetch

import (
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/release"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

func TestConditionalRequests(t *testing.T) {
	const etag, date = "W/\"caf\xe9-gzip\"", "Friday, 02-Jan-26 03:04:05 GMT"
	s := serve(t, reply(200, feedOf("a"), "ETag: "+etag, "Last-Modified: "+date))
	c := newCurator(t, s.URL+"/feed?a=%7e")
	equal(t, "observed_at", c.after(0).items[0].ObservedAt, "2026-01-02T03:04:06Z")
	first := s.take()[0]
	equal(t, "the request", first.RequestURI, "/feed?a=%7e")
	equal(t, "User-Agent", first.UserAgent(), "rsas-fetch/"+release.Version+" (+https://example.org/me)")

	s.answer(reply(304, ""))
	o := c.after(time.Hour)
	second := s.take()[0]
	equal(t, "validators", second.Header.Get("If-None-Match")+second.Header.Get("If-Modified-Since"), etag+date)
	equal(t, "the item after a 304", o.titles()+" "+o.items[0].ObservedAt, "a 2026-01-02T04:04:06Z")

	s.answer(reply(200, feedOf("a"), `ETag: "new"`))
	c.asks(s, time.Hour, 1)
	c.after(time.Hour)
	third := s.take()[0]
	equal(
		t,
		"validators after the same body",
		third.Header.Get("If-None-Match")+third.Header.Get("If-Modified-Since"),
		`"new"`,
	)
}

func TestValidatorsStayWithTheirURL(t *testing.T) {
	target := serve(t, reply(200, feedOf("a"), `ETag: "1"`))
	s := serve(t, reply(302, "", "Location: "+target.URL+"/one"))
	c := newCurator(t, s.URL)
	c.after(0)
	c.after(time.Hour)
	s.answer(reply(302, "", "Location: "+target.URL+"/two"))
	c.after(time.Hour)
	var sent []string
	for _, r := range append(s.take(), target.take()...) {
		sent = append(sent, r.Header.Get("If-None-Match"))
	}
	if !slices.Equal(sent, []string{"", "", "", "", `"1"`, ""}) {
		t.Errorf("sent %q", sent)
	}
}

func TestBrokenFeedKeepsOldValidatorsAndItems(t *testing.T) {
	s := serve(t, reply(200, feedOf("a"), `ETag: "1"`))
	c := newCurator(t, s.URL, serve(t, reply(200, feedOf("b"))).URL)
	c.after(0)
	s.answer(reply(200, "<rss><channel>", `ETag: "2"`))
	o := c.asks(s, time.Hour, 2)
	equal(
		t,
		"a failing source",
		o.titles()+" "+o.items[0].ObservedAt+" "+string(o.sources[0].Status),
		"a b 2026-01-02T03:04:06Z failing",
	)
	c.after(time.Hour)
	equal(t, "the validator", s.take()[0].Header.Get("If-None-Match"), `"1"`)
}

func TestIntervalAndMaxAge(t *testing.T) {
	s := serve(t, oneItem)
	c := newCurator(t, s.URL)
	c.asks(s, 0, 1)
	equal(t, "items when not due", c.asks(s, 30*time.Minute, 0).titles(), "a")
	c.asks(s, 28*time.Minute, 1) // a cron job that runs a little early

	s.answer(reply(200, feedOf("a"), "Cache-Control: public, max-age=10800"))
	c.asks(s, time.Hour, 1)
	c.asks(s, 2*time.Hour, 0)
	s.answer(reply(200, feedOf("a"), "Cache-Control: max-age=99999999999999999999"))
	c.asks(s, time.Hour, 1)
	c.asks(s, 23*time.Hour, 0)
	c.asks(s, time.Hour, 1)
	c.asks(s, -48*time.Hour, 1) // the clock was wrong
	c.Force = true
	c.asks(s, 0, 1)
}

func TestBackOff(t *testing.T) {
	s := serve(t, reply(500, ""))
	c := newCurator(t, s.URL)
	var asked []int
	for hour := range 80 {
		if o := c.after(time.Hour); o.err == nil || o.stdout != "" {
			t.Fatalf("with no live source: %v, %q", o.err, o.stdout)
		}
		if len(s.take()) > 0 {
			asked = append(asked, hour)
		}
	}
	want := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 15, 17, 19, 22, 25, 28, 32, 36, 41, 46, 52, 58, 65, 73}
	if !slices.Equal(asked, want) {
		t.Errorf("asked at hours %v", asked)
	}
	s.answer(oneItem)
	c.Force = true
	equal(t, "status", c.asks(s, 0, 1).sources[0].Status, wire.OK)
}

func TestRetryAfterHoldsForTheWholeHost(t *testing.T) {
	for _, busy := range []http.HandlerFunc{
		reply(429, "", "Retry-After: 7200"),
		reply(503, "", "Date: Mon, 01 Jan 2001 00:00:00 GMT", "Retry-After: Mon, 01 Jan 2001 02:00:00 GMT"),
	} {
		s, other := serve(t, oneItem), serve(t, oneItem)
		c := newCurator(t, s.URL+"/1", s.URL+"/2", s.URL+"/3", s.URL+"/4", other.URL)
		c.Force, c.Jobs = true, 1
		c.asks(s, 0, 4)
		s.answer(busy)
		c.asks(s, time.Hour, 1)
		s.answer(oneItem)
		o := c.asks(s, time.Hour, 0)
		equal(t, "items", o.titles(), "a a a a a")
		contains(t, o.stderr, "Retry-After")
		c.asks(s, time.Hour, 4)
		equal(t, "requests to another host", len(other.take()), 4)
	}
}

func TestTwoAtOncePerHost(t *testing.T) {
	var now, most atomic.Int32
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if n := now.Add(1); n > 1 {
			most.Store(n)
		}
		if now.Load() > 2 {
			t.Error("more than two requests at once")
		}
		time.Sleep(5 * time.Millisecond)
		now.Add(-1)
		oneItem(w, r)
	})
	var urls []string
	for i := range 6 {
		// Half arrive by way of other hosts.
		urls = append(urls, s.URL+"/"+strconv.Itoa(i), serve(t, reply(302, "", "Location: "+s.URL)).URL)
	}
	newCurator(t, urls...).asks(s, 0, 12)
	equal(t, "requests at once", most.Load(), 2)
}

func TestSlowHostsHoldUpNobody(t *testing.T) {
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	trickle := serve(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = w.Write([]byte(" "))
			w.(http.Flusher).Flush()
			time.Sleep(10 * time.Millisecond)
		}
	})
	urls := []string{trickle.URL, serve(t, oneItem).URL}
	for i := range 30 {
		urls = append(urls, silent.URL+"/"+strconv.Itoa(i))
	}
	c := newCurator(t, urls...)
	o := c.after(0)
	equal(t, "items", o.titles(), "a")
	contains(t, o.sources[0].Error, "timed out")
	contains(t, o.stderr, "not asked: the host's last")
	if n := len(silent.take()); n > 5 {
		t.Errorf("a silent host got %d requests", n)
	}
}

func TestDamagedCacheIsAMiss(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") != "" {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		reply(200, feedOf("a", "b"), `ETag: "1"`)(w, r)
	})
	c := newCurator(t, s.URL)
	c.after(0)
	for _, wait := range []time.Duration{0, time.Hour} {
		for name, text := range sitetest.Files(t, c.Cache) {
			for _, damaged := range []string{"", text[:len(text)/2], text[:9] + "z" + text[10:]} {
				sitetest.WriteFiles(t, c.Cache, map[string]string{name: damaged})
				equal(t, "items after damage to "+name, c.after(wait).titles(), "a b")
			}
		}
	}
	c.Cache = filepath.Join(c.dir, "feeds.toml") // which is no directory
	o := c.after(0)
	equal(t, "items without a cache", o.titles(), "a b")
	contains(t, o.stderr, "cannot write the cache")
}

func TestStuckValidators(t *testing.T) {
	stuck := func(titles ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("If-None-Match") != "" {
				reply(304, "", `ETag: "another"`)(w, r)
				return
			}
			reply(200, feedOf(titles...), `ETag: "1"`)(w, r)
		}
	}
	s := serve(t, stuck("a"))
	c := newCurator(t, s.URL)
	c.asks(s, 0, 1)
	s.answer(stuck("a", "b"))
	for range 23 {
		equal(t, "the items within a day", c.after(time.Hour).titles(), "a")
		equal(t, "the ETag", s.take()[0].Header.Get("If-None-Match"), `"1"`)
	}
	equal(t, "the items after a day", c.after(time.Hour).titles(), "a b")
	s.answer(stuck("a", "b", "c"))
	equal(t, "the items once the host is known to be stuck", c.after(time.Hour).titles(), "a b c")
}

// limited allows n requests in each window.
func limited(n int, window time.Duration, headers ...string) http.HandlerFunc {
	var mu sync.Mutex
	var served []time.Time
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		now := time.Now()
		if len(served) >= n && now.Sub(served[len(served)-n]) < window {
			reply(429, "", headers...)(w, r)
			return
		}
		served = append(served, now)
		oneItem(w, r)
	}
}

func manySources(s *server, n int) (urls []string) {
	for i := range n {
		urls = append(urls, s.URL+"/"+strconv.Itoa(i))
	}
	return urls
}

func TestShortPausesAreWaitedOut(t *testing.T) {
	for _, header := range []string{"Retry-After: 1", "X-Nothing: 1"} {
		s := serve(t, nil)
		c := newCurator(t, manySources(s, 30)...)
		s.answer(limited(10, time.Second, header))
		contains(t, c.after(0).stderr, "30 ok")
	}
}

func TestLongPausesStarveNobody(t *testing.T) {
	s := serve(t, nil)
	c := newCurator(t, manySources(s, 30)...)
	c.Jobs = 1 // so that requests arrive in the order in which they are made
	s.answer(limited(10, 50*time.Minute, "Retry-After: 3000"))
	for range 2 {
		served := map[string]bool{}
		for range 4 {
			o := c.after(time.Hour)
			contains(t, o.stderr, "10 ok (0 not due), 20 failing")
			for _, r := range o.sources {
				served[r.ID] = served[r.ID] || r.Status == wire.OK
			}
		}
		equal(t, "a source being left out", slices.Contains(slices.Collect(maps.Values(served)), false), false)
	}
}

func TestAHostThatOnlyRefusesIsLeftAlone(t *testing.T) {
	for header, later := range map[string]int{"Retry-After: 1": 4, "X-Nothing: 1": 0} {
		s := serve(t, reply(429, "", header))
		c := newCurator(t, manySources(s, 30)...)
		c.Jobs = 1
		c.after(0)
		if n := len(s.take()); n > 4 {
			t.Errorf("with %s the host got %d requests", header, n)
		}
		c.asks(s, 5*time.Minute, later)
	}
}

func TestAPauseFromAWrongClockEnds(t *testing.T) {
	const year = 365 * 24 * time.Hour
	s := serve(t, reply(429, "", "Retry-After: 3600"))
	c := newCurator(t, s.URL)
	c.asks(s, year, 1)
	s.answer(oneItem)
	equal(t, "items", c.asks(s, -year, 1).titles(), "a")
}

func TestAnIntervalOnTheSourceWinsOverMaxAge(t *testing.T) {
	s := serve(t, reply(200, feedOf("a"), "Cache-Control: max-age=2592000"))
	own := newCurator(t, s.URL+"\ninterval = '1h'")
	own.asks(s, 0, 1)
	equal(t, "the delay", own.asks(s, time.Hour, 1).sources[0].DelayedBy, "")

	c := newCurator(t, s.URL)
	c.asks(s, 0, 1)
	o := c.asks(s, time.Hour, 0)
	contains(t, o.sources[0].DelayedBy, "max-age")
	contains(t, o.stderr, "max-age")
	s.answer(reply(200, feedOf("b"), "Cache-Control: max-age=2592000"))
	contains(t, c.asks(s, day, 1).stderr, "wins over the host's Cache-Control: max-age")
}

func TestADailyOutageIsNotDrawnOut(t *testing.T) {
	for _, status := range []int{404, 500} {
		s := serve(t, oneItem)
		c := newCurator(t, s.URL)
		c.asks(s, 0, 1)
		s.answer(reply(status, ""))
		for range 5 {
			c.asks(s, time.Hour, 1)
		}
		s.answer(oneItem)
		equal(t, "the status an hour after it ends", c.asks(s, time.Hour, 1).sources[0].Status, wire.OK)
	}
}

// paced allows one request a minute, and says so as reset does.
func paced(reset func(until time.Time) string) http.HandlerFunc {
	var mu sync.Mutex
	var until time.Time
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		status := 429
		if !time.Now().Before(until) {
			status, until = 200, time.Now().Add(time.Minute).Truncate(time.Second)
		}
		reply(status, feedOf("a"), "x-ratelimit-remaining: 0.0", "x-ratelimit-reset: "+reset(until))(w, r)
	}
}

func secondsLeft(until time.Time) string { return strconv.Itoa(int(time.Until(until).Seconds())) }

func TestARateLimitSetsThePace(t *testing.T) {
	for _, reset := range []func(time.Time) string{
		secondsLeft,
		func(until time.Time) string { return strconv.FormatInt(until.Unix(), 10) },
		func(until time.Time) string { return until.Format(time.RFC3339) },
	} {
		s := serve(t, paced(reset))
		contains(t, newCurator(t, manySources(s, 10)...).after(0).stderr, "10 ok")
		if n := len(s.take()); n > 11 { // the first two go together
			t.Errorf("ten sources took %d requests", n)
		}
	}
}

func TestWhatARunHasNoTimeForGoesFirstInTheNext(t *testing.T) {
	c := newCurator(t, manySources(serve(t, paced(secondsLeft)), 25)...)
	began := c.now
	first := c.after(0)
	if took := c.now.Sub(began); took > 15*time.Minute {
		t.Errorf("the run took %s", took)
	}
	contains(t, first.stderr, "x-ratelimit-reset")
	for i, r := range c.after(time.Hour).sources {
		equal(t, r.ID+" being served in two runs", r.Status == wire.OK || first.sources[i].Status == wire.OK, true)
	}
}

func TestSpacing(t *testing.T) {
	var times []time.Time
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		times = append(times, time.Now())
		oneItem(w, r)
	})
	newCurator(t, append(manySources(s, 4), s.URL+"\nspacing = '3s'")...).asks(s, 0, 5)
	for i := range times[1:] {
		equal(t, "the time between requests", times[i+1].Sub(times[i]), 3*time.Second)
	}
}

func TestASlowLinkFailsNoFeed(t *testing.T) {
	const piece, bytesPerSecond = 10_000, 50_000
	body := feedOf("a") + strings.Repeat(" ", 20*piece)
	var link chan struct{}
	var urls []string
	for range 40 {
		urls = append(urls, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			for part := range slices.Chunk([]byte(body), piece) {
				link <- struct{}{}
				time.Sleep(time.Second * time.Duration(len(part)) / bytesPerSecond)
				<-link
				_, _ = w.Write(part)
				w.(http.Flusher).Flush()
			}
		}).URL)
	}
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := newCurator(t, append(urls, silent.URL)...)
	var o ending
	c.at(0, func(t *testing.T) {
		link = make(chan struct{}, 1)
		c.network = memoryNetwork(t)
		o = c.after(0)
	})
	contains(t, o.stderr, "40 ok (0 not due), 1 failing")
}

func TestOnlyAHostInTroubleGetsAMinuteOfRest(t *testing.T) {
	for status, requests := range map[int]int{404: 1, 500: 0} {
		s := serve(t, reply(status, ""))
		c := newCurator(t, s.URL+"\ninterval = '0s'")
		c.asks(s, 0, 1)
		c.asks(s, time.Second, 1)
		c.asks(s, time.Second, requests)
		c.asks(s, time.Minute, 1)
	}
}
