package identity

import (
	"strings"
	"unicode"

	"github.com/rsas-feed/rsas/lib/internal/figures"
)

// nextInSlot reports other words under a link that articles pass through, such as a section's page. A story that is
// rewritten has a link of its own.
func (p *pair) nextInSlot() bool {
	extended := strings.Contains(p.now.title, p.then.title) || strings.Contains(p.then.title, p.now.title)
	retitled := p.title >= differs && !extended && !p.sameText()
	otherWords := retitled || p.text == unrelated || p.title == alike && p.text == differs || p.renumbered(p.titleNumbers)
	otherText := p.text == unrelated || p.text == differs && p.date != same
	replaced := otherWords && p.date == differs && !p.most(ofDates, 2) || retitled && otherText && !p.exactTime()
	breaking := p.known.Rev == 1 && p.now.ObservedAt.Sub(p.then.ObservedAt) < day/2
	return p.link == same && replaced && !p.ownLink(breaking || p.title == same)
}

// ownLink reports an archived link with an article's number, or whose words make up much of a title that the item has
// had. A section's name is in a title now and then, so less than that counts only if any word will do.
func (p *pair) ownLink(anyWord bool) bool {
	words := strings.FieldsFunc(strings.ToLower(p.then.link.rest), func(r rune) bool { return !unicode.IsLetter(r) })
	for back := range MaxOwners {
		title, shared := fold(p.earlier(back).Title), 0
		for _, word := range words {
			if len(word) >= 4 && strings.Contains(title, word) && !p.label(word) {
				shared += len(word) * min(2, 1+strings.Count(p.now.title, word)) // twice if the new title has it too
			}
		}
		if shared > 0 && (anyWord || float64(shared) >= 0.4*float64(len(title))) {
			return true
		}
	}
	return p.numbered()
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
