package identity

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/wire"
)

// Match is the decision on one polled item.
type Match struct {
	// Known is the archived item that it is, or nil.
	Known *Known
	// Exact is set if a revision recorded the item just as it is now.
	Exact bool
	// Lookalike is set if it is one of many archived items that cannot be told apart, and so is not new.
	Lookalike bool
	// Evidence is the score of the match, or of the best that fell short. It is nil if nothing was weighed.
	Evidence fmt.Stringer
}

type polled struct {
	*traits
	match     *Match
	keys      [kinds]Key
	reused    [kinds]bool // for each key, whether archived items from three or more polls have it
	restamped bool        // the archive got its content three times within hours
	votes     [habits]grade
}

type poll struct {
	history History
	items   []*polled
	claimed map[string]bool
	holders map[Key]int       // how many of the items have each key
	dates   map[wire.Time]int // and each date
	tally   [habits][changed + 1]int
	held    []wire.Time // the dates of the items that have stayed as they were, oldest first
	oneDate bool        // there are several items, all dated within a minute
}

// Poll matches the items that one source showed at one time, which must all differ. No two get the same [Known].
func Poll(history History, items []*wire.Record) []Match {
	p := &poll{history: history, claimed: make(map[string]bool, len(items)), oneDate: len(items) > 1}
	matches := make([]Match, len(items))
	for i, r := range items {
		p.items = append(p.items, &polled{traits: &traits{Record: r}, match: &matches[i]})
		p.items[i].keys[ByAll] = ExactKey(r)
	}
	p.matchExactly(true) // if a poll lists two revisions of one item, the latest keeps the id
	p.matchExactly(false)
	if len(p.claimed) < len(p.items) && len(history.Owners(hash(BySource, items[0].Source))) > 0 {
		p.matchByScore()
	}
	return matches
}

// matchExactly matches items that the latest revision, or any, recorded just as they are now.
func (p *poll) matchExactly(latest bool) {
	for _, it := range p.items {
		if it.match.Exact {
			continue
		}
		for _, known := range p.owners(it, ByAll) {
			if !p.claimed[known.ID] && (!latest || known.SameContent(it.Record)) {
				it.match.Known, it.match.Exact, p.claimed[known.ID] = known, true, true
				break
			}
		}
	}
}

func (p *poll) owners(it *polled, k kind) (owners []*Known) {
	var polls []wire.Time
	for _, h := range p.history.Owners(it.keys[k]) {
		if known := p.history.Item(h); known != nil && known.Source == it.Source {
			owners, polls = append(owners, known), append(polls, known.ObservedAt)
		}
	}
	polls = slices.Compact(polls)
	it.reused[k] = len(polls) >= 3
	for i := 2; i < len(polls) && k == ByContent; i++ {
		it.restamped = it.restamped || polls[i-2].Sub(polls[i]).Abs() < 20*time.Hour
	}
	return owners
}

// matchByScore weighs every pair twice: knowing nothing of the feed, to learn its habits, and then to decide.
func (p *poll) matchByScore() {
	p.findWhatIsShared()
	var pairs []*pair
	for _, it := range p.items {
		for _, known := range p.candidates(it) {
			pairs = append(pairs, p.compare(it, known))
		}
	}
	rank(pairs)
	p.learnHabits(pairs)
	rank(pairs)
	for _, c := range pairs {
		m := c.now.match
		switch {
		case m.Known != nil:
		case c.score >= enough && !p.claimed[c.known.ID]:
			m.Known, m.Evidence, m.Lookalike, p.claimed[c.known.ID] = c.known, c, false, true
		case c.score >= enough && len(p.history.Owners(c.now.keys[ByContent])) == MaxOwners:
			m.Evidence, m.Lookalike = c, true
		case m.Evidence == nil:
			m.Evidence = c
		}
	}
}

// rank weighs pairs and puts the best first. Of two that are level, the item that is being revised goes on being so.
func rank(pairs []*pair) {
	for _, c := range pairs {
		c.score = 0
		for _, clue := range clues {
			if clue.found(c) {
				c.score += clue.points
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b *pair) int {
		return cmp.Or(b.identical-a.identical, b.score-a.score, int(b.known.Latest().Rev-a.known.Latest().Rev),
			b.known.ObservedAt.Std().Compare(a.known.ObservedAt.Std()), cmp.Compare(a.known.ID, b.known.ID))
	})
}

func (p *poll) findWhatIsShared() {
	p.holders, p.dates = make(map[Key]int, len(p.items)*int(kinds)), make(map[wire.Time]int, len(p.items))
	for _, it := range p.items {
		it.traits = traitsOf(it.Record)
		it.keys = it.traits.keys(it.keys[ByAll])
		for _, key := range it.keys {
			p.holders[key]++
		}
		p.dates[it.PublishedAt]++
		p.oneDate = p.oneDate && it.PublishedAt.Sub(p.items[0].PublishedAt).Abs() <= time.Minute
	}
	delete(p.holders, 0)
}

func (p *poll) alone(it *polled, k kind) bool { return p.holders[it.keys[k]] == 1 }
func (p *poll) ownTime(it *polled) bool       { return p.dates[it.PublishedAt] == 1 && !it.atMidnight() }

// candidates returns the archived items that have an item's content, or a key that is its alone in the poll.
func (p *poll) candidates(it *polled) (found []*Known) {
	if it.match.Exact {
		return []*Known{it.match.Known}
	}
	for k := ByAll + 1; k < kinds; k++ {
		if k > ByContent && !p.alone(it, k) {
			continue
		}
		for _, known := range p.owners(it, k) {
			if !slices.ContainsFunc(found, func(f *Known) bool { return f.ID == known.ID }) {
				found = append(found, known)
			}
		}
		if k == ByContentDate && len(found) == 1 && found[0].SameContent(it.Record) && !p.claimed[found[0].ID] {
			break // only the guid is new, so no other pair can come first
		}
	}
	return found
}
