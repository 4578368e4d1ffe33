package verify

import (
	"errors"
	"slices"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// catchUp reads the pages that lead to a run's head.
type catchUp struct {
	*run
	pages   *pageStore
	earlier []earlierHead
	// need is a position from which on every record must be hashed into the head's chain.
	need int64
	// startIsDoubtful says that the first page was chosen without a watermark that can be trusted.
	// A wrong choice cannot make a cited record appear, so it is doubted only if the record is not found.
	startIsDoubtful bool

	// reached is where the good pages end. fork is an earlier head that one of them
	// contradicts, and forkSigned says that the site's own key signed that page.
	reached    int64
	fork       *earlierHead
	forkSigned bool
}

// errTooLate means that the first page read starts after the position needed.
var errTooLate = errors.New("started too late")

// forkError means that the pages lead to the head, but not through an earlier one.
type forkError struct{ earlier earlierHead }

func (forkError) Error() string { return "the pages contradict an earlier head" }

// catchUp queues the records from the run's start to the head's count, and
// checks the pages against those earlier heads that the head does not reach.
func (r *run) catchUp(earlier []earlierHead) error {
	c := &catchUp{run: r, earlier: earlier, need: r.from}
	if !r.SinceTime.IsZero() {
		c.need = r.head.First - 1 // and as much further back as the watermarks say
	}
	for _, e := range earlier {
		c.need = min(c.need, e.Count())
	}
	c.reset()
	r.onClose(func() { r.records.close() })

	// The head's own records will do for a follower, and spare a host. But a
	// first reading of a directory, or of a whole site, is an audit of its pages.
	isAudit := r.held == nil && (r.site.web == nil || c.need == 0)
	if c.need >= r.head.First && !isAudit && !r.mirror.needs(r.head) {
		return c.enqueue(r.head.Span)
	}

	c.pages = r.newPageStore()
	defer c.pages.forgetPeeked()
	for {
		err := c.readPages()
		if err == nil || r.ctx.Err() != nil || !c.pages.distrustCopies(err) {
			return err
		}
		if r.mirror != nil {
			r.mirror.suspect = true
		}
	}
}

// reset drops whatever an earlier attempt gathered.
func (c *catchUp) reset() {
	if c.records != nil {
		c.records.close()
	}
	c.records = newQueue(c.head.Count()-c.from, c.Current)
	c.mirror.discard()
	c.nextPage = max(c.head.LastPage, c.state.Page)
	c.reached, c.fork = c.need, nil
}

// readPages makes one attempt at the pages.
func (c *catchUp) readPages() error {
	first, err := c.firstPage()
	if err == nil {
		err = c.readFrom(first)
	}
	mayHaveMissedCited := err == nil && c.startIsDoubtful && c.records.size == 0
	if errors.Is(err, errTooLate) || mayHaveMissedCited {
		return c.readFrom(0)
	}
	return err
}

// readFrom queues the records from one page on. The head makes up for a missing page whose records it holds.
func (c *catchUp) readFrom(first int64) error {
	c.reset()
	err := c.walk(first)
	hostLacksPage := c.pages.hostLacks(err)
	headHasTheRest := c.reached >= c.head.First && !c.mirror.needs(c.head)
	if hostLacksPage && headHasTheRest && c.ctx.Err() == nil {
		c.Log.Warnf("%v; took its records from the head", err)
		err = c.enqueue(c.head.Cut(c.reached, c.head.Count()))
	}
	// A page proves a fork by leading to the head, or else by its own signature.
	if c.fork != nil && (err == nil || hostLacksPage && c.forkSigned) {
		return forkError{*c.fork}
	}
	return err
}

// route leads from one page to another, and checks the pages' own signatures.
func (c *catchUp) route(first, last int64) site.Route {
	return site.Route{Store: c.pages, Head: c.head, From: site.Anywhere(first), Last: last, Ring: c.head.Ring(c.pins)}
}

// walk verifies every page from first on, and every record in them.
func (c *catchUp) walk(first int64) error {
	route := c.route(first, c.head.LastPage)
	route.Audit = true
	stopIfCancelled := func(*site.Page) (struct{}, error) { return struct{}{}, c.ctx.Err() }
	return site.Walk(route, stopIfCancelled, func(p *site.Page, _ struct{}) error {
		if p.Number == first && p.First > c.need {
			return errTooLate
		}
		if err := c.compare(p); err != nil {
			return err
		}
		c.reached = max(c.reached, p.End())
		if p.Frozen && p.End() <= c.head.Count() {
			c.nextPage = max(c.nextPage, p.Number+1)
		}
		c.Log.Progress("verifying record", p.End(), c.head.Count())
		if err := c.enqueue(p.Span); err != nil {
			return err
		}
		return c.mirror.stage(p, c.head)
	})
}

// compare holds a page against the earlier heads, until one of them shows a fork.
func (c *catchUp) compare(p *site.Page) error {
	covered := p.Cut(0, c.head.Count())
	for _, e := range c.earlier {
		if c.fork != nil {
			return nil
		}
		if !site.Agree(covered, e.Span) {
			c.fork, c.forkSigned = &e, p.Signer.Same(c.head.Signer)
		} else if err := e.checkWatermarks(covered); err != nil {
			return err
		}
	}
	return nil
}

// enqueue takes the records of s that lie between the run's start and the head's count.
func (c *catchUp) enqueue(s wire.Span) error {
	records := s.Cut(c.from, c.head.Count()).Records
	if c.records.size > 0 {
		return c.records.add(records)
	}
	if start := slices.IndexFunc(records, c.isStart); start >= 0 {
		return c.records.add(records[start:])
	}
	return nil
}
