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
	// Same is the index of the first item in the poll that is identical to this one. Only that first item is matched.
	Same int
	// Evidence is the score of the match, or of the best that fell short. It is nil if nothing was weighed.
	Evidence fmt.Stringer
}

type polled struct {
	*traits
	match *Match
	keys  [kinds]Key
	// For each key: whether no other item in the poll has it, how many archived items had it, and whether those
	// come from three or more polls.
	alone, reused [kinds]bool
	owners        [kinds]int
	ownTime       bool // its date has a time of day, which no other item in the poll has
	votes         [habits]vote
}

type poll struct {
	history History
	items   []*polled // without identical repeats
	claimed map[string]bool

	tally   [habits][votes]int
	held    []wire.Time // the dates of the items that have stayed as they were, oldest first
	oneDate bool        // there are several items, all dated within a minute
}

// pair sets a polled item beside an archived one.
type pair struct {
	poll                          *poll
	now                           *polled
	then                          *traits
	known                         *Known
	guid, link, title, text, date grade
	titleNumbers, textNumbers     renumbering
	unchanged                     bool          // link, title and text are the same, or missing
	shift                         time.Duration // between the dates
	closeness, score              int
}

// Poll matches the items that one source showed at one time. No two different items get the same [Known].
func Poll(history History, items []*wire.Record) []Match {
	p := &poll{history: history, claimed: make(map[string]bool, len(items))}
	matches, all := make([]Match, len(items)), make([]polled, len(items))
	first := make(map[Key]int, len(items))
	for i, r := range items {
		key := ExactKey(r)
		if _, repeated := first[key]; !repeated {
			first[key] = i
			all[i] = polled{traits: &traits{Record: r}, match: &matches[i], keys: [kinds]Key{byAll: key}}
			p.items = append(p.items, &all[i])
		}
		matches[i].Same = first[key]
	}
	p.matchExactly(true) // if a poll lists two revisions of one item, the latest keeps the id
	p.matchExactly(false)
	if len(p.claimed) < len(p.items) && len(history.Owners(hash(bySource, items[0].Source))) > 0 {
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
		for _, known := range p.owners(it, byAll) {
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
			owners = append(owners, known)
			if !it.precedes(known) {
				polls = append(polls, known.ObservedAt)
			}
		}
	}
	it.owners[k], it.reused[k] = len(polls), len(slices.Compact(polls)) >= 3
	return owners
}

// precedes reports an archived item that came after this poll. It shows nothing of the feed as it was, and is a match
// only for want of another. So an old poll that is given again is judged as it was the first time.
func (it *polled) precedes(known *Known) bool { return known.ObservedAt.Sub(it.ObservedAt) > 0 }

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
		// An old poll is not judged against what an item has become since.
		accepted := c.score >= enough || c.known.Rev > 1 && c.now.precedes(c.known)
		switch {
		case m.Known != nil:
		case accepted && !p.claimed[c.known.ID]:
			m.Known, m.Evidence, m.Lookalike, p.claimed[c.known.ID] = c.known, c, false, true
		case c.now.owners[byContent] == MaxOwners && accepted:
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
		return cmp.Or(b.closeness-a.closeness, b.score-a.score, int(b.known.Latest().Rev-a.known.Latest().Rev),
			b.known.ObservedAt.Std().Compare(a.known.ObservedAt.Std()), cmp.Compare(a.known.ID, b.known.ID))
	})
}

func (p *poll) findWhatIsShared() {
	holders, dates := make(map[Key]int, len(p.items)*int(kinds)), make(map[wire.Time]int, len(p.items))
	p.oneDate = len(p.items) > 1
	for _, it := range p.items {
		it.traits = traitsOf(it.Record)
		it.keys = it.traits.keys(it.keys[byAll])
		for _, key := range it.keys {
			holders[key]++
		}
		dates[it.PublishedAt]++
		p.oneDate = p.oneDate && it.PublishedAt.Sub(p.items[0].PublishedAt).Abs() <= time.Minute
	}
	for _, it := range p.items {
		for k, key := range it.keys {
			it.alone[k] = key != 0 && holders[key] == 1
		}
		it.ownTime = dates[it.PublishedAt] == 1 && !it.atMidnight()
	}
}

// candidates returns the archived items that have an item's content, or a key that is its alone in the poll.
func (p *poll) candidates(it *polled) (found []*Known) {
	if it.match.Exact {
		return []*Known{it.match.Known}
	}
	for k := byAll + 1; k < kinds; k++ {
		if !it.alone[k] && k > byContent {
			continue
		}
		for _, known := range p.owners(it, k) {
			if !slices.ContainsFunc(found, func(f *Known) bool { return f.ID == known.ID }) {
				found = append(found, known)
			}
		}
		if k == byContentDate && len(found) == 1 && found[0].SameContent(it.Record) && !p.claimed[found[0].ID] {
			break // only the guid is new, so no other pair can come first
		}
	}
	return found
}
