package identity

import "github.com/rsas-feed/rsas/lib/wire"

// company is how many items must show a change for it to be the feed's doing.
const company = 3

// Match is the decision on one polled item.
type Match struct {
	// Known is the archived item that it is, or nil.
	Known *Known
	// Exact is set if a revision recorded the item just as it is now.
	Exact bool
	// Lookalike is set if it is one of several archived items that cannot be
	// told apart, and so is neither new nor any one of them.
	Lookalike bool
	// Same is the index of the first item in the poll that is identical to
	// this one. Only that first item is matched.
	Same   int
	Reason string
}

// tally counts the matched items that did and did not show a change.
type tally struct{ changed, kept int }

func (t *tally) add(changed, kept bool) {
	if changed {
		t.changed++
	} else if kept {
		t.kept++
	}
}

func (t tally) together(candidates, least int) bool {
	n := t.changed + candidates
	return n >= least && n > t.kept
}

type polled struct {
	*traits
	match *Match
	keys  [kinds]Key
}

func (it *polled) open() bool { return it.match.Known == nil && !it.match.Lookalike }

type poll struct {
	history History
	items   []*polled // without identical repeats
	holders map[Key]int
	dates   map[string]int
	claimed map[Handle]bool

	// What the matches so far say about the feed.
	guids, links, recurrences, redatings tally
	newestHeld                           wire.Time
}

func (p *poll) guidsHold() bool { return p.guids.kept > p.guids.changed }

// Poll matches the items that one source showed at one time. No two different
// items get the same [Known].
func Poll(history History, items []*wire.Record) []Match {
	p := &poll{history: history, claimed: make(map[Handle]bool, len(items))}
	matches := make([]Match, len(items))
	first := make(map[Key]int, len(items))
	for i, r := range items {
		it := &polled{traits: traitsOf(r), match: &matches[i]}
		key := it.key(byAll)
		if j, repeated := first[key]; repeated {
			matches[i].Same = j
			continue
		}
		first[key], it.keys[byAll], matches[i].Same = i, key, i
		p.items = append(p.items, it)
	}
	p.matchExactly()
	if len(p.claimed) == len(p.items) {
		return matches
	}

	p.holders, p.dates = make(map[Key]int, len(p.items)*int(kinds)), map[string]int{}
	for _, it := range p.items {
		p.dates[it.date]++
		for k := byAll + 1; k < kinds; k++ {
			it.keys[k] = it.key(k)
			p.holders[it.keys[k]]++
		}
	}
	for _, r := range rules {
		p.apply(r)
	}
	p.matchLookalikes()
	return matches
}

// unclaimed returns an archived item, unless another in the poll has matched it.
func (p *poll) unclaimed(it *polled, h Handle) *Known {
	if p.claimed[h] {
		return nil
	}
	if known := p.history.Item(h); known != nil && known.Source == it.Source {
		return known
	}
	return nil
}

func (p *poll) claim(it *polled, h Handle, known *Known, c *comparison, reason string) {
	p.claimed[h] = true
	it.match.Known, it.match.Reason = known, reason
	p.guids.add(c.guid.changed(), c.guid == same)
	p.links.add(c.link.changed(), c.link == same)
	p.recurrences.add(c.date.changed() && (c.guid.changed() || c.link.changed()), c.date == same)
	p.redatings.add(c.date.changed(), c.date == same)
	if c.date == same {
		p.newestHeld = wire.Later(p.newestHeld, it.PublishedAt)
	}
}

// matchExactly matches items that some revision recorded just as they are now.
// If a poll holds two revisions of one item, the latest keeps the id.
func (p *poll) matchExactly() {
	var earlier []candidate
	for _, it := range p.items {
		owner, ok := p.history.Owner(it.keys[byAll])
		if !ok {
			continue
		}
		switch known := p.unclaimed(it, owner.Handle); {
		case known == nil:
		case known.SameContent(it.Record):
			p.claimExactly(it, owner.Handle, known, "unchanged")
		default:
			earlier = append(earlier, candidate{item: it, handle: owner.Handle, known: known})
		}
	}
	for _, c := range earlier {
		if !p.claimed[c.handle] {
			p.claimExactly(c.item, c.handle, c.known, "as in an earlier revision")
		}
	}
}

