// Package summary makes a record's summary from an item's HTML.
//
// It takes out what a feed's software put in and its writer did not, and knows
// those things by their form and their links, never by their words, so that it
// works in any language. Where it is in doubt, the text stays.
package summary

import (
	"strings"
	"unicode"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/wire"
)

// How many code points of a text are read.
const (
	// glance shows the first link of an ending that starts within the summary.
	glance = wire.MaxSummary + maxLead + 2
	// withEnding shows all of that ending.
	withEnding = glance + wire.MaxTitle + maxWords + maxTail
	// withCodes leaves room for a page builder's codes.
	withCodes = 16 << 10
)

// Of returns an item's summary: its plain one, or else that of its description, or else that of its content.
func Of(c *item.Content, content HTML) string {
	it := Item{plaintext.Clean(c.Title, wire.MaxTitle), c.Link, item.Opaque(string(c.GUID))}
	// Such an item is known by its text, and could get a new id with each better summary.
	verbatim := it.GUID == "" && it.Title == ""
	summarize := it.From
	if verbatim {
		summarize = func(h HTML) string { return plaintext.Clean(h.read(glance).Text, wire.MaxSummary) }
	}
	summary := plaintext.Clean(c.Summary, wire.MaxSummary)
	if summary == "" {
		summary = summarize(Whole(c.SummaryHTML))
	}
	if summary == "" {
		summary = summarize(content)
	}
	if sentence, isCut := strings.CutSuffix(summary, ".…"); isCut && !verbatim {
		return strings.TrimRight(sentence, ". …") + "…"
	}
	return summary
}

// Brief returns an item that makes the same record as c, with its summary in place of its HTML where it can.
func Brief(c *item.Content) item.Content {
	brief := *c
	brief.Summary, brief.SummaryHTML, brief.ContentHTML = Of(c, Whole(c.ContentHTML)), "", ""
	if brief.Empty() || plaintext.Clean(brief.Summary, wire.MaxSummary) != brief.Summary {
		return *c
	}
	return brief
}

// Item is what a summary is held against.
type Item struct{ Title, Link, GUID string }

// HTML gives a fragment, or at least about size bytes of its start, and reports whether that is all.
// Content is long and its start nearly always enough, so the rest need not be decoded.
type HTML func(size int) (start string, whole bool)

// Whole returns the HTML for a fragment that is at hand.
func Whole(fragment string) HTML { return func(int) (string, bool) { return fragment, true } }

func (h HTML) read(limit int) plaintext.Layout {
	const bytesEach = 8 // for a code point and its share of markup
	for size := limit * bytesEach; ; size *= 8 {
		start, whole := h(size)
		if l := plaintext.Read(start, limit); whole || l.More {
			return l
		}
	}
}

// From returns the summary that a fragment gives, or "" if it says nothing beyond the title.
func (it Item) From(fragment HTML) string {
	l := fragment.read(glance)
	hasLeftovers := strings.ContainsAny(l.Text, "[&") && (codeStart.MatchString(l.Text) || reference.MatchString(l.Text))
	switch {
	case !l.More:
	case hasLeftovers:
		l = fragment.read(withCodes)
	case it.openingEnd(&l, true) > 0:
		l = fragment.read(maxOpening + withEnding)
	case it.mayEndSoon(&l):
		l = fragment.read(withEnding)
	}
	if !l.More {
		l.Text = it.withoutEnding(text{l})
	}
	start := it.openingEnd(&l, true)
	if !strings.ContainsFunc(l.Text[start:], meaningful) { // a caption is better than nothing
		start = it.openingEnd(&l, false)
	}
	rest := l.Text[start:]
	if hasLeftovers {
		rest = withoutLeftovers(&l, start)
	}
	summary := plaintext.Clean(rest, wire.MaxSummary)
	isAddress := it.Title != "" && links.IsWeb(summary) && !strings.Contains(summary, " ")
	if !strings.ContainsFunc(summary, meaningful) || it.repeatsTitle(summary) || isAddress {
		return ""
	}
	return summary
}

// meaningful reports letters, digits and emoji.
func meaningful(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r > 0x2600 && unicode.Is(unicode.So, r) && r != '\ufffd'
}
