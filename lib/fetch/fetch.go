// Package fetch polls a registry's sources, politely, and prints their items.
//
// Every run prints every source's current items, from the cache if the source
// is unchanged, not due or failing. So nothing that the cache remembers can
// hide an item from a later run, and the cache may be deleted at any time.
package fetch

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/opml"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/release"
	"github.com/rsas-feed/rsas/lib/wire"
)

// DefaultJobs is enough requests at once to keep two cores busy at 200 ms of latency.
const DefaultJobs = 256

// Options are the choices for one run.
type Options struct {
	// Only names the sources to poll; none means all.
	Only  []string
	Shard Shard
	Jobs  int
	// Force skips every wait except Retry-After.
	Force bool
	// Report is the file to write the report to, or "".
	Report string
	Cache  string
	Log    *diag.Log

	// Tests shorten the limits, and stand in for the clock and the network.
	timeout, jqTime time.Duration
	now             func() time.Time
	adjust          func(*http.Transport, *net.Dialer)
}

// Shard is one of several parts of a registry, split by host. The zero value is all of it.
type Shard struct{ I, N uint64 }

// ParseShard reads "I/N", where I counts from 1.
func ParseShard(text string) (s Shard, err error) {
	if _, err := fmt.Sscanf(text+"\n", "%d/%d\n", &s.I, &s.N); err != nil || s.I < 1 || s.I > s.N {
		return s, fmt.Errorf("%q is not I/N with I from 1 to N, such as 1/4", text)
	}
	return s, nil
}

func (s Shard) has(source *registry.Source) bool {
	if s.N == 0 {
		return true
	}
	sum := sha256.Sum256([]byte(source.Host()))
	return binary.BigEndian.Uint64(sum[:])%s.N == s.I-1
}

// run is what the polls of one run share.
type run struct {
	*Options
	cache  *cache
	client *client
	shelf  shelf
	cores  chan struct{}
	large  sync.Mutex // held while a document over smallFeed is in memory
}

// compute runs work that needs a core and memory, a few at a time.
func (r *run) compute(work func()) {
	r.cores <- struct{}{}
	defer func() { <-r.cores }()
	work()
}

// Run writes the items of a registry's sources to out, in registry order.
func Run(reg *registry.Registry, o Options, out io.Writer) error {
	sources, err := o.choose(reg)
	if err != nil {
		return err
	}
	var report *os.File
	if o.Report != "" {
		if report, err = os.Create(o.Report); err != nil {
			return diag.Usage.Errorf("--report: %w", err)
		}
		defer report.Close()
	}
	o.Jobs, o.timeout, o.jqTime = cmp.Or(o.Jobs, DefaultJobs), cmp.Or(o.timeout, 30*time.Second), cmp.Or(o.jqTime, 2*time.Second)
	if o.now == nil {
		o.now = time.Now
	}
	r := &run{Options: &o, cache: newCache(o.Cache, o.Log), cores: make(chan struct{}, runtime.GOMAXPROCS(0)+1)}
	r.client, r.shelf.overflow = newClient(&o, r.cache, release.UserAgent("rsas-fetch", reg.Contact)), spool.New(0)
	defer r.shelf.overflow.Close()

	polls, err := r.pollAll(sources, out)
	if err == nil && report != nil {
		err = errors.Join(writeReport(report, polls, len(reg.Sources)), report.Close())
	}
	if err != nil {
		return err
	}
	return r.summarize(polls)
}

func (o *Options) choose(reg *registry.Registry) ([]*registry.Source, error) {
	for _, id := range o.Only {
		if !slices.ContainsFunc(reg.Sources, func(s *registry.Source) bool { return s.ID == id }) {
			return nil, diag.Hint(diag.Usage.Errorf("the registry has no source with the id %q", id), "give --only the id of a [[source]]")
		}
	}
	return slices.DeleteFunc(slices.Clone(reg.Sources), func(s *registry.Source) bool {
		return !o.Shard.has(s) || len(o.Only) > 0 && !slices.Contains(o.Only, s.ID)
	}), nil
}

func (r *run) pollAll(sources []*registry.Source, out io.Writer) ([]*poll, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	polls, done := make([]*poll, len(sources)), make([]chan struct{}, len(sources))
	var finished atomic.Int64
	for i, s := range sources {
		polls[i], done[i] = &poll{run: r, source: s}, make(chan struct{})
	}
	go func() {
		for i, p := range polls {
			started := make(chan struct{})
			go func() {
				close(started)
				p.do(ctx)
				r.Log.Progress("polled source", finished.Add(1), int64(len(polls)))
				close(done[i])
			}()
			<-started // which keeps the queues close to printing order
		}
	}()

	w := bufio.NewWriterSize(out, 64<<10)
	printed, alive := 0, false
	for i, p := range polls {
		<-done[i]
		for _, warning := range p.warnings {
			r.Log.Warnf("%s: %s", p.source.ID, warning)
		}
		// Nothing is printed unless some source is alive.
		for alive = alive || p.report.Status == wire.OK; alive && printed <= i; printed++ {
			if err := r.shelf.print(w, &polls[printed].output); err != nil {
				return nil, err
			}
		}
	}
	return polls, w.Flush()
}

func writeReport(out io.Writer, polls []*poll, registrySize int) error {
	w := bufio.NewWriter(out)
	for _, p := range polls {
		if len(polls) < registrySize {
			p.report.PartOf = registrySize
		}
		line, err := json.Marshal(&p.report)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\n", line)
	}
	return w.Flush()
}

func (r *run) summarize(polls []*poll) error {
	items, waiting := 0, 0
	statuses := map[wire.Status]int{}
	for _, p := range polls {
		items += p.report.Items
		if statuses[p.report.Status]++; !p.report.Polled && p.report.Status == wire.OK {
			waiting++
		}
	}
	failing := statuses[wire.Failing] + statuses[wire.Gone]
	switch {
	case statuses[wire.OK] > 0, failing == 0 && r.Shard.N > 0: // a shard may have nothing to do
		r.Log.Notef("%s from %s: %d ok (%d not due), %d failing, %d disabled", diag.Count(items, "item"),
			diag.Count(len(polls), "source"), statuses[wire.OK], waiting, failing, statuses[wire.Disabled])
		return nil
	case failing == 0:
		return diag.Hint(errors.New("every source is disabled"), "remove disabled = true from one")
	}
	return diag.Hint(fmt.Errorf("no source's latest poll succeeded (%d failing), so no items were printed", failing),
		"see the warnings above and check the network; --force asks again at once")
}

// FromOPML writes a registry entry for each feed in an OPML file.
func FromOPML(path string, out io.Writer, log *diag.Log) error { return opml.Convert(path, out, log) }
