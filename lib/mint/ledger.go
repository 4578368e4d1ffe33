package mint

import (
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/tidy"
	"github.com/rsas-feed/rsas/lib/wire"
)

// ledger is one source's [identity.History]: the archive, and on top of it the records that this run has decided on.
type ledger struct {
	archive identity.History
	clock   time.Time

	items   map[identity.Handle]*identity.Known // those that have been read or given a record
	added   map[identity.Handle][]*wire.Record  // this run's records, oldest first
	owners  map[identity.Key][]identity.Handle
	records []*wire.Record // all of this run's, in the order in which they are to be published
	indexed int            // how many of them are in owners
}

func newLedger(archive identity.History, clock time.Time) *ledger {
	return &ledger{
		archive: archive,
		clock:   clock,
		items:   map[identity.Handle]*identity.Known{},
		added:   map[identity.Handle][]*wire.Record{},
		owners:  map[identity.Key][]identity.Handle{},
	}
}

func (l *ledger) Owners(key identity.Key) []identity.Handle {
	if owners, ok := l.owners[key]; ok {
		return owners
	}
	return l.archive.Owners(key)
}

// Item forgets a time that is in the future. The clock was wrong, and it would hold back corrections until then.
func (l *ledger) Item(h identity.Handle) *identity.Known {
	known := l.items[h]
	if known != nil {
		return known
	}
	if known = l.archive.Item(h); known == nil {
		return nil
	}
	tidy.Link(&known.Record)
	for _, r := range []*wire.Record{&known.Record, known.Latest()} {
		if r.ObservedAt.Ahead(l.clock) {
			r.ObservedAt = wire.Time{}
		}
	}
	l.items[h] = known
	return known
}

func (l *ledger) Revision(h identity.Handle, back int) *wire.Record {
	added := l.added[h]
	if back < len(added) {
		return added[len(added)-1-back]
	}
	return l.archive.Revision(h, back-len(added))
}

func (l *ledger) add(r *wire.Record) {
	h := identity.HandleOf(r.ID)
	l.items[h] = &identity.Known{Record: *r}
	l.added[h] = append(l.added[h], r)
	l.records = append(l.records, r)
}

// index lets later matching find the records that were added, as it would find them in the archive.
func (l *ledger) index() {
	for _, r := range l.records[l.indexed:] {
		h := identity.HandleOf(r.ID)
		for _, key := range identity.Keys(r) {
			if key != 0 {
				others := slices.DeleteFunc(slices.Clone(l.Owners(key)), func(o identity.Handle) bool { return o == h })
				l.owners[key] = slices.Insert(others[:min(len(others), identity.MaxOwners-1)], 0, h)
			}
		}
	}
	l.indexed = len(l.records)
}
