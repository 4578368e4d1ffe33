// Package fetch polls a registry's sources, politely, and passes their items on.
//
// [Run] prints every source's current items, from the cache if the source is
// unchanged, not due or failing. It never affects a publication.
//
// [ToOutbox] puts each poll that changed in a publication's outbox, before the
// source's state moves on, and never takes one out. If that state is lost, a gap
// is still found, by what the archive holds.
package fetch

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/fetch/internal/opml"
	"github.com/rsas-feed/rsas/lib/fetch/internal/outbox"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/folder"
	"github.com/rsas-feed/rsas/lib/internal/ordered"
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
	// Site is the publication that the items are for.
	Site site.Dir
	// Only names the sources to poll; none means all.
	Only  []string
	Shard Shard
	Jobs  int
	// Force asks for every document in full, and skips every wait that a host did not ask for.
	Force bool
	// Quiet leaves out every warning but those that need the curator, and gives each of those once.
	Quiet bool
	// Report gets a line for each source.
	Report io.Writer
	// Cache is for what may be deleted at any time, and State for the publications' folders.
	Cache, State string
	Log          *diag.Log
}

// run is what the polls of one run share.
type run struct {
	Options
	publication *publication // nil without a Site
	folder      string       // the publication's
	box         *outbox.Box  // nil if items are printed
	states      *cache.Dir   // in the folder for an outbox, and otherwise in the cache
	client      *client.Client
	network     client.Network
	buffers     buffers
	cores       chan struct{}
	large       sync.Mutex // held while a document over smallFeed is in memory
}

// Run writes the current items of a registry's sources to out, in registry order.
func Run(reg *registry.Registry, o Options, out io.Writer) error {
	return (&run{Options: o}).toStream(reg, out)
}

// ToOutbox puts the polls that changed, and the report, in the outbox of o.Site.
// It returns the directory of each run that now waits there, oldest first, even with an error.
func ToOutbox(reg *registry.Registry, o Options) (waiting []string, err error) {
	return (&run{Options: o}).toOutbox(reg)
}

// FromOPML writes a registry entry for each feed in an OPML file.
func FromOPML(path string, out io.Writer, log *diag.Log) error { return opml.Convert(path, out, log) }

func (r *run) toStream(reg *registry.Registry, out io.Writer) error {
	if r.Site != "" {
		if err := cmp.Or(r.Site.Check(), r.Site.Exclude("cache", r.Cache)); err != nil {
			return err
		}
		r.publication = readPublication(r.Site)
		r.folder, _ = folder.Find(r.State, r.Site) // which such a run only reads
	}
	r.states = cache.Open(r.Cache, "fetch", r.Log)
	return r.pollAll(reg, out)
}

func (r *run) toOutbox(reg *registry.Registry) (waiting []string, err error) {
	if r.State == "" {
		return nil, diag.Hint(errors.New("there is no directory to keep the outbox in"), "set RSAS_CACHE or HOME")
	}
	r.folder, err = folder.Find(r.State, r.Site)
	if err := cmp.Or(err, r.Site.Exclude("cache", r.Cache), r.Site.Exclude("outbox", r.State)); err != nil {
		return nil, err
	}
	dir := filepath.Join(r.folder, "outbox")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, cannotKeep(err)
	}
	unlock, err := durable.Lock(dir, func() error {
		r.Log.Notef("waiting for another run to finish")
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer unlock()

	r.states = cache.Open(r.folder, "sources", r.Log)
	r.box, r.publication = outbox.Open(dir), readPublication(r.Site)
	r.publication.drained = len(r.box.Runs) == 0
	if now := time.Now(); !r.publication.drained && r.publication.believes(now) {
		err = cannotKeep(r.box.Redate(now))
	}
	if err == nil {
		err = r.pollAll(reg, io.Discard)
	}
	for _, run := range r.box.Runs {
		waiting = append(waiting, run.Path)
	}
	return waiting, err
}

// errCannotKeep is the cause of a failure to write a poll where it is to wait.
var errCannotKeep = errors.New("cannot keep polls")

func cannotKeep(err error) error {
	if err == nil {
		return nil
	}
	return diag.Hint(fmt.Errorf("%w: %w", errCannotKeep, err), "make room there; the polls that already wait are safe")
}

func (r *run) pollAll(reg *registry.Registry, out io.Writer) error {
	sources, err := r.choose(reg)
	if err != nil {
		return err
	}
	r.cores = make(chan struct{}, runtime.GOMAXPROCS(0)+1)
	r.client = client.New(client.Options{
		UserAgent: release.UserAgent("rsas-fetch", reg.Contact), Jobs: cmp.Or(r.Jobs, DefaultJobs),
		Spacing: spacingOf(reg), Force: r.Force, Cache: cache.Open(r.Cache, "hosts", r.Log),
	}, r.network)
	defer r.client.Close()
	r.buffers.overflow = spool.New(0)
	defer r.buffers.overflow.Close()

	const loadAhead = 64
	polls := slices.Collect(ordered.Map(slices.Values(sources), loadAhead, r.newPoll))
	// What the curator has let through is older than this run's polls, so it goes first.
	for _, p := range polls {
		if err := p.release(); err != nil {
			return err
		}
	}
	var into *outbox.Run
	if r.box != nil {
		if into, err = r.box.NewRun(wire.Ceil(time.Now())); err != nil {
			return cannotKeep(err)
		}
		defer r.box.DropEmptyRun()
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	r.start(ctx, polls, into)
	if err := r.print(polls, out); err != nil {
		return err
	}
	return r.conclude(polls, len(reg.Sources), into)
}

func spacingOf(reg *registry.Registry) map[string]time.Duration {
	spacing := map[string]time.Duration{}
	for _, s := range reg.Sources {
		if s.Spacing > 0 {
			spacing[s.Host()] = max(spacing[s.Host()], s.Spacing)
		}
	}
	return spacing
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
		alive = alive || p.alive()
		for alive && printed <= i {
			if err := polls[printed].print(w); err != nil {
				return err
			}
			printed++
		}
	}
	return w.Flush()
}
