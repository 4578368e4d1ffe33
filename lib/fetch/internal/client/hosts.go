package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/internal/web"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	perHost = 2
	// After perHost timeouts in a row a host gets only briefWait to answer,
	// and after twice as many its other sources are left for the next run.
	briefWait = 2 * time.Second

	// maxRun is how long after its start a run still waits for a host's turn.
	maxRun = 15 * time.Minute
	// shortPause is the longest that a run waits for a host that is in trouble, and not just keeping a pace.
	shortPause = 30 * time.Second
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

// reason says why a host is left alone.
type reason string

const (
	retryAfter reason = "it sent Retry-After"
	guessed    reason = "it refuses too many requests"
	rateLimit  reason = "its x-ratelimit-reset sets a pace"
	spacing    reason = "the registry's spacing sets a pace"
)

// pause is a time in which a host is left alone. It is kept between runs.
type pause struct {
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	Reason reason    `json:"reason"`
}

func (p pause) String() string {
	return fmt.Sprintf("%s, and it is left alone until %s", p.Reason, wire.Ceil(p.Until))
}

func (p pause) isPace() bool { return p.Reason == rateLimit || p.Reason == spacing }

// host is what all the sources on one host share.
type host struct {
	*Client
	file    string
	spacing time.Duration
	slots   *semaphore.Weighted

	mu    sync.Mutex
	pause pause
	// refusals and timeouts count those in a row.
	refusals, timeouts int
	refusedAt          time.Time
}

func (c *Client) host(name string) *host {
	c.hostsMu.Lock()
	defer c.hostsMu.Unlock()
	if h := c.hosts[name]; h != nil {
		return h
	}
	h := &host{Client: c, file: cache.Name(name) + ".host", spacing: c.Spacing[name]}
	h.slots = semaphore.NewWeighted(perHost)
	kept := c.Cache.Load[pause](h.file)
	byWrongClock := wire.Floor(kept.From).Ahead(time.Now())
	waived := c.Force && kept.Reason == guessed
	if !byWrongClock && !waived {
		h.pause = kept
	}
	c.hosts[name] = h
	return h
}

// admit waits for a turn, and returns how many of the host's slots it took. It holds no job while it
// waits, so that one host never uses up the jobs. The caller releases the slots and one job.
func (h *host) admit(ctx context.Context) (slots int64, err error) {
	for {
		slots = h.slotsEach()
		if err := h.slots.Acquire(ctx, slots); err != nil {
			return 0, err
		}
		if err := h.jobs.Acquire(ctx, 1); err != nil {
			h.slots.Release(slots)
			return 0, err
		}
		wait, err := h.opensIn()
		if err == nil && wait <= 0 {
			return slots, nil
		}
		h.jobs.Release(1)
		h.slots.Release(slots)
		if err != nil {
			return 0, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// slotsEach gives a host that keeps a pace one request at a time.
func (h *host) slotsEach() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.spacing > 0 || h.pause.isPace() {
		return perHost
	}
	return 1
}

// opensIn returns what is left of the pause, or an error if that is not worth waiting for.
func (h *host) opensIn() (time.Duration, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wait := time.Until(h.pause.Until)
	switch {
	case h.timeouts >= 2*perHost:
		return 0, fmt.Errorf("%w: the host's last %d requests timed out", ErrHeldBack, h.timeouts)
	case wait > 0 && !h.worthWaiting():
		return 0, fmt.Errorf("%w: %w: %s", ErrHeldBack, ErrBusy, h.pause)
	}
	return wait, nil
}

func (h *host) worthWaiting() bool {
	short := h.pause.isPace() || time.Until(h.pause.Until) <= shortPause
	inThisRun := h.pause.Until.Sub(h.began) <= maxRun
	return short && inThisRun && h.refusals <= maxRetries
}

// heed notes any pause that a response asks for. If the request was put off, the error says so.
func (h *host) heed(resp *http.Response, sent time.Time) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	asked, reset := web.RetryAfter(resp, time.Now()), rateLimitReset(resp)
	h.pauseFor(h.spacing, spacing)
	h.pauseFor(reset, rateLimit)
	h.pauseFor(asked, retryAfter)
	if asked == 0 && resp.StatusCode != http.StatusTooManyRequests {
		h.refusals = 0
		return nil
	}
	// A request that was under way when an earlier one was refused does not show that the pause failed to help.
	if h.refusals == 0 || sent.After(h.refusedAt) {
		h.refusals++
	}
	h.refusedAt = time.Now()
	switch {
	case asked > 0 || reset > 0:
	case h.refusals > 1:
		h.pauseFor(secondGuess, guessed)
	default:
		h.pauseFor(firstGuess, guessed)
	}
	err := fmt.Errorf("%w: %s", ErrBusy, h.pause)
	if h.worthWaiting() {
		return diag.Mark(err, errRetrySoon)
	}
	return err
}

// pauseFor never shortens a pause.
func (h *host) pauseFor(length time.Duration, why reason) {
	now := time.Now()
	if length > 0 && now.Add(length).After(h.pause.Until) {
		h.pause = pause{now, now.Add(length), why}
		h.Cache.Save(h.file, h.pause)
	}
}

// rateLimitReset returns how long it is until a host that has no request left for us allows more, or 0.
func rateLimitReset(resp *http.Response) time.Duration {
	remaining, err := strconv.ParseFloat(resp.Header.Get("X-Ratelimit-Remaining"), 64)
	usedUp := resp.StatusCode == http.StatusTooManyRequests || err == nil && remaining < 1
	if !usedUp {
		return 0
	}
	// Reddit gives the seconds that are left, GitHub a Unix time, and Mastodon a time in full.
	value := resp.Header.Get("X-Ratelimit-Reset")
	until, err := time.Parse(time.RFC3339, value)
	if err != nil {
		seconds, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return 0
		}
		if seconds <= web.MaxRetryAfter.Seconds() {
			return time.Duration(max(seconds, 0)+1) * time.Second // it may have been rounded down
		}
		until = time.Unix(int64(seconds), 0)
	}
	if wait := time.Until(until); wait > 0 && wait <= web.MaxRetryAfter {
		return wait
	}
	return 0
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
