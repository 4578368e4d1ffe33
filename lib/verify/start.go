package verify

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// setStart sets r.from. It leaves r.SinceTime set only if the head alone cannot turn that into a position.
func (r *run) setStart() error {
	head := r.head
	if r.cited != nil {
		if _, err := head.Ring(r.pins).Verify(*r.cited); err != nil {
			return diag.Hint(fmt.Errorf("the cited record: %w", err), "it was altered, or is another publication's")
		}
	}
	switch {
	case r.held != nil:
		r.from = r.state.Position
	case r.Since == Now:
		r.from = head.Count()
	case r.SinceTime.IsZero():
		r.from = r.Since
	case head.Watermark.Before(r.SinceTime):
		r.from = head.Count()
		if i := slices.IndexFunc(head.Records, r.isStart); i >= 0 {
			r.from = head.First + int64(i)
		}
	default:
		return nil
	}
	r.SinceTime = time.Time{}
	if r.from > head.Count() {
		return diag.Hint(diag.Unavailable.Errorf("cannot start at position %d: the site has only %s",
			r.from, diag.Count(head.Count(), "record")),
			"positions count from 0; a cache may be serving an old head")
	}
	return nil
}

// isStart reports whether the run may start with a record.
func (r *run) isStart(record wire.Record) bool {
	if r.cited != nil {
		return bytes.Equal(record.Bytes, r.cited.Bytes)
	}
	return r.SinceTime.IsZero() || r.isRecent(record)
}

func (r *run) isRecent(record wire.Record) bool { return !record.ObservedAt.Std().Before(r.SinceTime) }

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
	if c.SinceTime.IsZero() {
		return page, nil
	}
	return c.walkBack(page)
}

// leap is the number of pages that are looked at one by one on the way back to a time. Each costs a round trip,
// while reading forward fetches several at once, so a longer way is made in steps of this size.
const leap = 48

// walkBack returns the nearest page at which a run can start for its time. It asks for at most one page too many.
func (c *catchUp) walkBack(page int64) (int64, error) {
	for looked := 1; page > 0; page, looked = page-1, looked+1 {
		p, err := c.pages.peek(c.route(page, page))
		switch {
		case err != nil || c.head.NoneBefore(p, c.SinceTime):
			return page, err
		case c.cited != nil && c.seemsEarlyEnough(p):
			c.startIsDoubtful = true
			return page, nil
		case c.cited == nil && (!p.Watermark.Known() || c.head.Retires(p.Signer)):
			return 0, nil // it is from before there were watermarks, or before a rotation, and so are the earlier ones
		}
		if looked == leap {
			page = c.leapBack(page)
		}
	}
	return 0, nil
}

// leapBack goes back in leaps, and returns the last page on the way that still seems too late to start at.
func (c *catchUp) leapBack(page int64) int64 {
	for page > leap {
		p, err := c.pages.peek(c.route(page-leap, page-leap))
		if err != nil || c.seemsEarlyEnough(p) { // a page that fails may not be needed
			break
		}
		page -= leap
	}
	return page
}

// seemsEarlyEnough guesses whether all the records before p were observed before the run's time.
func (c *catchUp) seemsEarlyEnough(p *site.Page) bool {
	if p.Watermark.Known() {
		return p.Watermark.Before(c.SinceTime)
	}
	return !slices.ContainsFunc(p.Records, c.isRecent)
}
