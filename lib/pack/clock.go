package pack

import (
	"fmt"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/wire"
)

// leap is a step from the date of one head to that of the next, far longer than
// any run is late. Either publishing had stopped, or the clock jumped ahead.
type leap struct {
	From wire.Time `json:"from"`
	To   wire.Time `json:"to"`
}

// leapFactor is how many times the usual delay a step must be, to be a leap.
const leapFactor = 30

// usualDelay is how long after a head the next may come, without anything unusual.
func usualDelay(head *wire.Head) time.Duration {
	return max(24*time.Hour, wire.StaleAfter*head.Cadence)
}

// undone reports whether now is about when the head after this one would be
// due, had the leap never happened. A clock that goes back by accident is most
// unlikely to land just there, and is then still past every head before the leap.
func (l leap) undone(head *wire.Head, now time.Time) bool {
	sinceLeap := head.GeneratedAt.Sub(l.To)
	delay := now.Sub(l.From.Std().Add(sinceLeap))
	return !l.To.IsZero() && sinceLeap >= 0 && delay >= -wire.MaxSkew && delay <= usualDelay(head)
}

// checkClock refuses to date a head before the one that it replaces, unless it
// is that one's date which is wrong.
func (p *Publisher) checkClock(u *update, old *wire.Head) error {
	now := p.now()
	if !old.GeneratedAt.Ahead(now) {
		if u.head.GeneratedAt.Sub(old.GeneratedAt)/leapFactor > usualDelay(old) {
			u.written.Leap = leap{old.GeneratedAt, u.head.GeneratedAt}
		}
		return nil
	}
	if l := u.written.Leap; l.undone(old, now) {
		p.Log.Warnf("the clock jumped from %s to %s and has come back; replacing the head dated %s",
			l.From, l.To, old.GeneratedAt)
	} else if !p.Force {
		err := fmt.Errorf("the clock reads %s, but the site's head is dated %s", wire.Floor(now), old.GeneratedAt)
		return diag.Mark(err, ErrClock)
	}
	u.written.Leap = leap{}
	return nil
}
