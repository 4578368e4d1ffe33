package verify

import (
	"errors"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// setStart sets r.from, or r.since for a time that the head alone cannot turn into a position.
func (r *run) setStart() error {
	head := r.head
	switch {
	case r.held != nil:
		r.from = r.state.Position
	case r.Since == Now:
		r.from = head.Count()
	case r.SinceTime.IsZero():
		r.from = r.Since
	case head.Watermark.Before(r.SinceTime):
		r.from = head.Count()
		isWanted := func(record wire.Record) bool { return !record.ObservedAt.Std().Before(r.SinceTime) }
		if i := slices.IndexFunc(head.Records, isWanted); i >= 0 {
			r.from = head.First + int64(i)
		}
	default:
		r.since = r.SinceTime
	}
	if r.from > head.Count() {
		return diag.Hint(diag.Unavailable.Errorf("cannot start at position %d: the site has only %s",
			r.from, diag.Count(head.Count(), "record")),
			"positions count from 0; a cache may be serving an old head")
	}
	return nil
}

// errTooLate means that the first page read starts after the position needed.
var errTooLate = errors.New("started too late")

// firstPage returns a page from which all that is needed can be read, if the pages have one size.
func (c *catchUp) firstPage() (int64, error) {
	page := int64(0)
	if last := c.head.LastPage; last > 0 {
		largestSize := (c.head.Count() - 1) / last
		page = min(c.need/largestSize, last)
	}
	if c.need == c.state.Position {
		page = min(max(page, c.state.Page), c.head.LastPage)
	}
	if c.mirror.needs(c.head) {
		page = min(page, c.mirror.firstToRead(c.head))
	}
	if c.since.IsZero() {
		return page, nil
	}
	return c.walkBack(page)
}

// walkBack returns the nearest page, at or before n, whose watermark shows that
// no earlier record was observed at or after c.since.
func (c *catchUp) walkBack(n int64) (int64, error) {
	for ; n > 0; n-- {
		p, err := c.pages.peek(c.route(n, n))
		switch {
		case err != nil:
			return 0, err
		case c.head.NoneBefore(p, c.since):
			return n, nil
		case c.heedsRetired && p.Watermark.Before(c.since):
			c.heededRetired = true
			return n, nil
		case !p.Watermark.Known() || c.head.Retires(p.Signer) && !c.heedsRetired:
			// The page is from before there were watermarks, or from before a rotation.
			// So are the earlier ones, and reading forward fetches several at once.
			return 0, nil
		}
	}
	return 0, nil
}

// route leads from one page to another, and checks the pages' own signatures.
func (c *catchUp) route(first, last int64) site.Route {
	return site.Route{Store: c.pages, Head: c.head, From: site.Anywhere(first), Last: last, Ring: c.head.Ring(c.pins)}
}
