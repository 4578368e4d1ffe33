// Package fetch polls a registry's sources, politely, and prints their items.
//
// Every run prints every source's current items, from the cache if the source
// is unchanged, not due or failing. So nothing that the cache remembers can
// hide an item from a later run. A run for a site also prints each earlier poll
// that the site has yet to publish. Those are all that deleting the cache can
// lose, and the loss is then closed by paging or reported as a gap.
package fetch

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/fetch/internal/opml"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/release"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// DefaultJobs is enough requests at once to keep two cores busy at 200 ms of latency.
const DefaultJobs = 256

// Options are the choices for one run. All may be zero.
type Options struct {
	// Site is the publication that the items are for. It must be packed with the report.
	Site site.Dir
	// Only names the sources to poll; none means all.
	Only  []string
	Shard Shard
	Jobs  int
	// Force asks for every document in full, and skips every wait except Retry-After.
	Force bool
	// Report gets a line for each source.
	Report io.Writer
	Cache  string
	Log    *diag.Log

	// Tests shorten the limits, and stand in for the clock and the network.
	timeout, jqTime time.Duration
	clock           client.Clock
	adjust          func(*http.Transport, *net.Dialer)
}

// run is what the polls of one run share.
type run struct {
	Options
	publication *publication // nil without a Site
	cache       *cache.Dir
	client      *client.Client
	buffers     buffers
	cores       chan struct{}
	large       sync.Mutex // held while a document over smallFeed is in memory
}

// compute runs work that needs a core and memory, a few at a time.
func (r *run) compute(ctx context.Context, work func()) {
	r.cores <- struct{}{}
	defer func() { <-r.cores }()
	if ctx.Err() == nil {
		work()
	}
}

// Run writes the items of a registry's sources to out, in registry order.
func Run(reg *registry.Registry, o Options, out io.Writer) error {
	sources, err := o.choose(reg)
	if err != nil {
		return err
	}
	r := &run{Options: o, cores: make(chan struct{}, runtime.GOMAXPROCS(0)+1)}
	r.jqTime = cmp.Or(o.jqTime, 2*time.Second)
	r.clock = cmp.Or[client.Clock](o.clock, systemClock{})
	if o.Site != "" {
		r.publication, err = openPublication(o.Site)
		if err := cmp.Or(err, o.Site.Exclude("cache", o.Cache)); err != nil {
			return err
		}
	}
	r.cache = cache.Open(o.Cache, o.Log)
	r.client = client.New(client.Options{
		UserAgent: release.UserAgent("rsas-fetch", reg.Contact), Jobs: cmp.Or(o.Jobs, DefaultJobs),
		Timeout: cmp.Or(o.timeout, 30*time.Second), Force: o.Force, Cache: r.cache, Clock: r.clock, Adjust: o.adjust,
	})
	defer r.client.Close()
	r.buffers.overflow = spool.New(0)
	defer r.buffers.overflow.Close()

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	polls := r.start(ctx, sources)
	if err := r.print(polls, out); err != nil {
		if r.publication != nil { // the backlog keeps what the next stage did not take
			for _, p := range polls {
				<-p.done
			}
		}
		return err
	}
	if o.Report != nil {
		if err := writeReport(o.Report, polls, len(reg.Sources)); err != nil {
			return err
		}
	}
	return r.summarize(polls)
}

// start begins the polls of each host, with the source that has waited longest.
func (r *run) start(ctx context.Context, sources []*registry.Source) []*poll {
	polls := make([]*poll, len(sources))
	queues := map[string][]*poll{}
	for i, s := range sources {
		listed := wire.Source{ID: s.ID, Name: s.Name, FeedURL: s.FeedURL, Tags: s.Tags, Status: wire.Disabled}
		polls[i] = &poll{run: r, source: s, report: item.Report{Type: "source", Source: listed}, done: make(chan struct{})}
		queues[s.Host()] = append(queues[s.Host()], polls[i])
	}
	var finished atomic.Int64
	go func() {
		for _, first := range polls { // in this order, so that the output can flow
			queue := queues[first.source.Host()]
			delete(queues, first.source.Host())
			if queue == nil {
				continue
			}
			r.compute(ctx, func() { r.sortQueue(queue) })
			go func() {
				for _, p := range queue {
					admitted := make(chan struct{})
					go func() {
						p.do(ctx, sync.OnceFunc(func() { close(admitted) }))
						r.Log.Progress("polled source", finished.Add(1), int64(len(polls)))
						close(p.done)
					}()
					<-admitted
				}
			}()
		}
	}()
	return polls
}

// sortQueue loads the state of one host's sources, and puts them in the order to ask.
func (r *run) sortQueue(queue []*poll) {
	now := r.clock.Now()
	for _, p := range queue {
		if !p.source.Disabled {
			p.key = cacheKey(p.source)
			p.state = cache.Load[state](r.cache, p.key+".state")
		}
		if p.state.QueuedAt.After(now) {
			p.state.QueuedAt = time.Time{}
		}
	}
	slices.SortStableFunc(queue, func(a, b *poll) int { return a.state.QueuedAt.Compare(b.state.QueuedAt) })
}

// print writes each source's warnings and items as it ends. No item is written unless some source is alive.
func (r *run) print(polls []*poll, out io.Writer) error {
	w := bufio.NewWriterSize(out, 256<<10)
	printed, alive := 0, false
	for i, p := range polls {
		<-p.done
		for _, warning := range p.warnings {
			r.Log.Warnf("%s: %s", p.source.ID, warning)
		}
		alive = alive || p.report.Status == wire.OK
		for alive && printed <= i {
			if err := polls[printed].print(w); err != nil {
				return err
			}
			printed++
		}
	}
	return w.Flush()
}

// FromOPML writes a registry entry for each feed in an OPML file.
func FromOPML(path string, out io.Writer, log *diag.Log) error { return opml.Convert(path, out, log) }
