package mint

import (
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/wire"
)

// After calmAfter revisions an item gets at most one each calmPeriod.
const (
	calmAfter  = 10
	calmPeriod = 24 * time.Hour
)

// Decision is what became of an item.
type Decision string

// The decisions.
const (
	New     Decision = "new"
	Revised Decision = "revised"
	Seen    Decision = "seen"
	Skipped Decision = "skipped"
)

// Explanation is one line of --explain.
type Explanation struct {
	Line     int64    `json:"line"`
	Source   string   `json:"source"`
	ID       string   `json:"id,omitzero"`
	Rev      int64    `json:"rev,omitzero"`
	Decision Decision `json:"decision"`
	Reason   string   `json:"reason"`
	GUID     string   `json:"guid,omitzero"`
	Link     string   `json:"link,omitzero"`
	Title    string   `json:"title,omitzero"`
}

// ledger is one source's history: the archive, and on top of it the records
// that this run has decided on.
type ledger struct {
	archive identity.History
	owners  map[identity.Key]identity.Owner
	pending map[identity.Handle]*wire.Record
}

func (l *ledger) Owner(key identity.Key) (identity.Owner, bool) {
	if o, ok := l.owners[key]; ok {
		return o, true
	}
	return l.archive.Owner(key)
}

func (l *ledger) Item(h identity.Handle) *identity.Known {
	if r := l.pending[h]; r != nil {
		return &identity.Known{Record: *r}
	}
	return l.archive.Item(h)
}

// remember lets later matching in this run find r.
func (l *ledger) remember(r *wire.Record) {
	for _, key := range identity.Keys(r) {
		o := identity.Owner{Handle: identity.HandleOf(r.ID)}
		if before, ok := l.Owner(key); ok {
			o = before.Then(o)
		}
		l.owners[key] = o
	}
}

// decide settles one source's items. Those with one observed_at are one poll.
func decide(archive identity.History, items []*arrival) (records map[identity.Handle]*wire.Record, explained []Explanation) {
	l := &ledger{archive, map[identity.Key]identity.Owner{}, map[identity.Handle]*wire.Record{}}
	explained = make([]Explanation, 0, len(items))
	items = slices.DeleteFunc(items, func(a *arrival) bool {
		if blank(&a.Record) {
			explained = append(explained, explain(a, nil, Skipped, "no guid, link or visible text"))
		}
		return blank(&a.Record)
	})
	slices.SortStableFunc(items, func(a, b *arrival) int { return a.ObservedAt.Std().Compare(b.ObservedAt.Std()) })

	for len(items) > 0 {
		n := 1
		for n < len(items) && items[n].ObservedAt.Sub(items[0].ObservedAt) == 0 {
			n++
		}
		explained = append(explained, l.poll(items[:n], n < len(items))...)
		items = items[n:]
	}
	return l.pending, explained
}

// poll settles one poll. Its own records can make a match ambiguous that was
// not, and running again would then mint that item. So it matches again until
// nothing changes, and the second run has nothing left to do.
func (l *ledger) poll(items []*arrival, more bool) []Explanation {
	const maxPasses = 4
	drafts := make([]*wire.Record, len(items))
	for i, a := range items {
		drafts[i] = &a.Record
	}
	explained := make([]Explanation, len(items))
	for range maxPasses {
		var made []*wire.Record
		inexact := false
		for i, m := range identity.Poll(l, drafts) {
			switch {
			case m.Same != i:
				explained[i] = explained[m.Same]
				explained[i].Line, explained[i].Decision, explained[i].Reason = items[i].line, Seen, "identical to an earlier item in the input"
			case drafts[i].ID != "": // made in an earlier pass
			default:
				if explained[i] = l.settle(items[i], m); drafts[i].ID != "" {
					made = append(made, drafts[i])
				} else if !m.Exact {
					inexact = true
				}
			}
		}
		if inexact || more {
			for _, r := range made {
				l.remember(r)
			}
		}
		if !inexact || len(made) == 0 {
			break
		}
	}
	return explained
}

// settle applies the rules for revisions to one match. If a record results,
// it is the arrival's own, which gets its id and rev.
func (l *ledger) settle(a *arrival, m identity.Match) Explanation {
	known := m.Known
	switch {
	case m.Lookalike:
		return explain(a, nil, Skipped, m.Reason)
	case known == nil:
		for attempt := 0; a.ID == "" || l.Item(identity.HandleOf(a.ID)) != nil; attempt++ {
			a.ID, a.Rev = newID(&a.Record, attempt), 1
		}
		l.pending[identity.HandleOf(a.ID)] = &a.Record
		if m.Reason == "" {
			m.Reason = "nothing in the archive matches"
		}
		return explain(a, &a.Record, New, m.Reason)
	case known.Withdrawal != nil:
		return explain(a, known.Withdrawal, Skipped, m.Reason+"; it was withdrawn")
	case known.SameContent(&a.Record):
		return explain(a, &known.Record, Seen, m.Reason)
	}

	h, age := identity.HandleOf(known.ID), a.ObservedAt.Sub(known.ObservedAt)
	switch {
	case l.pending[h] != nil: // at most one record for each id: the later poll's replaces the earlier's
		a.Rev = known.Rev
		if held := l.archive.Item(h); held != nil && held.SameContent(&a.Record) {
			delete(l.pending, h)
			return explain(a, &held.Record, Seen, m.Reason)
		}
	case age < 0:
		return explain(a, &known.Record, Skipped, m.Reason+"; it differs, but was observed before the latest revision")
	case known.Rev >= calmAfter && age < calmPeriod:
		return explain(a, &known.Record, Skipped, m.Reason+"; it differs, but after ten revisions an item gets at most one a day")
	default:
		a.Rev = known.Rev + 1
	}
	a.ID = known.ID
	l.pending[h] = &a.Record
	return explain(a, &a.Record, Revised, m.Reason)
}

func explain(a *arrival, as *wire.Record, d Decision, reason string) Explanation {
	e := Explanation{Line: a.line, Source: a.Source, Decision: d, Reason: reason, GUID: a.GUID, Link: a.Link, Title: a.Title}
	if as != nil {
		e.ID, e.Rev = as.ID, as.Rev
	}
	return e
}
