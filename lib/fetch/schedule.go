package fetch

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/web"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	cacheVersion = 2
	// longestWait caps every wait that the curator did not choose, but for Retry-After.
	longestWait = 24 * time.Hour
)

// state is what is remembered of one address. Every registry that lists the
// address shares it, so that together they are as polite as one.
type state struct {
	// AskedAt is when the latest poll began, and QueuedAt is the source's place in its host's queue.
	AskedAt  time.Time `json:"asked_at"`
	QueuedAt time.Time `json:"queued_at"`
	// Failures counts the polls that failed in a row, and Error says why the latest did.
	// Flood is its number of items, if that was why.
	Failures int    `json:"failures,omitzero"`
	Error    string `json:"error,omitzero"`
	Gone     bool   `json:"gone,omitzero"`
	Flood    int    `json:"flood,omitzero"`

	// The rest comes from the latest poll that succeeded.
	ObservedAt    wire.Time         `json:"observed_at,omitzero"`
	LastItemAt    wire.Time         `json:"last_item_at,omitzero"`
	MaxAgeSeconds int64             `json:"max_age_seconds,omitzero"`
	MovedTo       string            `json:"moved_to,omitzero"`
	Validators    client.Validators `json:"validators,omitzero"`
	// FullAt is when the document itself last came. Stuck is set if it has
	// changed under these validators, which are then worthless.
	FullAt time.Time `json:"full_at,omitzero"`
	Stuck  bool      `json:"stuck,omitzero"`
	// ItemsSum ties the state to its file of items, which another run may have replaced.
	// The file starts with the newest page, of PageSize bytes, and goes on with any older ones.
	ItemsSum uint32 `json:"items_sum"`
	PageSum  uint32 `json:"page_sum"`
	PageSize int    `json:"page_size"`
	// BriefSum ties it to the brief copy of that page, if there is one.
	BriefSum uint32 `json:"brief_sum,omitzero"`

	// History is for the runs that are not for a publication.
	History history `json:"history,omitzero"`
}

// cacheKey changes with anything that could change a source's items, except its jq.
func cacheKey(s *registry.Source) string {
	parts := []string{fmt.Sprint(cacheVersion, feed.Version), s.Secrets.Fingerprint()}
	if s.URL == nil {
		path, _ := filepath.Abs(s.Path)
		return cache.Name(append(parts, path)...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		parts = append(parts, name, s.Headers[name])
	}
	return cache.Name(append(parts, s.URL.String())...)
}

// dueAt returns when a source may next be asked. Waits are shortened a little,
// so that a cron job at exactly the interval is not turned away every other time.
func (s *state) dueAt(interval time.Duration) time.Time {
	wait := interval
	switch {
	case s.Gone:
		wait = max(interval, longestWait)
	case s.Failures > 1:
		wait = max(interval, min(min(max(interval, time.Minute), longestWait)<<min(s.Failures-1, 12), longestWait))
	}
	maxAge := time.Duration(s.MaxAgeSeconds) * time.Second
	return s.AskedAt.Add(max(wait-wait/10, maxAge-maxAge/50))
}

// due also holds if the clock has gone back.
func (s *state) due(interval time.Duration, now time.Time) bool {
	return s.AskedAt.IsZero() || now.Before(s.AskedAt) || !now.Before(s.dueAt(interval))
}

// maxAge returns how much longer Cache-Control says that a response is fresh.
func maxAge(header http.Header) time.Duration {
	var fresh time.Duration
	for directive := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Cache-Control"), ",")), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(directive), "="); name {
		case "max-age":
			fresh, _ = web.Seconds(value, longestWait)
		case "no-cache", "no-store":
			if value == "" {
				return 0
			}
		}
	}
	age, _ := web.Seconds(header.Get("Age"), longestWait)
	return max(fresh-age, 0)
}

// trustsValidators reports whether a request may be conditional. Some hosts
// answer 304 for ever, so the last poll of each day is not.
func (s *state) trustsValidators(interval time.Duration, now time.Time) bool {
	age := now.Sub(s.FullAt)
	return !s.Stuck && s.Flood == 0 && age >= 0 && age <= longestWait-max(interval, time.Hour)
}

// notAfter returns t, unless it is in the future. Then the clock was wrong when
// t was taken, and all that is known is that it was no later than now.
func notAfter(t wire.Time, now time.Time) wire.Time {
	if t.Ahead(now) {
		return wire.Ceil(now)
	}
	return t
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) WaitUntil(ctx context.Context, t time.Time) {
	select {
	case <-time.After(time.Until(t)):
	case <-ctx.Done():
	}
}
