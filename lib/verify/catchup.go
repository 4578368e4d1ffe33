package verify

import (
	"errors"
	"path/filepath"

	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// catchUp reads the pages that lead to a run's head.
type catchUp struct {
	*run
	earlier []earlierHead
	// need is the earliest position that must be hashed into the head's chain.
	need int64
	// start is the first page to read.
	start int64
}

// errTooLate means that the first page read starts after the position needed.
var errTooLate = errors.New("started too late")

// forkError means that the pages lead to the head, but not through an earlier one.
type forkError struct{ earlier earlierHead }

func (forkError) Error() string { return "the pages contradict an earlier head" }

func (r *run) keptPages() site.Dir {
	if r.State == "" || r.site.web == nil {
		return ""
	}
	return site.Dir(filepath.Join(r.State, "downloads"))
}

// catchUp fills r.records from r.from to the head's count, and checks the
// pages against those earlier heads that the head's own records do not reach.
func (r *run) catchUp(earlier []earlierHead) error {
	c := &catchUp{run: r, earlier: earlier, need: r.from}
	for _, e := range earlier {
		c.need = min(c.need, e.Count())
	}
	r.nextPage = max(r.head.LastPage, r.state.Page)
	// The head's own records are enough, except for an audit: a first reading
	// from the start, or any reading of a directory without a state.
	if !r.mirror.needs(r.head) && c.need >= r.head.First && (r.held != nil || r.site.web != nil && c.need > 0) {
		r.records = spool.New(spoolMemory)
		return c.add(r.head.Span)
	}

	store := &pageStore{Store: r.site, keep: r.keptPages(), distrusted: map[string]bool{}}
	if store.keep != "" {
		store.copies = append(store.copies, store.keep)
	}
	if r.mirror != nil {
		store.copies = append(store.copies, r.mirror.dir)
		store.unchanged = r.mirror.unchangedPage(r.head)
	}
	c.start = c.firstPage()
	for {
		store.copied.Clear()
		err := c.walk(store)
		failed, onPage := errors.AsType[*site.PageError](err)
		switch {
		case err == nil || r.ctx.Err() != nil:
			return err
		case errors.Is(err, errTooLate):
			continue
		case onPage && errors.Is(err, ErrUnavailable):
			// Only this page can be at fault: it was cut short. The other copies stay.
			path := wire.PagePath(failed.Page)
			store.forget(path)
			if !store.usedCopy(path) {
				return err
			}
			store.distrusted[path] = true
		default:
			// Any copy may be at fault. Judge the site only by what it serves now.
			store.forget("")
			if !store.usedCopy("") {
				return err
			}
			store.copies = nil
		}
		if r.mirror != nil {
			r.mirror.suspect = true
		}
	}
}

// firstPage returns a page that, if all have one size, is no later than the one needed.
func (c *catchUp) firstPage() int64 {
	page := int64(0)
	if last := c.head.LastPage; last > 0 {
		page = c.need / ((c.head.Count() - 1) / last)
	}
	if c.need == c.state.Position {
		page = max(page, c.state.Page)
	}
	if c.mirror.needs(c.head) {
		page = min(page, c.mirror.firstMissing())
	}
	return min(page, c.head.LastPage)
}

// walk fills the records afresh, from page c.start on. If that is too late, it lowers it.
func (c *catchUp) walk(store *pageStore) error {
	c.discardRecords()
	c.records = spool.New(spoolMemory)
	c.mirror.discard()
	count := c.head.Count()
	route := site.Route{
		Store: store, Head: c.head, From: site.Anywhere(c.start), Last: c.head.LastPage,
		Ring: c.head.Ring(c.pins), Audit: true,
	}
	reached := c.need
	var fork error
	forkProven := false
	err := site.Walk(route, func(*site.Page) (struct{}, error) {
		return struct{}{}, c.ctx.Err()
	}, func(p *site.Page, _ struct{}) error {
		if p.Number == c.start && p.First > c.need {
			c.start = min(c.start-1, int64(float64(c.start)*float64(c.need)/float64(p.First)))
			return errTooLate
		}
		for _, e := range c.earlier {
			if fork == nil && !site.Agree(p.Cut(0, count), e.Span) {
				fork, forkProven = forkError{e}, p.Signer.Same(c.head.Signer)
			}
		}
		reached = max(reached, p.End())
		if p.Frozen && p.End() <= count {
			c.nextPage = max(c.nextPage, p.Number+1)
		}
		c.Log.Progress("verifying record", p.End(), count)
		if err := c.add(p.Span); err != nil {
			return err
		}
		return c.mirror.stage(p, c.head)
	})

	failed, onPage := errors.AsType[*site.PageError](err)
	unavailable := onPage && errors.Is(err, ErrUnavailable) && !store.usedCopy(wire.PagePath(failed.Page))
	if unavailable && reached >= c.head.First && !c.mirror.needs(c.head) && c.ctx.Err() == nil {
		c.Log.Warnf("%v; took its records from the head", err)
		err = c.add(c.head.Cut(reached, count))
	}
	if fork != nil && (err == nil || unavailable && forkProven) {
		return fork
	}
	return err
}

// add appends those of a span's records that are to be delivered.
func (c *catchUp) add(s wire.Span) error {
	newline := []byte("\n")
	for _, record := range s.Cut(c.from, c.head.Count()).Records {
		_, err := c.records.Write(record.Bytes)
		if err == nil {
			_, err = c.records.Write(newline)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) discardRecords() {
	if r.records != nil {
		_ = r.records.Close()
	}
}
