package mint

import (
	"cmp"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	// After calmAfter revisions an item gets at most one each calmPeriod.
	calmAfter  = 10
	calmPeriod = 24 * time.Hour
)

// decide gives each of one source's items its verdict, and returns the records that they make. Items with one
// observed_at are one poll. Polls are taken oldest first, each as if those before it had been published.
func decide(archive archive, clock time.Time, all []*arrival) []minted {
	items := make([]*arrival, 0, len(all))
	for _, a := range all {
		if blank(&a.Record) {
			a.verdict = verdict{decision: Skipped, note: "no guid, link or visible text"}
		} else {
			items = append(items, a)
		}
	}
	slices.SortStableFunc(items, func(a, b *arrival) int { return a.ObservedAt.Std().Compare(b.ObservedAt.Std()) })

	l := newLedger(archive, clock, len(items))
	for len(items) > 0 {
		l.now = items[0].ObservedAt
		n := 1
		for n < len(items) && items[n].ObservedAt.Sub(items[0].ObservedAt) == 0 {
			n++
		}
		l.poll(items[:n])
		items = items[n:]
	}
	return l.records
}

// latestOnly keeps one record for each id, numbered as the archive's next, and none if the item ends as it began.
func latestOnly(archive archive, records []minted) []minted {
	firstRev, latest := map[string]int64{}, map[string]*wire.Record{}
	slices.SortFunc(records, func(a, b minted) int { return cmp.Compare(a.Rev, b.Rev) })
	for _, r := range records {
		firstRev[r.ID] = cmp.Or(firstRev[r.ID], r.Rev)
		latest[r.ID] = r.Record
	}
	return slices.DeleteFunc(records, func(r minted) bool {
		r.Rev = firstRev[r.ID]
		if latest[r.ID] != r.Record {
			return true
		}
		return r.Rev > 1 && archive.Item(identity.HandleOf(r.ID)).SameContent(r.Record)
	})
}

// poll settles one poll. Its own records can make a match doubtful that was not, and running again would then mint
// that item. So it matches again until nothing changes, and the second run has nothing left to do.
func (l *ledger) poll(items []*arrival) {
	const maxPasses = 4
	drafts := make([]*wire.Record, len(items))
	for i, a := range items {
		drafts[i] = &a.Record
	}
	for range maxPasses {
		l.index()
		doubtful := false
		for i, m := range identity.Poll(l, drafts) {
			a := items[i]
			switch {
			case m.Same != i:
				a.verdict = verdict{Seen, items[m.Same].as, m, "identical to an earlier item in the input"}
			case a.decision == New, a.decision == Revised && m.Known != nil && m.Known.ID == a.as.ID:
				// It has its record from an earlier pass.
			default:
				a.verdict = l.settle(a, m)
			}
			doubtful = doubtful || a.decision != New && !m.Exact
		}
		if !doubtful || l.indexed == len(l.records) {
			break
		}
	}
}

// settle applies the rules for revisions to one match, and adds the record that results, if any.
func (l *ledger) settle(a *arrival, m identity.Match) verdict {
	if m.Known != nil {
		m.Known = l.latest(identity.HandleOf(m.Known.ID))
	}
	known := m.Known
	switch {
	case m.Lookalike:
		return verdict{Skipped, nil, m, "it is one of many archived items that cannot be told apart"}
	case known == nil:
		for attempt := 0; a.ID == "" || l.latest(identity.HandleOf(a.ID)) != nil; attempt++ {
			a.ID, a.Rev = newID(&a.Record, attempt), 1
		}
		l.add(&a.Record)
		return verdict{New, &a.Record, m, ""}
	case known.Withdrawal != nil:
		return verdict{Skipped, known.Withdrawal, m, "it was withdrawn"}
	case known.SameContent(&a.Record):
		return verdict{Seen, &known.Record, m, ""}
	}

	next, age := revise(&known.Record, a.Record), a.ObservedAt.Sub(known.ObservedAt)
	switch {
	case next == nil:
		return verdict{Seen, &known.Record, m, "what differs would tell a consumer nothing"}
	case age < 0:
		return verdict{Skipped, &known.Record, m, "it differs, but was observed before the latest revision"}
	case known.Rev >= calmAfter && age < calmPeriod:
		return verdict{Skipped, &known.Record, m, "it differs, but after ten revisions an item gets at most one a day"}
	}
	l.add(next)
	return verdict{Revised, next, m, ""}
}
