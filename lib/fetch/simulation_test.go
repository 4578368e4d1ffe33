package fetch

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// simulatedFeed is a blog, and what a well-behaved reader could have had of it.
type simulatedFeed struct {
	blog
	// stuck feeds answer 304 to any condition.
	stuck, down bool
	// reachable has the posts that some poll or its pages could have reached.
	reachable map[int]bool
}

// reach is how many posts its pages hold.
func (f *simulatedFeed) reach() int {
	if f.kind == "unpaged" {
		return 5
	}
	return 5 * (1 + maxPages)
}

// world is a month of feeds on one host, which limits its requests.
type world struct {
	*publisher
	random *rand.Rand

	mu    sync.Mutex
	feeds []*simulatedFeed
	// allowance counts down the requests to a pause.
	allowance int
	longPause bool
}

func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	i, _ := strconv.Atoi(r.URL.Path[1:])
	f, older := w.feeds[i], r.FormValue("p")+r.FormValue("paged") != ""
	etag := fmt.Sprintf(`"%d"`, f.last)
	if f.stuck {
		etag = `"stuck"`
	}
	w.allowance--
	switch {
	case f.down:
		rw.WriteHeader(http.StatusBadGateway)
	case w.allowance == 0 && w.longPause:
		reply(429, "", "Retry-After: 7000")(rw, r)
	case w.allowance == 0:
		reply(429, "", "Retry-After: 5")(rw, r)
	case !older && r.Header.Get("If-None-Match") == etag:
		rw.WriteHeader(http.StatusNotModified)
	default:
		page, _ := strconv.Atoi(cmp.Or(r.FormValue("p"), r.FormValue("paged"), "1"))
		newest, oldest := f.last-5*(page-1), f.last-f.reach()
		if w.longPause { // which may come before the next page
			oldest = newest - 5
		}
		for n := newest; n > max(oldest, firstPost-5); n-- {
			f.reachable[n] = true
		}
		rw.Header().Set("ETag", etag)
		f.ServeHTTP(rw, r)
	}
}

const firstPost = 1000

// advance makes an hour's posts and outages.
func (w *world) advance() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.allowance = 1 + w.random.IntN(30)
	w.longPause = w.random.IntN(3) == 0
	for _, f := range w.feeds {
		switch n := w.random.IntN(200); {
		case n == 0:
			f.last += 70
		case n < 6:
			f.last += 5 + w.random.IntN(12)
		case n < 50:
			f.last++
		}
		f.down = w.random.IntN(100) < map[bool]int{false: 2, true: 85}[f.down]
	}
}

// TestAMonth checks that every post that a poll or page could have reached is
// archived exactly once, and that every other loss is followed by a last_gap_at.
func TestAMonth(t *testing.T) {
	seed, _ := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64)
	w := &world{random: rand.New(rand.NewPCG(seed, 0))}
	s := serve(t, w.ServeHTTP)
	for _, kind := range []string{"next", "wordpress", "json", "unpaged"} {
		for _, stuck := range []bool{false, true} {
			w.feeds = append(w.feeds, &simulatedFeed{blog: blog{kind, firstPost}, stuck: stuck, reachable: map[int]bool{}})
		}
	}
	w.publisher = newPublisher(t, append(manySources(s, len(w.feeds)), serve(t, oneItem).URL)...)
	w.Jobs = 1
	w.publish(0)

	const year = 365 * 24 * time.Hour
	hours, brokenUntil := 30*24, 0
	if testing.Short() {
		hours = 6 * 24
	}
	gapSeen := make([]wire.Time, len(w.feeds))
	checked := slices.Repeat([]int{firstPost}, len(w.feeds))
	for hour := range hours + 1 {
		w.advance()
		if w.random.IntN(25) == 0 {
			brokenUntil = hour + w.random.IntN(60)
		}
		if hour == hours/3 {
			brokenUntil = hour + hours/4 // over a week
		}
		switch event := w.random.IntN(40); {
		case hour == hours:
			w.calm()
			w.publish(25 * time.Hour)
		case event == 0: // the clock is wrong for one run, which cannot be packed
			jump := []time.Duration{year, -year}[w.random.IntN(2)]
			w.after(time.Hour + jump)
			w.time.add(-jump)
			continue
		case hour < brokenUntil:
			w.breakAStage()
			continue
		default:
			w.publish(time.Hour)
		}
		w.checkLosses(checked, gapSeen)
	}
	w.checkOnce()
}

func (w *world) calm() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.allowance = 1000
	for _, f := range w.feeds {
		f.down = false
	}
}

// breakAStage makes a run in which a stage after rsas-fetch fails.
func (w *world) breakAStage() {
	o := w.after(time.Hour)
	if w.random.IntN(8) > 0 {
		return // rsas-mint or rsas-sign died
	}
	w.site.Fault = func(op, _ string) error { return fmt.Errorf("no space to %s", op) }
	if w.pack(o) == nil {
		w.Fatal("packed on a full disk")
	}
	w.site.Fault = nil
}

// checkLosses requires a new last_gap_at of each feed that has skipped a post since the last check.
func (w *world) checkLosses(checked []int, gapSeen []wire.Time) {
	list, _, err := site.ReadUnverifiedAs(w.site.Site, wire.SourcesPath, wire.ParseSources)
	sitetest.Check(w.T, err)
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, f := range w.feeds {
		newest, lost := slices.Max(slices.Collect(maps.Keys(f.reachable))), false
		for n := checked[i] + 1; n < newest; n++ {
			lost = lost || !f.reachable[n]
		}
		gap := list.Sources[i].LastGapAt
		if lost && gap.Sub(gapSeen[i]) <= 0 || gap.Ahead(w.time.Now()) {
			w.Fatalf("s%d lost a post between %d and %d, and its last_gap_at is %s", i, checked[i], newest, gap)
		}
		checked[i], gapSeen[i] = newest, gap
	}
}

func (w *world) checkOnce() {
	records := map[string]int{}
	for _, r := range w.records() {
		records[r.Source+" "+r.Title]++
		equal(w.T, "the records of "+r.Source+" "+r.Title, records[r.Source+" "+r.Title], 1)
	}
	for i, f := range w.feeds {
		for n := range f.reachable {
			equal(w.T, fmt.Sprintf("the records of s%d %d", i, n), records[fmt.Sprintf("s%d %d", i, n)], 1)
		}
	}
	w.Logf("%d records", len(records))
}
