package fetch

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/folder"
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
	// elsewhere is the newest post when another machine last polled. A gap before it is that machine's to close.
	elsewhere int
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
	host   *server

	mu    sync.Mutex
	feeds []*simulatedFeed
	// allowance counts down the requests to a pause.
	allowance int
	longPause bool
	// doomed is set while what the host serves may not be kept.
	doomed bool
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
		newest := f.last - 5*(page-1)
		oldest := max(f.last-f.reach(), min(f.elsewhere, newest-5))
		if w.longPause { // which may come before the next page
			oldest = newest - 5
		}
		for n := newest; n > max(oldest, firstPost-5) && !w.doomed; n-- {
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
	w.host = serve(t, w.ServeHTTP)
	for _, kind := range []string{"next", "wordpress", "json", "unpaged"} {
		for _, stuck := range []bool{false, true} {
			w.feeds = append(w.feeds, &simulatedFeed{blog: blog{kind, firstPost}, stuck: stuck, reachable: map[int]bool{}})
		}
	}
	w.publisher = newPublisher(t, append(manySources(w.host, len(w.feeds)), serve(t, oneItem).URL)...)
	w.Jobs = 1
	w.publish(0)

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
		switch event := w.random.IntN(60); {
		case hour == hours:
			w.calm()
			w.publish(25 * time.Hour)
		case event < len(mishaps):
			mishaps[event](w)
			continue
		case hour < brokenUntil:
			w.after(time.Hour) // rsas-mint or rsas-sign dies
			continue
		default:
			w.publish(time.Hour)
		}
		w.checkLosses(checked, gapSeen)
	}
	w.checkOnce()
}

// Each of the mishaps takes the place of an hour's run.
var mishaps = []func(*world){
	(*world).jumpClock, (*world).killFetch, (*world).cutPipe, (*world).killBeforeRemoving,
	(*world).moveSite, (*world).fillDisk, (*world).preview, (*world).publishElsewhere,
}

// jumpClock makes a run by a wrong clock, which cannot be packed.
func (w *world) jumpClock() {
	jump := []time.Duration{year, -year}[w.random.IntN(2)]
	w.after(time.Hour + jump)
	w.now = w.now.Add(-jump)
}

// unreliably does something in which the posts that are served may be lost, if a gap then says so.
func (w *world) unreliably(work func()) {
	w.doomed = true
	work()
	w.doomed = false
}

// killFetch leaves each source as it would be at some moment of its poll, and no report.
func (w *world) killFetch() {
	states := filepath.Join(w.folder(), "sources")
	before := sitetest.Files(w.T, states)
	var o ending
	w.unreliably(func() { o = w.after(time.Hour) })
	run := o.waiting[len(o.waiting)-1]
	sitetest.Check(w.T, os.Remove(filepath.Join(run, "report")))
	for i := range w.feeds {
		name := fileName(fmt.Sprint("s", i))
		undone := w.random.IntN(4) // of its three writes, from the last
		for _, file := range []string{name + ".json", name + ".ndjson"}[:min(undone, 2)] {
			sitetest.WriteFiles(w.T, states, map[string]string{file: before[file]})
		}
		if undone == 3 {
			sitetest.Check(w.T, os.RemoveAll(filepath.Join(run, name+".ndjson")))
		}
	}
}

// cutPipe packs only the start of the oldest run.
func (w *world) cutPipe() {
	sitetest.Check(w.T, w.pack(w.after(time.Hour).waiting[0], 1+w.random.IntN(3)))
}

func (w *world) killBeforeRemoving() {
	for _, run := range w.after(time.Hour).waiting {
		sitetest.Check(w.T, w.pack(run, -1))
	}
}

func (w *world) moveSite() {
	moved := site.Dir(filepath.Join(w.TempDir(), "moved"))
	sitetest.Check(w.T, os.Rename(string(w.Site), string(moved)))
	w.Site, w.site.Site = moved, moved
	w.after(time.Hour)
}

// fillDisk lets neither rsas-fetch nor rsas-pack write.
func (w *world) fillDisk() {
	w.host.answer(w.withFullDisk(w.ServeHTTP))
	var o ending
	w.unreliably(func() { o = w.after(time.Hour) })
	w.host.answer(w.ServeHTTP)
	obstacle := w.Site.Path("rsas/.feed.json.rsas-tmp")
	sitetest.WriteFiles(w.T, obstacle, map[string]string{"full": ""})
	if len(o.waiting) > 0 && w.pack(o.waiting[0], -1) == nil {
		w.Fatal("packed on a full disk")
	}
	sitetest.Check(w.T, os.RemoveAll(obstacle))
}

func (w *world) preview() {
	w.unreliably(func() {
		w.print(time.Hour)
		w.look(0)
	})
}

func (w *world) publishElsewhere() {
	cache, state := w.Cache, w.State
	w.Cache, w.State = cache+"2", state+"2"
	w.site.State = w.State
	w.unreliably(func() { w.publish(time.Hour) })
	w.Cache, w.State, w.site.State = cache, state, state
	for _, f := range w.feeds {
		f.elsewhere = f.last
	}
}

func (p *publisher) folder() string { return folder.Of(p.State, p.site.Key.Public, nil) }

// withFullDisk makes every write to the run fail, by putting a file in the place of its directory.
func (p *publisher) withFullDisk(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		runs, _ := filepath.Glob(filepath.Join(p.folder(), "outbox", "*"))
		if run := runs[len(runs)-1]; os.Remove(run) == nil {
			_ = os.WriteFile(run, nil, 0o600) // which is removed as an empty run is
		}
		handler(w, r)
	}
}

func (w *world) calm() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.allowance = 1000
	for _, f := range w.feeds {
		f.down = false
	}
}

// checkLosses requires a new last_gap_at of each feed that has skipped a post since the last check.
func (w *world) checkLosses(checked []int, gapSeen []wire.Time) {
	list, _, err := site.ReadUnverifiedAs(w.site.Site, wire.SourcesPath, wire.ParseSources)
	sitetest.Check(w.T, err)
	archived := map[string][]int{}
	head, err := site.ReadHeadUnverified(w.Site)
	sitetest.Check(w.T, err)
	route := site.Route{Store: w.Site, Head: head, Last: head.LastPage}
	sitetest.Check(w.T, site.WalkUnverified(route, site.NoWork, func(page *site.Page, _ struct{}) error {
		for _, r := range page.Records {
			n, _ := strconv.Atoi(r.Title)
			archived[r.Source] = append(archived[r.Source], n)
		}
		return nil
	}))
	for i := range w.feeds {
		posts := archived[fmt.Sprint("s", i)]
		newest, lost := slices.Max(posts), false
		for n := checked[i] + 1; n < newest; n++ {
			lost = lost || !slices.Contains(posts, n)
		}
		gap := list.Sources[i].LastGapAt
		if lost && gap.Sub(gapSeen[i]) <= 0 || gap.Ahead(w.now) {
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
