package identity

import (
	"cmp"
	"slices"

	"github.com/rsas-feed/rsas/lib/wire"
)

// habit is something that a feed may keep or change from poll to poll.
type habit byte

const (
	ofGUIDs habit = iota
	ofLinks
	ofDates
	ofNumbers
	habits
)

// An item that is recognised by its words votes on each habit, with the grade of that member.
const kept, changed = same, alike

// others counts the votes of the poll's other items.
func (p *pair) others(h habit, v grade) int {
	if p.now.votes[h] == v {
		return p.poll.tally[h][v] - 1
	}
	return p.poll.tally[h][v]
}

// feedKeeps reports whether guids or links stand for items, and not for places that items pass through.
func (p *pair) feedKeeps(h habit) bool { return p.others(h, kept) > p.others(h, changed) }

// feedChanges reports a change that is the feed's doing, and so says nothing about any one item. A withdrawn item gets
// no revision, and so still differs when the others have caught up. It is given the benefit of the doubt.
func (p *pair) feedChanges(h habit) bool { return p.most(h, 2) || p.withdrawn() && h != ofNumbers }

// most reports that so many of the other items have changed, and more than have not.
func (p *pair) most(h habit, least int) bool {
	return p.others(h, changed) >= least && p.others(h, changed) > p.others(h, kept)
}

// recognised reports whether the words alone suggest a match.
func (p *pair) recognised() bool {
	nextIssue := p.titleNumbers != 0 && (p.link.changed() || p.text >= differs)
	return p.unchanged || p.ownTitle() && p.title.agrees() && !nextIssue
}

// learnHabits counts the votes of the poll's items. Pairs are given best first.
func (p *poll) learnHabits(pairs []*pair) {
	recognised := map[*polled][]*pair{}
	for _, c := range pairs {
		if c.recognised() {
			recognised[c.now] = append(recognised[c.now], c)
		}
	}
	for _, it := range p.items {
		p.vote(it, recognised[it])
		for h, v := range it.votes {
			p.tally[h][v]++
		}
		if it.votes[ofDates] == kept {
			p.held = append(p.held, it.PublishedAt)
		}
	}
	slices.SortFunc(p.held, func(a, b wire.Time) int { return a.Std().Compare(b.Std()) })
}

// vote takes each vote from the best pair that shows it: an archived copy that lacks a guid says nothing of guids.
func (p *poll) vote(it *polled, recognised []*pair) {
	for _, c := range recognised {
		if c.then.ObservedAt.Sub(it.ObservedAt) == 0 { // made from this very poll: vote as before that
			c = p.compare(it, &Known{Record: *c.earlier(1)})
		}
		if !c.recognised() {
			break
		}
		shown := [habits]grade{c.guid, c.link, c.date, kept}
		if c.titleNumbers != 0 || c.textNumbers != 0 {
			shown[ofNumbers] = changed
		}
		for h, v := range it.votes {
			it.votes[h] = cmp.Or(v, min(shown[h], changed))
		}
	}
}

// earlier returns a revision of the archived item, or the zero record.
func (p *pair) earlier(back int) *wire.Record {
	return cmp.Or(p.poll.history.Revision(HandleOf(p.known.ID), back), &wire.Record{})
}
