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

// vote is what one item shows about a habit.
type vote byte

const (
	kept    vote = iota + 1 // an item that is recognised by its words has it still
	changed                 // such an item has another
	votes
)

// others counts the votes of the poll's other items.
func (p *pair) others(h habit, v vote) int {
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
		it.votes = p.votesOf(it, recognised[it])
		for h, v := range it.votes {
			p.tally[h][v]++
		}
		if it.votes[ofDates] == kept {
			p.held = append(p.held, it.PublishedAt)
		}
	}
	slices.SortFunc(p.held, func(a, b wire.Time) int { return a.Std().Compare(b.Std()) })
}

// votesOf takes each vote from the best pair that shows it: an archived copy that lacks a guid says nothing of guids.
func (p *poll) votesOf(it *polled, recognised []*pair) (all [habits]vote) {
	for _, c := range recognised {
		if c.then.ObservedAt.Sub(it.ObservedAt) == 0 { // made from this very poll: vote as before that
			c = p.compare(it, &Known{Record: *cmp.Or(p.history.Revision(HandleOf(c.known.ID), 1), &wire.Record{})})
		}
		if !c.recognised() {
			break
		}
		shown := [habits]vote{voteOf[c.guid], voteOf[c.link], voteOf[c.date], kept}
		if c.titleNumbers != 0 || c.textNumbers != 0 {
			shown[ofNumbers] = changed
		}
		for h := range all {
			all[h] = cmp.Or(all[h], shown[h])
		}
	}
	return all
}

var voteOf = [unrelated + 1]vote{same: kept, alike: changed, differs: changed}
