package mint

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/wire"
)

// minted is a record that this run has decided on, and its place in the output.
type minted struct {
	*wire.Record
	order int64
}

func compareMinted(a, b minted) int {
	return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Rev, b.Rev))
}

// archive is the part of the index that decisions are made from.
type archive interface {
	Owners(identity.Key) []identity.Handle
	Item(identity.Handle) *identity.Known
	Revision(h identity.Handle, after int) wire.Record
}

// ledger is one source's [identity.History]: the archive, and on top of it the records that this run has decided on.
// It shows each item as it was at the time of the poll in hand, so that a poll is matched the same way on a replay.
type ledger struct {
	archive archive
	// clock is the present, and now is when the poll in hand was observed.
	clock time.Time
	now   wire.Time

	records []minted
	indexed int // how many of the records are in owners
	owners  map[identity.Key][]identity.Handle
	items   map[identity.Handle]*entry
}

// entry is an item that has been read or given a record.
type entry struct {
	latest  *identity.Known
	earlier []wire.Record // latest first, as far as they have been needed
	stored  int           // how many of its records have been read from the archive
	order   int64         // of its last record in this run
}

func newLedger(archive archive, clock time.Time, size int) *ledger {
	owners, items := map[identity.Key][]identity.Handle{}, make(map[identity.Handle]*entry, size)
	return &ledger{archive: archive, clock: clock, owners: owners, items: items}
}

func (l *ledger) Owners(key identity.Key) []identity.Handle {
	if owners, ok := l.owners[key]; ok {
		return owners
	}
	return l.archive.Owners(key)
}

// latest returns an item as it is now, or nil. If it was observed in the future, the clock was
// wrong, and the time is forgotten: it would hold back corrections until it came true.
func (l *ledger) latest(h identity.Handle) *identity.Known {
	if e := l.items[h]; e != nil {
		return e.latest
	}
	known := l.archive.Item(h)
	if known == nil {
		return nil
	}
	if known.ObservedAt.Ahead(l.clock) {
		known.ObservedAt = wire.Time{}
	}
	l.items[h] = &entry{latest: known, stored: int(known.Latest().Rev-known.Rev) + 1, order: math.MinInt64}
	return known
}

// before returns the nth of an item's earlier revisions, or nil.
func (l *ledger) before(h identity.Handle, n int) *wire.Record {
	e := l.items[h]
	if int64(n) >= e.latest.Rev-1 {
		return nil
	}
	for len(e.earlier) <= n {
		r := l.archive.Revision(h, e.stored)
		if r.ID == "" {
			return nil
		}
		e.earlier = append(e.earlier, r)
		e.stored++
	}
	return &e.earlier[n]
}

func (l *ledger) Item(h identity.Handle) *identity.Known {
	known := l.latest(h)
	if known == nil || known.ObservedAt.Sub(l.now) <= 0 {
		return known
	}
	for n := 0; l.before(h, n) != nil; n++ {
		if r := l.before(h, n); r.ObservedAt.Sub(l.now) <= 0 {
			return &identity.Known{Record: *r, Withdrawal: known.Withdrawal}
		}
	}
	return known
}

func (l *ledger) Previous(h identity.Handle) wire.Record {
	if r := l.before(h, int(l.latest(h).Rev-l.Item(h).Rev)); r != nil {
		return *r
	}
	return wire.Record{}
}

// add takes a record for the output, where it goes by the earlier of its two times, but after its earlier revisions.
func (l *ledger) add(r *wire.Record) {
	order := r.ObservedAt.Std().Unix()
	if !r.PublishedAt.IsZero() {
		order = min(order, r.PublishedAt.Std().Unix())
	}
	h := identity.HandleOf(r.ID)
	e := l.items[h]
	if e == nil {
		e = &entry{order: order}
		l.items[h] = e
	} else {
		e.earlier = slices.Insert(e.earlier, 0, e.latest.Record)
	}
	e.latest, e.order = &identity.Known{Record: *r}, max(order, e.order)
	l.records = append(l.records, minted{r, e.order})
}

// index lets later matching find the records that were added, as it would find them in the archive.
func (l *ledger) index() {
	added := l.records[l.indexed:]
	slices.SortFunc(added, compareMinted)
	for _, r := range added {
		h := identity.HandleOf(r.ID)
		for _, key := range identity.Keys(r.Record) {
			if key == 0 {
				continue
			}
			owners := []identity.Handle{h}
			for _, earlier := range l.Owners(key) {
				if earlier != h && len(owners) < identity.MaxOwners {
					owners = append(owners, earlier)
				}
			}
			l.owners[key] = owners
		}
	}
	l.indexed = len(l.records)
}
