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
	ring, trusted := r.pins, false
	if r.held != nil {
		_, err := r.pins.Verify(r.held.Object)
		trusted = err == nil
		if trusted {
			ring = r.held.Ring(r.pins)
		}
	}
	if r.site.web != nil {
		if due, err := r.await(trusted); !due {
			return r.held, err
		}
	}

	head, err := site.ReadHead(r.site, ring)
	switch {
	case errors.Is(err, remote.ErrNotModified):
		return r.held, nil
	case err != nil:
		return nil, err
	case r.held == nil:
		return r.adopt(head), nil
	}
	held := r.held
	if held.Retires(head.Signer) {
		if !trusted || head.Count() > held.Count() || !site.Agree(head.Span, held.Span) {
			return nil, diag.Hint(fmt.Errorf("%s is signed by key %q, which the publisher has retired", wire.HeadPath,
				head.Signer.Kid),
				"pin only key %q; if this lasts, the old key may have been stolen", held.Signer.Kid)
		}
		return held, nil // a cache's copy from before the rotation
	}
	if !held.Signer.Same(head.Signer) && !head.Retires(held.Signer) {
		return nil, diag.Hint(diag.Usage.Errorf("the state in %s follows another publication, signed by %s", r.State,
			held.Signer),
			"give each publication its own state directory")
	}
	if contradicts(head, held, r.state.HeadAhead) {
		return nil, r.rewritten(head, r.heldHead())
	}

	later := head.GeneratedAt.Sub(held.GeneratedAt)
	switch {
	case head.Count() < held.Count() && !trusted:
		return nil, behind(head, r.heldHead())
	case head.Count() < held.Count():
		if later > 0 {
			r.Log.Warnf("ignored a head that is dated later than the one held but has %d records, not %d; "+
				"the publisher may have restored a backup", head.Count(), held.Count())
		}
		return held, nil
	case head.Count() == held.Count() && later < 0 && !r.state.HeadAhead && held.Signer.Same(head.Signer):
		return held, nil
	}
	return r.adopt(head), nil
}

func (r *run) adopt(head *site.Head) *site.Head {
	r.next.Head, r.next.Key, r.next.HeadAhead = string(head.Raw), head.Signer.String(), head.GeneratedAt.Ahead(r.now())
	if r.site.web != nil {
		r.next.Validators = r.site.web.Known
	}
	return head
}

// longestWait keeps a head with a mistyped cadence from silencing its consumers.
const longestWait = 24 * time.Hour

// await reports whether the host may be asked, after waiting out the last
// tenth of the cadence if that is all that is left.
func (r *run) await(trusted bool) (due bool, err error) {
	now := r.now()
	if r.state.Location != r.site.name {
		r.next.Location, r.next.PolledAt, r.next.Validators = r.site.name, now, web.Validators{}
		return true, nil
	}
	if wait := r.state.RetryAt.Sub(now); wait > 0 && wait <= web.MaxRetryAfter {
		return false, diag.Unavailable.Errorf("the host sent Retry-After, until %s", wire.Ceil(r.state.RetryAt))
	}
	r.next.PolledAt = now
	if !trusted {
		return true, nil
	}
	if !r.state.HeadAhead {
		r.site.web.Known = r.state.Validators
	}
	interval := min(r.held.Cadence, longestWait)
	dueAt := r.state.PolledAt.Add(interval)
	wait := dueAt.Sub(now)
	switch {
	case r.Force || wait <= 0 || wait > interval: // the last if the clock has gone back
		return true, nil
	case wait > interval/10:
		r.next.PolledAt, r.dueIn = r.state.PolledAt, wait
		return false, nil
	}
	r.next.PolledAt = dueAt // and not a moment later, or the wait would grow with every run
	select {
	case <-r.after(wait):
		return true, nil
	case <-r.ctx.Done():
		return false, r.ctx.Err()
	}
}
