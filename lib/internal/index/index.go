// Package index looks up items in a site's archive without reading all of it.
//
// Frozen pages are indexed once, into immutable files in the cache; the last
// page is read on every run. The files are tied to the archive's count and
// chain and checksummed block by block, and take no lock. So a cache that is
// missing, stale, damaged, shared or read-only costs time and nothing else.
//
// The index covers pages that an interrupted rsas-pack wrote beyond the head,
// because the next run will publish them.
package index

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Options say what to index.
type Options struct {
	Site site.Dir
	Head *site.Head
	// Cache is the cache directory, or "" for none.
	Cache string
	// Ring must have signed the pages that are read.
	Ring *wire.Keyring
	Log  *diag.Log

	unverified bool
}

// Index finds items by their keys and handles. It is safe for concurrent lookups.
type Index struct {
	// Last is the archive's last page.
	Last *site.Page
	// Recent is the archive's last records, as a head would hold them.
	Recent wire.Span

	opts     Options
	dir      string // of the cached segments, or ""
	scratch  string // of segments that last only for this run, or ""
	segments []*segment
	memory   table // what is in no segment
	pages    pageFiles
	damaged  atomic.Bool
}

// Use opens the index and calls f. If the cache turns out to be damaged, Use
// rebuilds it and calls f again, so f must have no effect but its results.
func Use[T any](opts Options, f func(*Index) (T, error)) (T, error) {
	for _, warm := range []bool{true, false} {
		x := &Index{opts: opts, dir: SiteCache(opts.Cache, opts.Site)}
		var result T
		cached, err := x.open(warm)
		if err == nil {
			result, err = f(x)
		} else if cached {
			x.damaged.Store(true) // judge the site only on a reading of all of it
		}
		x.close()
		if !x.damaged.Load() {
			return result, err
		}
	}
	var none T
	return none, opts.Site.Damaged(errors.New("its pages changed while they were being read"))
}

// UseUnverified is [Use] without a check of any signature, for a stage that has no key.
func UseUnverified[T any](opts Options, f func(*Index) (T, error)) (T, error) {
	opts.unverified = true
	return Use(opts, f)
}

func (x *Index) close() {
	for _, s := range x.segments {
		_ = s.file.Close()
	}
	x.pages.close()
	if x.scratch != "" {
		_ = os.RemoveAll(x.scratch)
	}
}

// find returns the values of a key, latest first: all that it keeps, or at least the given number of them.
func (x *Index) find(key uint64, enough int) []uint64 {
	values := x.memory.find(key, nil)
	for i := len(x.segments) - 1; i >= 0 && len(values) < enough; i-- {
		var err error
		values, err = x.segments[i].find(key, values)
		if err != nil {
			x.damaged.Store(true)
		}
	}
	return values
}

// Owners returns the last items that had a key, latest first.
func (x *Index) Owners(key identity.Key) []identity.Handle {
	var owners []identity.Handle
	for _, value := range x.find(uint64(key), identity.MaxOwners) {
		owners = append(owners, identity.Handle(value))
	}
	return owners
}

// Current reports whether an exact key is that of an item's latest revision. It reads no record.
func (x *Index) Current(key identity.Key) bool {
	owners := x.find(uint64(key), 1)
	return len(owners) > 0 && slices.Index(x.find(stateKey(identity.Handle(owners[0])), 1), uint64(key)) == 0
}

// Item returns nil if there is no such item.
func (x *Index) Item(h identity.Handle) *identity.Known {
	r := x.Revision(h, 0)
	if r == nil {
		return nil
	}
	known := &identity.Known{Record: *r}
	if amended := x.record(h, amendedKey(h), 0); amended != nil && amended.Rev > r.Rev {
		known.Amended = amended
	}
	return known
}

// Revision returns one of the last revisions that an item's feed made, from 0 for the last, or nil.
func (x *Index) Revision(h identity.Handle, back int) *wire.Record {
	return x.record(h, uint64(h), back)
}

func (x *Index) record(h identity.Handle, key uint64, back int) *wire.Record {
	locations := x.find(key, back+1)
	if len(locations) <= back {
		return nil
	}
	r, err := x.read(location(locations[back]))
	if err != nil || identity.HandleOf(r.ID) != h {
		x.damaged.Store(true)
		return nil
	}
	return &r
}

func (x *Index) read(at location) (wire.Record, error) {
	var data []byte
	if at.page() == x.Last.Number && at.offset()+at.size() <= int64(len(x.Last.Raw)) {
		data = x.Last.Raw[at.offset():][:at.size()]
	} else {
		data = make([]byte, at.size())
		if err := x.pages.readAt(x.opts.Site, at.page(), data, at.offset()); err != nil {
			return wire.Record{}, fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	o, err := wire.SplitObject(data)
	if err != nil {
		return wire.Record{}, err
	}
	return wire.ParseRecord(o)
}
