package fetch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	perHost = 2
	// After perHost timeouts in a row a host gets only briefWait to answer,
	// and after twice as many its other sources are left for the next run.
	briefWait = 2 * time.Second
)

// errHeldBack marks a request that was not made, for the host's sake or ours.
var errHeldBack = errors.New("not asked")

// host is what all the sources on one host share.
type host struct {
	name  string
	slots *semaphore.Weighted

	mu       sync.Mutex
	retryAt  time.Time
	timeouts int // in a row
}

// hosts admits requests: perHost to each host, and jobs in all.
type hosts struct {
	cache *cache
	jobs  *semaphore.Weighted

	mu  sync.Mutex
	all map[string]*host
}

func (hs *hosts) get(name string) *host {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.all[name] == nil {
		hs.all[name] = &host{name: name, slots: semaphore.NewWeighted(perHost), retryAt: hs.cache.retryAt(name)}
	}
	return hs.all[name]
}

// enter waits for a turn at h. It takes the host's slot first, so that a queue
// at one host never uses up the jobs. The caller releases both.
func (hs *hosts) enter(ctx context.Context, h *host, now func() time.Time) (err error) {
	if err := h.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	if err := hs.jobs.Acquire(ctx, 1); err != nil {
		h.slots.Release(1)
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case now().Before(h.retryAt):
		err = fmt.Errorf("%w: the host sent Retry-After, until %s", errHeldBack, wire.Ceil(h.retryAt))
	case h.timeouts >= 2*perHost:
		err = fmt.Errorf("%w: the host's last %d requests timed out", errHeldBack, h.timeouts)
	default:
		return nil
	}
	h.slots.Release(1)
	hs.jobs.Release(1)
	return err
}

func (h *host) struggling() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.timeouts >= perHost
}

// leave ends a request at h, and gives up the host's slot.
func (hs *hosts) leave(h *host, timedOut bool, retryAt time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.slots.Release(1)
	if h.timeouts++; !timedOut {
		h.timeouts = 0
	}
	if retryAt.After(h.retryAt) {
		h.retryAt = retryAt
		hs.cache.saveRetryAt(h.name, retryAt)
	}
}
