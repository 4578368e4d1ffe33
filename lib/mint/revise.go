package mint

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/figures"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/tidy"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	// What says nothing new makes at most one revision each calmPeriod. A feed that has stopped changing is given
	// again as little as 23 hours later, and what was put off must not then wait for another day.
	calmPeriod = 23 * time.Hour
	// calmAfter is the revision from which an item is taken to flap.
	calmAfter = 10
)

// judge says what becomes of a known item when its feed shows next, and why.
func (l *ledger) judge(known *identity.Known, next *wire.Record) (Decision, string) {
	latest := known.Latest()
	age := next.ObservedAt.Sub(latest.ObservedAt)
	switch {
	case latest.Withdrawn:
		return Skipped, "it was withdrawn"
	case latest.SameContent(next):
		return Seen, ""
	case latest.Edited && (!differs(&known.Record, next) || l.idle(known, next)):
		return Seen, "it was edited, and the feed has said nothing new since"
	case !differs(latest, next):
		return Seen, "what differs would tell a consumer nothing"
	case age < 0:
		return Skipped, "it differs, but was observed before the latest revision"
	case age < calmPeriod && l.idle(known, next):
		return Skipped, "a counter or a return to earlier words makes at most one revision a day"
	}
	return Revised, ""
}

func (l *ledger) revises(known *identity.Known, next *wire.Record) bool {
	decision, _ := l.judge(known, next)
	return decision == Revised
}

// idle reports a change that says nothing new. "Points: 12" never does. "Won by 4 votes" may well be a correction, and
// is idle only if it moved the last time too. Another figure, or an edit that is undone, is idle only in an item that
// keeps on doing it. An item that the curator has edited is given no such benefit of the doubt.
func (l *ledger) idle(known *identity.Known, next *wire.Record) bool {
	held, h := &known.Record, identity.HandleOf(known.ID)
	next, edited := revise(held, *next), known.Amended != nil
	before := cmp.Or(l.Revision(h, 1), held)
	counter := func(before, held, next string) bool {
		return figures.SameButLabelled(held, next) ||
			figures.Compare(held, next) == figures.Tally && (edited || movedInProse(before, held))
	}
	switch {
	case next.Link == held.Link && counter(before.Title, held.Title, next.Title) &&
		counter(before.Summary, held.Summary, next.Summary):
		return true
	case known.Rev < calmAfter && !edited:
		return false
	case slices.Contains(l.Owners(identity.Keys(next)[identity.ByContent]), h):
		return true
	}
	return known.Rev >= calmAfter && onlyFigures(held, next) && onlyFigures(held, before)
}

func movedInProse(a, b string) bool {
	return figures.Compare(a, b) == figures.Tally && !figures.SameButLabelled(a, b)
}

func onlyFigures(a, b *wire.Record) bool {
	return a.Link == b.Link && figures.Strip(a.Title) == figures.Strip(b.Title) &&
		figures.Strip(a.Summary) == figures.Strip(b.Summary)
}

// differs reports whether next would tell a consumer anything that held does not.
func differs(held, next *wire.Record) bool {
	changed := func(a, b string) bool { return b != "" && straighten(a) != straighten(b) }
	return changed(held.Title, next.Title) || changed(held.Summary, next.Summary) ||
		trimSlash(held.Link) != trimSlash(nextLink(held.Link, next.Link))
}

// revise returns the revision that follows held when the feed shows next.
//
// A revision replaces the earlier ones whole, so it keeps the members that have gone missing from the feed: they are
// far more often a scraper's bad day than an edit.
func revise(held *wire.Record, next wire.Record) *wire.Record {
	next.ID, next.Rev = held.ID, held.Rev+1
	next.Link = nextLink(held.Link, next.Link)
	next.Title = cmp.Or(next.Title, held.Title)
	if held.Summary != held.Title { // which would now be a stale copy of it
		next.Summary = cmp.Or(next.Summary, held.Summary)
	}
	next.PublishedAt = cmp.Or(next.PublishedAt, held.PublishedAt)
	shrink(&next)
	return &next
}

// nextLink keeps a public link from one such as a site gets when it is built for a preview.
func nextLink(held, next string) string {
	if next == "" || held != "" && tidy.IsPrivate(next) && !tidy.IsPrivate(held) {
		return held
	}
	return next
}

// straighten gives every style of quotation mark one form.
func straighten(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("'‘’‚‛‹›“”„‟«»`´′″＂＇「」『』", r) {
			return '"'
		}
		return r
	}, s)
}

// trimSlash removes the slash that ends a link's path.
func trimSlash(link string) string {
	end := strings.IndexAny(link+"?", "?#")
	return strings.TrimRight(link[:end], "/") + link[end:]
}
