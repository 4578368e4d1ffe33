package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	perHost = 2
	// After perHost timeouts in a row a host gets only briefWait to answer,
	// and after twice as many its other sources are left for the next run.
	briefWait = 2 * time.Second

	// A run waits out a pause of up to shortPause, until it has waited maxPaused
	// for that host, or maxRetries pauses in a row have not helped.
	shortPause = 30 * time.Second
	maxPaused  = 2 * time.Minute
	// A 429 that gives no time gets firstGuess, and if that does not help, secondGuess.
	firstGuess  = 2 * time.Second
	secondGuess = 15 * time.Minute
)

var (
	// ErrHeldBack marks a request that was not made, for the host's sake or ours.
	ErrHeldBack = errors.New("not asked")
	// ErrBusy marks a request that the host put off.
	ErrBusy = errors.New("the host is busy")

	errRetrySoon = errors.New("the pause is short")
)

// pause is a time in which a host is left alone. It is kept between runs.
type pause struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Guessed is set if the host did not say for how long.
	Guessed bool `json:"guessed,omitzero"`
}

func (p pause) String() string {
	if p.Guessed {
		return fmt.Sprintf("it refuses too many requests, and is left alone until %s", wire.Ceil(p.Until))
	}
	return fmt.Sprintf("it sent Retry-After, and is left alone until %s", wire.Ceil(p.Until))
}

// host is what all the sources on one host share.
type host struct {
	file  string
	slots *semaphore.Weighted

	mu     sync.Mutex
	pause  pause
	paused time.Duration // in this run
	// pauses and timeouts count those in a row.
	pauses, timeouts int
}

type hosts struct {
	mu  sync.Mutex
	all map[string]*host
}

func (c *Client) host(name string) *host {
	c.hosts.mu.Lock()
	defer c.hosts.mu.Unlock()
	if h := c.hosts.all[name]; h != nil {
		return h
	}
	h := &host{file: cache.Name(name) + ".host", slots: semaphore.NewWeighted(perHost)}
	// A pause that starts in the future was timed by a wrong clock.
	kept := cache.Load[pause](c.Cache, h.file)
	if !wire.Floor(kept.From).Ahead(c.Clock.Now()) && (!kept.Guessed || !c.Force) {
		h.pause = kept
	}
	if c.hosts.all == nil {
		c.hosts.all = map[string]*host{}
	}
	c.hosts.all[name] = h
	return h
}

// admit waits for a turn at h, and returns when it came. It takes the host's slot first, and holds
// no job during a pause, so that one host never uses up the jobs. The caller releases both.
func (c *Client) admit(ctx context.Context, h *host) (time.Time, error) {
	err := h.slots.Acquire(ctx, 1)
	if err != nil {
		return time.Time{}, err
	}
	for err == nil && c.jobs.Acquire(ctx, 1) == nil {
		now := c.Clock.Now()
		var until time.Time
		until, err = h.openAt(now)
		if err == nil && until.IsZero() {
			return now, nil
		}
		c.jobs.Release(1)
		c.Clock.WaitUntil(ctx, until)
	}
	h.slots.Release(1)
	return time.Time{}, cmp.Or(err, ctx.Err())
}

// openAt returns the end of a pause that is worth waiting for, or the zero time if there is none.
func (h *host) openAt(now time.Time) (time.Time, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.timeouts >= 2*perHost:
		return time.Time{}, fmt.Errorf("%w: the host's last %d requests timed out", ErrHeldBack, h.timeouts)
	case !now.Before(h.pause.Until):
		return time.Time{}, nil
	case h.worthWaiting(now):
		return h.pause.Until, nil
	}
	return time.Time{}, fmt.Errorf("%w: %w: %s", ErrHeldBack, ErrBusy, h.pause)
}

func (h *host) worthWaiting(now time.Time) bool {
	return h.pause.Until.Sub(now) <= shortPause && h.paused <= maxPaused && h.pauses <= maxRetries
}

// backOff pauses a host that put off a request, for as long as it asked if it did.
func (c *Client) backOff(h *host, sent time.Time, asked time.Duration) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := c.Clock.Now()
	// A request that was under way when a pause began does not show that it failed to help.
	if !sent.Before(h.pause.Until) {
		h.pauses++
	}
	next := pause{From: now, Until: now.Add(asked)}
	switch {
	case asked > 0:
	case h.pauses > 1:
		next.Until, next.Guessed = now.Add(secondGuess), true
	default:
		next.Until, next.Guessed = now.Add(firstGuess), true
	}
	if longer := min(next.Until.Sub(h.pause.Until), next.Until.Sub(now)); longer > 0 {
		h.pause = next
		h.paused += longer
		c.Cache.Save(h.file, next)
	}
	err := fmt.Errorf("%w: %s", ErrBusy, h.pause)
	if h.worthWaiting(now) {
		return diag.Mark(err, errRetrySoon)
	}
	return err
}

// served notes a request that was not put off.
func (h *host) served() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pauses = 0
}

func (h *host) countTimeout(timedOut bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if timedOut {
		h.timeouts++
	} else {
		h.timeouts = 0
	}
}

func (h *host) struggling() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.timeouts >= perHost
}
