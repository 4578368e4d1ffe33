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
	ring, trusted := r.Pins, false
	if r.held != nil {
		_, err := r.Pins.Verify(r.held.Object)
		trusted = err == nil
		if trusted {
			ring = r.held.Ring(r.Pins)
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
	if trusted {
		dueAt := r.state.PolledAt.Add(r.held.Cadence)
		switch wait := dueAt.Sub(now); {
		case wait <= 0 || wait > r.held.Cadence: // the second if the clock has gone back
		case wait > r.held.Cadence/10:
			r.remark = fmt.Sprintf("; not polled, the next poll is due in %s", wait.Round(time.Second))
			return false, nil
		default:
			r.sleep(wait)
			now = dueAt // and not a moment later, or the wait would grow with every run
		}
		if !r.state.HeadAhead {
			r.site.web.Known = r.state.Validators
		}
	}
	r.next.PolledAt = now
	return true, nil
}

// contradicts reports whether head cannot come from the same history as seen.
// A head too far behind to compare is a cache's copy, unless it is dated later.
func contradicts(head, seen *site.Head, undated bool) bool {
	return !site.Agree(head.Span, seen.Span) || head.Count() < seen.First && !undated &&
		head.GeneratedAt.Sub(seen.GeneratedAt) > 0
}

func behind(head *site.Head, a earlierHead) error {
	return diag.Hint(diag.Unavailable.Errorf("the site has %d records and does not extend %s, which has %d",
		head.Count(), a.name, a.Count()),
		"a cache may be serving an old head; if this lasts, or the site is your own copy, it is out of date")
}

// staleness returns an error unless the head is fresh.
func (r *run) staleness(head *site.Head) error {
	limit := r.MaxAge
	if limit == 0 {
		limit = wire.StaleAfter * head.Cadence
	}
	switch age := r.age(head); {
	case head.GeneratedAt.Ahead(r.now()):
		return diag.Hint(diag.Stale.Errorf("stale: the head is dated %s, which is %s in the future", head.GeneratedAt, -age),
			"this machine's clock or the publisher's is wrong; the records are authentic all the same")
	case head == r.held && r.state.HeadAhead:
		return diag.Stale.Errorf("stale: the head was dated in the future (%s) when it arrived", head.GeneratedAt)
	case r.now().Sub(head.GeneratedAt.Std()) > limit:
		return diag.Hint(diag.Stale.Errorf("stale: the head is %s old, from %s, and the limit is %s", age, head.GeneratedAt,
			limit),
			"the publisher has stopped, or a cache is stuck; the records are authentic, but newer ones may be missing")
	}
	return nil
}

func (r *run) age(head *site.Head) time.Duration {
	return r.now().Sub(head.GeneratedAt.Std()).Round(time.Second)
}

// explain gives the next step for an error in what the site served.
func explain(err error) error {
	unknown, isUnknown := errors.AsType[wire.UnknownKidError](err)
	switch {
	case diag.HintOf(err) != "":
		return err
	case isUnknown:
		return diag.Hint(err, "if the publisher has rotated keys, obtain key %q out of band, not from the site, and pin it",
			unknown.Kid)
	case errors.Is(err, wire.ErrBadSignature):
		return diag.Hint(err, "the pin is another publication's, or the file was altered; nothing was delivered")
	case diag.StatusOf(err) == diag.Unavailable:
		return diag.Hint(err, "nothing was delivered and nothing is lost; try again later, and check the location if this lasts")
	}
	return diag.Hint(err, "nothing was delivered; if this lasts, tell the publisher")
}
