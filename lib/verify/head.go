package verify

import (
	"errors"
	"fmt"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/web"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/verify/internal/remote"
	"github.com/rsas-feed/rsas/lib/wire"
)

// poll returns the head to go by: the site's, or the held one if that is as
// new or it is too soon to ask.
func (r *run) poll() (*site.Head, error) {
	// After pins have changed, the held head still shows history, but is not gone by.
	ring, heldIsPinned := r.pins, false
	if r.held != nil {
		if _, err := r.pins.Verify(r.held.Object); err == nil {
			ring, heldIsPinned = r.held.Ring(r.pins), true
		}
	}
	if r.site.web != nil {
		if err := r.awaitTurn(heldIsPinned); err != nil || r.tooSoon {
			return r.held, err
		}
	}

	head, err := site.ReadHead(r.site, ring)
	switch {
	case errors.Is(err, remote.ErrNotModified):
		return r.held, nil
	case err != nil:
		return nil, err
	case r.held != nil:
		return r.choose(head, heldIsPinned)
	}
	return r.adopt(head), nil
}

// choose returns the newer of the site's head and the held one, if they are of one history.
func (r *run) choose(head *site.Head, heldIsPinned bool) (*site.Head, error) {
	held := r.held
	sameKey, shorter := held.Signer.Same(head.Signer), head.Count() < held.Count()
	newerBy := head.GeneratedAt.Sub(held.GeneratedAt)
	switch {
	case held.Retires(head.Signer):
		if heldIsPinned && head.Count() <= held.Count() && site.Agree(head.Span, held.Span) {
			return held, nil // a cache's copy from before the rotation
		}
		return nil, diag.Hint(
			fmt.Errorf("%s is signed by key %q, which the publisher has retired", wire.HeadPath, head.Signer.Kid),
			"pin only key %q; if this lasts, the old key may have been stolen", held.Signer.Kid)
	case !sameKey && !head.Retires(held.Signer):
		return nil, diag.Hint(
			diag.Usage.Errorf("the state in %s follows another publication, signed by %s", r.State, held.Signer),
			"give each publication its own state directory")
	case contradicts(head, held, r.state.HeadAhead):
		return nil, r.rewritten(head, r.heldHead())
	case shorter && !heldIsPinned:
		return nil, behind(head, r.heldHead())
	case shorter:
		if newerBy > 0 {
			r.Log.Warnf("ignored a head that is dated later than the one held but has %d records, not %d; "+
				"the publisher may have restored a backup", head.Count(), held.Count())
		}
		return held, nil
	case head.Count() == held.Count() && sameKey && newerBy < 0 && !r.state.HeadAhead:
		return held, nil
	}
	return r.adopt(head), nil
}

// adopt makes head the one that the next state holds.
func (r *run) adopt(head *site.Head) *site.Head {
	r.next.Head, r.next.Key = string(head.Raw), head.Signer.String()
	r.next.HeadAhead = head.GeneratedAt.Ahead(time.Now())
	if r.site.web != nil {
		r.next.Validators = r.site.web.Known
	}
	return head
}

// pollInterval is the cadence, but at most a day, so that a mistyped one cannot silence consumers.
func pollInterval(head *site.Head) time.Duration { return min(head.Cadence, 24*time.Hour) }

// awaitTurn sets r.tooSoon unless the host may be asked. It waits out the last
// tenth of the interval, if that is all that is left.
func (r *run) awaitTurn(heldIsPinned bool) error {
	r.next.moveTo(r.site.name)
	if wait := time.Until(r.next.RetryAt); wait > 0 && wait <= web.MaxRetryAfter {
		return diag.Unavailable.Errorf("the host sent Retry-After, until %s", wire.Ceil(r.next.RetryAt))
	}
	lastPoll := r.next.PolledAt
	r.next.PolledAt = time.Now()
	if !heldIsPinned {
		return nil
	}
	if !r.state.HeadAhead {
		r.site.web.Known = r.next.Validators
	}
	interval := pollInterval(r.held)
	dueAt := lastPoll.Add(interval)
	wait := time.Until(dueAt)
	clockWentBack := wait > interval
	switch {
	case r.Force || wait <= 0 || clockWentBack:
		return nil
	case wait > interval/10:
		r.next.PolledAt, r.tooSoon = lastPoll, true
		return nil
	}
	r.next.PolledAt = dueAt // and not a moment later, or the wait would grow with every run
	select {
	case <-time.After(wait):
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}
