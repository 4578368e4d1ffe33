package fetch

import (
	"net/http"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/web"
)

// longestWait caps every wait that the curator did not choose, but for Retry-After.
const longestWait = 24 * time.Hour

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
