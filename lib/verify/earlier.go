package verify

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/textfile"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// otherCopy is a saved head, or another copy of the site.
type otherCopy struct {
	name string
	raw  []byte    // a saved head
	site *location // or else where to get one
}

// earlierHead is a head that the site must extend.
type earlierHead struct {
	*site.Head
	otherCopy
}

func (r *run) heldHead() earlierHead {
	return earlierHead{r.held, otherCopy{name: "the head held in " + r.State}}
}

func (r *run) openExtends() error {
	for _, place := range r.Extends {
		if info, err := os.Stat(place); isURL(place) || err == nil && info.IsDir() {
			other, err := r.locate(place)
			if err != nil {
				return err
			}
			r.extends = append(r.extends, otherCopy{name: other.name, site: other})
			continue
		}
		raw, err := textfile.Read(place, wire.MaxHeadBytes)
		if err == nil {
			_, err = site.DecodeHeadUnverified(raw)
		}
		if inner, ok := errors.AsType[*os.PathError](err); ok {
			err = inner.Err
		}
		if err != nil {
			return diag.Hint(diag.Usage.Errorf("no head to extend in %s: %w", withoutSecrets(place), err),
				"give a saved copy of the site's %s, or the directory or URL of a mirror", wire.HeadPath)
		}
		r.extends = append(r.extends, otherCopy{name: place, raw: raw})
	}
	return nil
}

// checkHistory gathers the records, and checks that the site extends every
// earlier head. A copy that is out of reach or ahead fails the run only after
// the rest have been checked, so that it cannot hide a fork.
func (r *run) checkHistory() error {
	var earlier []earlierHead
	if r.held != nil {
		if err := r.heldHead().checkWatermarks(r.head.Span); err != nil {
			return err
		}
		earlier = append(earlier, r.heldHead())
	}
	if m := r.mirror; m != nil && m.raw != nil {
		e, err := r.readEarlier(otherCopy{name: m.dir.Path(wire.HeadPath), raw: m.raw})
		if err != nil {
			return err
		}
		m.head, earlier = e.Head, append(earlier, e)
	}

	var unavailable error
	var extended []string
	for _, other := range r.extends {
		if r.tooSoon && other.site != nil && other.site.web != nil {
			continue // other hosts are asked only when the site is
		}
		e, err := r.readEarlier(other)
		if err == nil && e.Count() > r.head.Count() {
			err = r.checkLonger(e)
		}
		switch {
		case errors.Is(err, ErrUnavailable):
			unavailable = cmp.Or(unavailable, err)
		case err != nil:
			return err
		case e.Count() < r.head.First: // so only pages can show that the site extends it
			chain := e.Chain().String()
			extended = append(extended, chain)
			if !slices.Contains(r.state.Extended, chain) {
				earlier = append(earlier, e)
			}
		}
	}
	if !r.tooSoon {
		r.next.Extended = extended
	}

	err := r.catchUp(earlier)
	if fork, ok := errors.AsType[forkError](err); ok {
		return r.rewritten(r.head, fork.earlier)
	}
	return cmp.Or(err, unavailable)
}

// readEarlier verifies the head of another copy, and checks what the two heads alone can show.
func (r *run) readEarlier(other otherCopy) (e earlierHead, err error) {
	e.otherCopy = other
	ring := r.head.Ring(r.pins)
	if other.site != nil {
		e.Head, err = site.ReadHead(other.site, ring)
	} else {
		e.Head, err = site.DecodeHead(other.raw, ring)
	}
	switch {
	case other.site != nil && errors.Is(err, ErrUnavailable):
		return e, notCompared(other, err)
	case err != nil:
		return e, diag.Hint(diag.Failed.Errorf("%s has no head of this publication: %w", other.name, err),
			"it must be signed by a pinned key, or by one that the site has retired")
	case contradicts(r.head, e.Head, false):
		return e, r.rewritten(r.head, e)
	}
	return e, e.checkWatermarks(r.head.Span)
}

// checkWatermarks fails if e and s, which have one chain, disagree on when the
// records before either were observed.
func (e earlierHead) checkWatermarks(s wire.Span) error {
	kept := e.Span
	if err := cmp.Or(s.Follow(e.Span), kept.Follow(s)); err != nil {
		return fmt.Errorf("the site contradicts %s: %w", e.name, err)
	}
	return nil
}

// checkLonger judges a head with more records than the site's. Either the site
// is behind, or the two have forked.
func (r *run) checkLonger(e earlierHead) error {
	if e.site == nil {
		return behind(r.head, e)
	}
	// With the roles swapped, the other copy's pages show whether it extends the site.
	other := &run{ctx: r.ctx, pins: r.head.Ring(r.pins), site: e.site, head: e.Head, held: r.head, from: e.Count()}
	defer other.close()
	err := other.catchUp([]earlierHead{{r.head, otherCopy{name: r.site.name}}})
	switch _, forked := errors.AsType[forkError](err); {
	case forked:
		return r.rewritten(r.head, e)
	case err != nil:
		return notCompared(e.otherCopy, err)
	case r.tooSoon:
		return nil // the site was not asked, and may well have caught up
	}
	return behind(r.head, e)
}

func notCompared(other otherCopy, err error) error {
	return diag.Hint(fmt.Errorf("comparing with %s: %w", other.name, err),
		"nothing was delivered or lost; if that copy has gone for good, stop comparing with it")
}

// contradicts reports whether head cannot come from the same history as seen.
// A head too far behind to compare is a cache's copy, unless it is dated later.
func contradicts(head, seen *site.Head, undated bool) bool {
	datedLater := !undated && head.GeneratedAt.Sub(seen.GeneratedAt) > 0
	return !site.Agree(head.Span, seen.Span) || head.Count() < seen.First && datedLater
}

func behind(head *site.Head, e earlierHead) error {
	return diag.Hint(diag.Unavailable.Errorf("the site has %d records and does not extend %s, which has %d",
		head.Count(), e.name, e.Count()),
		"a cache may be serving an old head; if this lasts, or the site is your own copy, it is out of date")
}
