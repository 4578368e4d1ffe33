package wire

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Time is a whole second in UTC. The zero value means absent.
type Time struct{ at time.Time }

// Floor returns the last whole second at or before t.
func Floor(t time.Time) Time { return Time{t.Truncate(time.Second).UTC()} }

// Ceil returns the first whole second at or after t, so that "no later than"
// stays true.
func Ceil(t time.Time) Time { return Floor(t.Add(time.Second - 1)) }

// Std returns t as the standard library's type.
func (t Time) Std() time.Time { return t.at }

// IsZero reports whether t is absent.
func (t Time) IsZero() bool { return t.at.IsZero() }

// Sub returns t minus u.
func (t Time) Sub(u Time) time.Duration { return t.at.Sub(u.at) }

// Ahead reports whether t is too far past now to be believed.
func (t Time) Ahead(now time.Time) bool { return t.at.Sub(now) > MaxSkew }

// Later returns the later of t and u.
func Later(t, u Time) Time {
	if t.Sub(u) < 0 {
		return u
	}
	return t
}

func (t Time) String() string { return t.at.Format(time.RFC3339) }

// MarshalText implements [encoding.TextMarshaler].
func (t Time) MarshalText() ([]byte, error) { return t.at.MarshalText() }

// UnmarshalText accepts only the form 2026-01-02T03:04:05Z.
func (t *Time) UnmarshalText(text []byte) error {
	err := t.at.UnmarshalText(text)
	if err != nil || len(text) != len("2026-01-02T03:04:05Z") { // a fraction or an offset is longer
		return errors.New("not a time of the form 2026-01-02T03:04:05Z")
	}
	return nil
}

const longestDuration = 200 * 365 * 24 * time.Hour

// ParseDuration reads a cadence or the like as people write it: what
// [time.ParseDuration] reads, in any letter case but for the ambiguous "M",
// and also days ("7d"). It refuses negative durations.
func ParseDuration(s string) (time.Duration, error) {
	text, scale := strings.ToLower(strings.TrimSpace(s)), time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && !strings.ContainsAny(days, "hms") {
		text, scale = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > longestDuration/scale || strings.Contains(s, "M") {
		return 0, fmt.Errorf("%q is not a duration such as 90s, 30m, 1h or 7d", s)
	}
	return d * scale, nil
}
