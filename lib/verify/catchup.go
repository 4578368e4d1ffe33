package verify

import (
	"errors"
	"path/filepath"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// catchUp gathers the output for the records from one position to a head's count.
type catchUp struct {
	*run
	head    *site.Head
	earlier []earlierHead
	from    int64
	// need is the earliest position that must be hashed into the head's chain.
	need int64

	batch *spool.Buffer
	// nextPage is no later than the page that will hold the next new record.
	nextPage int64
}

// errTooLate means that the first page read starts after the position needed.
var errTooLate = errors.New("started too late")

func (r *run) keptPages() site.Dir {
	if r.State == "" || r.site.web == nil {
		return ""
	}
	return site.Dir(filepath.Join(r.State, "downloads"))
}

func (c *catchUp) gather() error {
	c.need, c.nextPage = c.from, max(c.head.LastPage, c.state.Page)
	for _, a := range c.earlier {
		c.need = min(c.need, a.Count())
	}
	// The head's own records are enough, except for an audit: a first reading
	// from the start, or any reading of a directory without a state.
	if !c.mirror.needs(c.head) && c.need >= c.head.First && (c.held != nil || c.site.web != nil && c.need > 0) {
		c.batch = spool.New(batchMemory)
		return c.addFromHead(c.from)
	}

	var copies []site.Dir
	if kept := c.keptPages(); kept != "" {
		copies = append(copies, kept)
	}
	if c.mirror != nil {
		copies = append(copies, c.mirror.dir)
	}
	distrusted := map[string]bool{}
	for start := c.firstPage(); ; {
		store := &pageStore{Store: c.site, keep: c.keptPages(), copies: copies, distrusted: distrusted}
		err := c.walk(store, &start)
		store.close()
		failed, onPage := errors.AsType[*site.PageError](err)
		switch {
		case err == nil:
			return nil
		case errors.Is(err, errTooLate):
			continue
		case onPage && diag.StatusOf(err) == diag.Unavailable:
			// Only this page can be at fault: it was cut short. The other copies stay.
			path := wire.PagePath(failed.Page)
			store.forget(path)
			if !store.usedCopy(path) {
				return err
			}
			distrusted[path] = true
		default:
			// Any copy may be at fault. Judge the site only by what it serves now.
			store.forget("")
			if !store.usedCopy("") {
				return err
			}
			copies = nil
		}
		if c.mirror != nil {
			c.mirror.suspect = true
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

// walk fills the batch from page *start on. If that is too late, it lowers it.
func (c *catchUp) walk(store site.Store, start *int64) error {
	if c.batch != nil {
		_ = c.batch.Close()
	}
	c.batch = spool.New(batchMemory)
	c.mirror.discard()
	route := site.Route{Store: store, Head: c.head, From: site.Anywhere(*start), Last: c.head.LastPage,
		Ring: c.head.Ring(c.Pins), Audit: true}
	reached := c.need
	var fork *earlierHead
	forkProven := false
	err := site.Walk(route, func(p *site.Page) ([]byte, error) {
		return c.format(p.Cut(c.from, c.head.Count()))
	}, func(p *site.Page, text []byte) error {
		if p.Number == *start && p.First > c.need {
			*start = min(*start-1, int64(float64(*start)*float64(c.need)/float64(p.First)))
			return errTooLate
		}
		for i, a := range c.earlier {
			if fork == nil && !site.Agree(p.Cut(0, c.head.Count()), a.Span) {
				fork, forkProven = &c.earlier[i], p.Signer.Same(c.head.Signer)
			}
		}
		reached = max(reached, p.End())
		if p.Frozen && p.End() <= c.head.Count() {
			c.nextPage = max(c.nextPage, p.Number+1)
		}
		c.Log.Progress("verifying record", p.End(), c.head.Count())
		if _, err := c.batch.Write(text); err != nil {
			return err
		}
		return c.mirror.stage(p, c.head)
	})

	unavailable := diag.StatusOf(err) == diag.Unavailable
	if unavailable && reached >= c.head.First && !c.mirror.needs(c.head) {
		c.Log.Warnf("%v; took its records from the head", err)
		err = c.addFromHead(max(reached, c.from))
	}
	if fork != nil && (err == nil || unavailable && forkProven) {
		return c.rewritten(c.head, *fork)
	}
	return err
}

func (c *catchUp) addFromHead(from int64) error {
	text, err := c.format(c.head.Cut(from, c.head.Count()))
	if err == nil {
		_, err = c.batch.Write(text)
	}
	return err
}
