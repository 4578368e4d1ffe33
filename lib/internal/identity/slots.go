package identity

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rsas-feed/rsas/lib/internal/figures"
)

// nextInSlot reports other words under a link that articles pass through, such as a section's page. A story that is
// rewritten has a link of its own.
func (p *pair) nextInSlot() bool {
	extended := strings.Contains(p.now.title, p.then.title) || strings.Contains(p.then.title, p.now.title)
	retitled := p.title >= differs && !p.sameText() || p.title == alike && p.text >= differs
	rewritten := retitled && !extended && (p.date == differs || p.text == unrelated && !p.exactTime())
	nextIssue := p.date == differs && (p.renumbered(p.titleNumbers) || p.text == unrelated)
	return p.link == same && (rewritten || nextIssue) && !p.ownLink(p.known.Rev == 1)
}

// ownLink reports an archived link with an article's number, or with words from one of the item's titles: two, unless
// one will do.
func (p *pair) ownLink(oneWillDo bool) bool {
	words := strings.FieldsFunc(strings.ToLower(p.then.link.rest), func(r rune) bool { return !unicode.IsLetter(r) })
	words = slices.DeleteFunc(words, func(w string) bool { return len(w) < 4 || p.label(w) })
	for back := range MaxOwners {
		if r := p.poll.history.Revision(HandleOf(p.known.ID), back); r != nil {
			title := fold(r.Title)
			shared := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return !strings.Contains(title, w) })
			if len(shared) > 1 || len(shared) == 1 && oneWillDo {
				return true
			}
		}
	}
	return figures.InPath(p.then.link.rest)
}

// label reports a word that keeps its place in a title that is replaced, as in "Focus: …". It may only name the slot.
func (p *pair) label(word string) bool {
	i, j := strings.Index(p.now.title, word), strings.Index(p.then.title, word)
	replaced := p.title != same || p.titleNumbers > figures.Count
	return replaced && min(i, j) >= 0 && (i == j || len(p.now.title)-i == len(p.then.title)-j)
}

// displaced reports an item that keeps its date under a new link, while another has taken its old one.
func (p *pair) displaced() bool {
	intact := p.title == same && p.titleNumbers == 0 && p.text <= same && p.textNumbers == 0 && p.date != differs
	return intact && p.link == differs && (p.ownTitle() || p.sameText()) && p.poll.holders[p.then.keys(0)[ByLink]] == 1
}
