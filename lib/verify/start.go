package verify

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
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
	return r.SinceTime.IsZero() || !record.ObservedAt.Std().Before(r.SinceTime)
}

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
	// For a time, go back until a watermark shows that all earlier records were observed before it.
	for ; page > 0 && !c.SinceTime.IsZero(); page-- {
		p, err := c.pages.peek(c.route(page, page))
		if err != nil || c.head.NoneBefore(p, c.SinceTime) {
			return page, err
		}
		if c.cited != nil && p.Watermark.Before(c.SinceTime) {
			c.startIsDoubtful = true
			return page, nil
		}
		if !p.Watermark.Known() || c.cited == nil && c.head.Retires(p.Signer) {
			// The page is from before there were watermarks, or from before a rotation.
			// So are the earlier ones, and reading forward fetches several at once.
			return 0, nil
		}
	}
	return page, nil
}