func (p *poll) claimExactly(it *polled, h Handle, known *Known, reason string) {
	sameIf := func(present bool) grade {
		if present {
			return same
		}
		return absent
	}
	// A record made from this very poll says nothing about what the feed keeps.
	var c comparison
	if known.ObservedAt.Sub(it.ObservedAt) != 0 {
		c = comparison{guid: sameIf(it.GUID != ""), link: sameIf(it.Link != ""), date: sameIf(it.date != "")}
	}
	p.claim(it, h, known, &c, reason)
	it.match.Exact = true
}

type candidate struct {
	item   *polled
	handle Handle
	known  *Known
	*comparison
	verdict verdict
}

// apply judges every candidate of a rule before it accepts any, so that the
// order of the document does not matter.
func (p *poll) apply(r rule) {
	var candidates []candidate
	suitors := map[Handle]int{}
	for _, it := range p.items {
		key := it.keys[r.kind]
		if !it.open() || key == 0 {
			continue
		}
		owner, ok := p.history.Owner(key)
		if !ok {
			continue
		}
		objection := "other items have that too"
		if !owner.Shared && p.holders[key] == 1 {
			if known := p.unclaimed(it, owner.Handle); known != nil && !p.heldElsewhere(it, owner.Handle, known) {
				objection = "too much else differs"
				c := compare(it.traits, traitsOf(&known.Record))
				if v := r.judge(p, c); v&no == 0 {
					candidates = append(candidates, candidate{it, owner.Handle, known, c, v})
					suitors[owner.Handle]++
				}
			}
		}
		if it.match.Reason == "" {
			it.match.Reason = r.reason + " as an archived item, but " + objection
		}
	}

	var doubted []candidate
	for _, c := range candidates {
		switch {
		case suitors[c.handle] > 1: // each matches another revision
		case c.verdict == yes:
			p.claim(c.item, c.handle, c.known, c.comparison, r.reason)
		case p.holders[c.item.keys[byTitle]] == 1 || r.kind == byContent:
			doubted = append(doubted, c)
		}
	}
	believed := p.believed(r, doubted)
	for _, c := range doubted {
		if c.verdict&^believed == 0 {
			p.claim(c.item, c.handle, c.known, c.comparison, r.reason+", and other items changed the same way")
		}
	}
}

// heldElsewhere reports whether an item's link, title and text are those of an
// archived item other than this one, which it then cannot be a revision of.
func (p *poll) heldElsewhere(it *polled, h Handle, known *Known) bool {
	if it.content == "" || known.SameContent(it.Record) {
		return false
	}
	owner, held := p.history.Owner(it.keys[byContent])
	return held && owner.Handle != h
}

// believed returns the doubts that enough items share.
func (p *poll) believed(r rule, doubted []candidate) verdict {
	recurs, relinked, ownLinks := 0, 0, true
	for _, c := range doubted {
		if c.verdict&doubtRecurs != 0 {
			recurs++
		}
		if c.verdict&doubtRelinked != 0 && c.link.changed() {
			relinked++
		}
		ownLinks = ownLinks && p.holders[c.item.keys[byLink]] == 1 && c.item.keys[byLink] != 0
	}
	least := company
	if r.kind == byContent && ownLinks {
		least = 2
	}
	return doubtRecurs.when(p.recurrences.together(recurs, least)) | doubtRelinked.when(p.links.together(relinked, company))
}

// matchLookalikes keeps items with identical content from being minted again
// on every poll of a feed that churns the guids or dates that told them apart.
func (p *poll) matchLookalikes() {
	for _, it := range p.items {
		if !it.open() || it.content == "" || it.GUID != "" && p.guidsHold() {
			continue
		}
		key := it.keys[byContentDate]
		owner, ok := p.history.Owner(key)
		if ok = ok && (p.holders[key] > 1 || p.guids.changed > 0); !ok && (p.buildTime(it.traits) || p.redatings.together(0, 2)) {
			owner, ok = p.history.Owner(it.keys[byContent])
		}
		if !ok {
			continue
		}
		if owner.Shared {
			it.match.Lookalike, it.match.Reason = true, "same link, title and text as several archived items, in a feed that churns guids or dates"
		} else if known := p.unclaimed(it, owner.Handle); known != nil {
			p.claim(it, owner.Handle, known, &comparison{}, "the first of several with the same link, title and text")
		}
	}
}
