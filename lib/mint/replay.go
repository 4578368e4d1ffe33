package mint

import (
	"slices"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/wire"
)

// published reports an old poll that is being given again. It cannot be matched as it was at the time, for items have
// moved on since. But each of its items left a trace in the archive, whereas a poll that only waited, and has something
// to add, has an item that left none.
func (l *ledger) published(drafts []*wire.Record, matches []identity.Match) bool {
	overtaken := slices.ContainsFunc(l.Owners(identity.Keys(drafts[0])[identity.BySource]), func(h identity.Handle) bool {
		known := l.Item(h)
		return known != nil && known.ObservedAt.Sub(drafts[0].ObservedAt) > 0
	})
	for i := 0; overtaken && i < len(drafts); i++ {
		if r := drafts[i]; l.makesRecord(matches[i], r) && !l.traced(r) {
			return false
		}
	}
	return overtaken
}

func (l *ledger) makesRecord(m identity.Match, r *wire.Record) bool {
	return !m.Lookalike && (m.Known == nil || l.revises(m.Known, r))
}

// traced reports whether an archived item may be from the time of a draft, and would not be revised by it.
func (l *ledger) traced(r *wire.Record) bool {
	all := identity.Keys(r)
	keys := all[identity.ByAll:]
	if all[identity.ByLink] != 0 { // a new link always makes a record, so no other key can lead further
		keys = []identity.Key{all[identity.ByAll], all[identity.ByContent], all[identity.ByLink]}
	}
	for _, key := range keys {
		owners := l.Owners(key)
		crowded := key == all[identity.ByContent] && len(owners) == identity.MaxOwners // and has lost earlier ones
		for _, h := range owners {
			known := l.Item(h)
			if known == nil || known.Rev == 1 && known.ObservedAt.Sub(r.ObservedAt) > 0 && !crowded {
				continue
			}
			if !l.revises(known, r) {
				return true
			}
		}
	}
	return false
}
