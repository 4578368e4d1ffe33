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
	// Ring must have signed the pages that are read, unless Unverified is set, for a stage that has no key.
	Ring       *wire.Keyring
	Unverified bool
	Log        *diag.Log
}

// Index finds items by their keys and handles. It is safe for concurrent lookups.
type Index struct {
	// Last is the archive's last page.
	Last *site.Page
	// Recent is the archive's last records, as a head would hold them.
	Recent wire.Span

	opts     Options
	dir      string // of the cached segments, or "" if new ones last only for this run
	segments []*segment
	memory   table // what is in no segment
	pages    [128]openPage
	damaged  atomic.Bool // a segment or a page did not hold what it should
}

// Use opens the index and calls f. If the cache turns out to be damaged, Use
// rebuilds it and calls f again, so f must bear being repeated.
func Use(opts Options, f func(*Index) error) error {
	for _, warm := range []bool{true, false} {
		x := &Index{opts: opts, dir: SiteCache(opts.Cache, opts.Site)}
		err := x.open(warm)
		if err == nil {
			err = f(x)
		}
		x.close()
		if !x.damaged.Load() {
			return err
		}
	}
	return opts.Site.Damaged(errors.New("its pages changed while they were being read"))
}

func (x *Index) close() {
	closeAll(x.segments...)
	for i := range x.pages {
		_ = x.pages[i].file.Close()
	}
}

// find returns the values of a key, latest first: all that it keeps, or at least the given number of them.
func (x *Index) find(key uint64, enough int) []uint64 {
	values := x.memory.find(key, nil)
	for i := len(x.segments) - 1; i >= 0 && len(values) < enough; i-- {
		values = x.segments[i].find(key, values)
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
