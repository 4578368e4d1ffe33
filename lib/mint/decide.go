package mint

import (
	"maps"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/wire"
)

// decide gives each of one source's items its verdict, and returns the records that they make, in order. Items with one
// observed_at are one poll. Polls are taken oldest first, and make just what they would if published one by one.
func decide(archive identity.History, clock time.Time, all []*arrival) []*wire.Record {
	polls := map[int64][]*arrival{}
	l := newLedger(archive, clock)
	for _, a := range all {
		if blank(&a.Record) {
			a.verdict = verdict{decision: Skipped, note: "no guid, link or visible text"}
			continue
		}
		observed := a.ObservedAt.Std().Unix()
		polls[observed] = append(polls[observed], a)
	}
	for _, observed := range slices.Sorted(maps.Keys(polls)) {
		l.poll(polls[observed])
	}
	return l.records
}

// poll settles one poll, in which lines that are identical are one item.
func (l *ledger) poll(lines []*arrival) {
	first := make(map[identity.Key]*arrival, len(lines))
	items := make([]*arrival, 0, len(lines))
	for _, a := range lines {
		if first[a.key] == nil {
			first[a.key], items = a, append(items, a)
		}
	}
	l.match(items)
	for _, a := range lines {
		if first[a.key] != a {
			a.verdict = verdict{decision: Seen, as: first[a.key].as, note: "identical to an earlier item in the input"}
		}
	}
}

// match gives items their verdicts. Their own records can make a match doubtful that was not, and running again would
// then mint that item. So it matches again until nothing changes, and the second run has nothing left to do.
func (l *ledger) match(items []*arrival) {
	const maxPasses = 8
	drafts := make([]*wire.Record, len(items))
	for i, a := range items {
		drafts[i] = &a.Record
	}
	for range maxPasses {
		l.index()
		matches := identity.Poll(l, drafts)
		replay, doubtful := l.published(drafts, matches), false
		for i, m := range matches {
			switch a := items[i]; {
			case a.decision == New, a.decision == Revised && m.Known != nil && m.Known.ID == a.as.ID:
				// It has its record from an earlier pass.
			case replay && l.makesRecord(m, drafts[i]):
				a.verdict = verdict{Seen, nil, m, "the poll is older than the archive, and adds nothing to it"}
			default:
				a.verdict = l.settle(a, m)
			}
			doubtful = doubtful || items[i].decision != New && !m.Exact
		}
		made := l.records[l.indexed:]
		slices.SortFunc(made, func(a, b *wire.Record) int { return compareLines(lineOf(a), lineOf(b)) })
		if !doubtful || len(made) == 0 {
			break
		}
	}
}

// settle adds the record that one match calls for, if any.
func (l *ledger) settle(a *arrival, m identity.Match) verdict {
	switch {
	case m.Lookalike:
		return verdict{Skipped, nil, m, "it is one of many archived items that cannot be told apart"}
	case m.Known == nil:
		for attempt := 0; a.ID == "" || l.Item(identity.HandleOf(a.ID)) != nil; attempt++ {
			a.ID, a.Rev = newID(&a.Record, attempt), 1
		}
		l.add(&a.Record)
		return verdict{New, &a.Record, m, ""}
	}
	decision, note := l.judge(m.Known, &a.Record)
	if decision == Revised {
		l.add(revise(m.Known.Latest(), a.Record))
	}
	return verdict{decision, l.Item(identity.HandleOf(m.Known.ID)).Latest(), m, note}
}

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
