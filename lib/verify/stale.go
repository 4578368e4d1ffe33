package verify

import (
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

func (r *run) maxAge(head *site.Head) time.Duration {
	if r.MaxAge > 0 {
		return r.MaxAge
	}
	return wire.StaleAfter * head.Cadence
}

func ageOf(t wire.Time) time.Duration { return time.Since(t.Std()).Round(time.Second) }

// staleness returns an error unless the head is fresh.
func (r *run) staleness(head *site.Head) error {
	err := checkDate("the head", head.GeneratedAt, r.maxAge(head))
	if err == nil && head == r.held && r.state.HeadAhead {
		return diag.Stale.Errorf("stale: the head was dated in the future (%s) when it arrived", head.GeneratedAt)
	}
	return err
}

// checkDate returns an error unless a document of this date is fresh.
func checkDate(what string, date wire.Time, limit time.Duration) error {
	switch age := ageOf(date); {
	case date.Ahead(time.Now()):
		return diag.Hint(diag.Stale.Errorf("stale: %s is dated %s, which is %s in the future", what, date, -age),
			"this machine's clock or the publisher's is wrong; what was delivered is authentic all the same")
	case time.Since(date.Std()) > limit:
		return diag.Hint(diag.Stale.Errorf("stale: %s is %s old, from %s, and the limit is %s", what, age, date, limit),
			"the publisher has stopped, or a cache is stuck; what was delivered is authentic, but may be out of date")
	}
	return nil
}

// outOfTouch turns a temporary failure into a stale one: the held head is too old to wait on.
func (r *run) outOfTouch(failure error) error {
	return diag.Hint(
		diag.Stale.Errorf("stale: the head held is from %s, and the poll failed: %s", r.held.GeneratedAt, failure.Error()),
		"nothing is lost; if this machine is online, the site may have moved or closed, so ask the publisher")
}
