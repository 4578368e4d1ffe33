// Package duration reads lengths of time as people write them in flags and
// in the registry.
package duration

import (
	"fmt"
	"strings"
	"time"
)

const longest = 200 * 365 * 24 * time.Hour

// Parse reads what [time.ParseDuration] reads, in any letter case but for the
// ambiguous "M", and also days ("7d"). It refuses negative durations.
func Parse(s string) (time.Duration, error) {
	text, scale := strings.ToLower(strings.TrimSpace(s)), time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && !strings.ContainsAny(days, "hms") {
		text, scale = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > longest/scale || strings.Contains(s, "M") {
		return 0, fmt.Errorf("%q is not a duration such as 90s, 30m, 1h or 7d", s)
	}
	return d * scale, nil
}
