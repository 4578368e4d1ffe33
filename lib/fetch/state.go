package fetch

import (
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
	"github.com/rsas-feed/rsas/lib/release"
	"github.com/rsas-feed/rsas/lib/wire"
)

const day = 24 * time.Hour

// state is what is remembered of one source, in one file. Beside that file are the items of the accepted poll.
type state struct {
	Asked    asked    `json:"asked"`
	Accepted accepted `json:"accepted"`
	Told     told     `json:"told,omitzero"`
}

// asked is how asking for a feed has gone. It is forgotten when the request changes.
type asked struct {
	// Request is the [requestDigest].
	Request string `json:"request"`
	// At is when the latest poll began, and QueuedAt is the source's place in its host's queue.
	At       time.Time `json:"at,omitzero"`
	QueuedAt time.Time `json:"queued_at,omitzero"`

	// Failures counts the polls that failed in a row. Status and Error are those of the latest.
	Failures     int       `json:"failures,omitzero"`
	Status       int       `json:"status,omitzero"`
	Error        string    `json:"error,omitzero"`
	FailingSince wire.Time `json:"failing_since,omitzero"`

	// SuccessAt is when the feed was last seen to be as the accepted poll has it.
	SuccessAt     wire.Time `json:"success_at,omitzero"`
	MaxAgeSeconds int64     `json:"max_age_seconds,omitzero"`
	MovedTo       string    `json:"moved_to,omitzero"`

	// The rest is about the latest document. Held says why it was not
	// accepted, if it was not, and HeldSince when the first was that has not been.
	Digest     uint32            `json:"digest,omitzero"`
	Title      string            `json:"title,omitzero"`
	Held       string            `json:"held,omitzero"`
	HeldSince  wire.Time         `json:"held_since,omitzero"`
	Validators client.Validators `json:"validators,omitzero"`
	// Stuck is set if it has changed under these validators, which are then worthless.
	Stuck bool `json:"stuck,omitzero"`
	// FullAt is when it last came in full and counted as a change.
	FullAt time.Time `json:"full_at,omitzero"`
}

// accepted is about the latest poll that was passed on, which the next is judged against.
type accepted struct {
	At wire.Time `json:"at,omitzero"`
	// Taken is At as it was when the outbox was last found empty. If the site then
	// knows of no poll that late, it has been restored or made anew, and Lost is set.
	Taken wire.Time `json:"taken,omitzero"`
	Lost  bool      `json:"lost,omitzero"`
	// Sum is the checksum of the stored items. A poll that is Empty leaves
	// those of the one before, since it does not show where the feed has got to.
	Sum   uint32 `json:"sum,omitzero"`
	Empty bool   `json:"empty,omitzero"`
	Title string `json:"title,omitzero"`
	// Most is the most items in any poll.
	Most       int       `json:"most,omitzero"`
	LastItemAt wire.Time `json:"last_item_at,omitzero"`

	// Rules is the [rulesDigest] under which it was last passed on, and Outcome what came of that.
	Rules   string  `json:"rules,omitzero"`
	Outcome outcome `json:"outcome,omitzero"`
	// Held is how many polls were on the source's shelf.
	Held int `json:"held,omitzero"`

	// GapAt is when a gap last stayed open. If a passing fault kept it open,
	// BeforeGap marks its far side, and Tries counts the polls that tried to close it.
	GapAt     wire.Time `json:"gap_at,omitzero"`
	BeforeGap marks     `json:"before_gap,omitempty"`
	Tries     int       `json:"tries,omitzero"`
}

// requestDigest changes with anything that could change the items that are stored for a source.
func requestDigest(s *registry.Source, brief bool) string {
	parts := []string{feed.Version, fmt.Sprint(brief), s.Charset, s.Secrets.Fingerprint(), s.FeedURL}
	if s.URL == nil {
		path, _ := filepath.Abs(s.Path)
		return cache.Name(append(parts, path)...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		parts = append(parts, name, s.Headers[name])
	}
	return cache.Name(append(parts, s.URL.String())...)
}

// rulesDigest changes with anything that could change what becomes of stored or held items.
func rulesDigest(s *registry.Source) string {
	parts := []string{release.Version, fmt.Sprint(s.Since.Unix(), s.Accept.Unix(), s.MaxItems)}
	for _, program := range s.Filters {
		parts = append(parts, program.Source)
	}
	return cache.Name(parts...)
}

// mendTimes takes each time that a wrong clock put in the future to be the present.
func (s *state) mendTimes(now time.Time) {
	if s.Asked.QueuedAt.After(now) {
		s.Asked.QueuedAt = time.Time{}
	}
	asked, accepted := &s.Asked, &s.Accepted
	for _, t := range []*wire.Time{&asked.SuccessAt, &asked.FailingSince, &accepted.At, &accepted.Taken, &accepted.GapAt} {
		*t = notAfter(*t, now)
	}
}

func notAfter(t wire.Time, now time.Time) wire.Time {
	if t.Ahead(now) {
		return wire.Ceil(now)
	}
	return t
}

// backOff returns the least wait after the latest poll. An outage is
// drawn out by no more than an eighth, so that a daily one costs little.
func (a *asked) backOff() time.Duration {
	share := min(a.At.Sub(a.FailingSince.Std())/8, day)
	switch {
	case a.Status == http.StatusGone:
		return day
	case a.Failures < 2:
		return 0
	case a.Status == http.StatusNotFound: // which is no sign of a host that needs a rest
		return share
	}
	return max(share, time.Minute)
}

// dueAt returns when a source may next be asked, and whether it is max-age that puts it off until then.
// Waits are shortened a little, so that a cron job at exactly the interval is not turned away every other time.
func (a *asked) dueAt(s *registry.Source) (at time.Time, byMaxAge bool) {
	wait := max(s.Interval, a.backOff())
	fresh := time.Duration(a.MaxAgeSeconds) * time.Second
	if fresh > wait && !s.OwnInterval {
		return a.At.Add(fresh - fresh/50), true
	}
	return a.At.Add(wait - wait/10), false
}

// due also holds if the clock has gone back.
func (a *asked) due(s *registry.Source, now time.Time) bool {
	dueAt, _ := a.dueAt(s)
	return s.URL == nil || a.At.IsZero() || now.Before(a.At) || !now.Before(dueAt)
}

// dueInFull reports whether this is the last poll within a day of the last full
// one. Some hosts answer 304 for ever, and a stage may have put off an item.
func (a *asked) dueInFull(s *registry.Source, now time.Time) bool {
	age := now.Sub(a.FullAt)
	return age < 0 || age > day-max(s.Interval, time.Hour)
}

// maxAge returns how much longer Cache-Control says that a response is fresh, up to a day.
func maxAge(header http.Header) time.Duration {
	var fresh time.Duration
	for directive := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Cache-Control"), ",")), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(directive), "="); name {
		case "max-age":
			fresh, _ = web.Seconds(value, day)
		case "no-cache", "no-store":
			if value == "" {
				return 0
			}
		}
	}
	age, _ := web.Seconds(header.Get("Age"), day)
	return max(fresh-age, 0)
}
