package mint

import (
	"cmp"
	"slices"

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

// ledger is one source's history: the archive, and on top of it the records that this run has decided on.
type ledger struct {
	archive identity.History
	clock   clock
	newest  wire.Time // the source's last observation in the input

	records []minted
	indexed int // how many of the records are in owners
	owners  map[identity.Key][]identity.Handle
	items   map[identity.Handle]*identity.Known // those that were read, too
	last    map[identity.Handle]step
}

// step is the last record that this run gave an item: its order, and what the item was before, if anything.
type step struct {
	order  int64
	before *identity.Known
}

func newLedger(archive identity.History, c clock, size int) *ledger {
	return &ledger{
		archive: archive, clock: c, owners: map[identity.Key][]identity.Handle{},
		items: make(map[identity.Handle]*identity.Known, size), last: map[identity.Handle]step{},
	}
}

func (l *ledger) Owners(key identity.Key) []identity.Handle {
	if owners, ok := l.owners[key]; ok {
		return owners
	}
	return l.archive.Owners(key)
}

// Item forgets when a revision was observed, if that time was wrong.
func (l *ledger) Item(h identity.Handle) *identity.Known {
	known := l.items[h]
	if known == nil {
		known = l.archive.Item(h)
		if known == nil {
			return nil
		}
		if l.clock.wasAhead(known.ObservedAt) {
			known.ObservedAt = wire.Time{}
		}
		l.items[h] = known
	}
	return known
}

func (l *ledger) Previous(h identity.Handle) wire.Record {
	last, ok := l.last[h]
	switch {
	case !ok:
		return l.archive.Previous(h)
	case last.before == nil:
		return wire.Record{}
	}
	return last.before.Record
}

// add takes a record for the output, where it goes by the earlier of its two times, but after its earlier revisions.
func (l *ledger) add(r *wire.Record) {
	order := r.ObservedAt.Std().Unix()
	if !r.PublishedAt.IsZero() {
		order = min(order, r.PublishedAt.Std().Unix())
	}
	h := identity.HandleOf(r.ID)
	if last, ok := l.last[h]; ok {
		order = max(order, last.order)
	}
	l.last[h] = step{order, l.items[h]}
	l.records = append(l.records, minted{r, order})
	l.items[h] = &identity.Known{Record: *r}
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
