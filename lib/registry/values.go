package registry

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/net/html/charset"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/wire"
)

func (t *table) typed[T any](key string, v any, want string) T {
	value, ok := v.(T)
	if !ok && v != nil {
		t.fail(key, fmt.Errorf("%s must be %s", key, want))
	}
	return value
}

func (t *table) text(key string) string {
	return t.typed[string](key, t.values[key], "a quoted string")
}

func (t *table) flag(key string) bool {
	return t.typed[bool](key, t.values[key], "true or false, without quotes")
}

func (t *table) list(key string) []string {
	const want = `a list such as ["a", "b"]`
	var all []string
	for _, v := range t.typed[[]any](key, t.values[key], want) {
		all = append(all, t.typed[string](key, v, want))
	}
	return all
}

func (t *table) pairs(key string) map[string]string {
	const want = `a table such as { Name = "value" }`
	all := map[string]string{}
	for name, v := range t.typed[map[string]any](key, t.values[key], want) {
		all[name] = t.typed[string](key, v, want)
	}
	return all
}

func (t *table) has(key string) bool { return t.values[key] != nil }

func (t *table) duration(key string, fallback time.Duration) time.Duration {
	if !t.has(key) {
		return fallback
	}
	d, err := wire.ParseDuration(fmt.Sprint(t.values[key]))
	if err != nil {
		t.fail(key, fmt.Errorf("%s: %w", key, err))
	}
	return d
}

// timeForm is how a time may be written. One without a zone is in UTC.
type timeForm struct {
	description string
	layouts     []string
}

var (
	zonedTime  = timeForm{"a time with its zone, such as 2027-03-02T10:00:00Z", []string{time.RFC3339}}
	dateOrTime = timeForm{"a date such as 2027-01-01", []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly}}
)

// moment reads a TOML date or date-time, in quotes or not.
func (t *table) moment(key string, fallback time.Time, form timeForm) time.Time {
	if !t.has(key) {
		return fallback
	}
	if zoned, ok := t.values[key].(time.Time); ok {
		return zoned.UTC()
	}
	// TOML allows small letters, and a space in place of the T.
	text := strings.ToUpper(strings.Join(strings.Fields(fmt.Sprint(t.values[key])), "T"))
	for _, layout := range form.layouts {
		if when, err := time.Parse(layout, text); err == nil {
			return when.UTC()
		}
	}
	t.fail(key, fmt.Errorf("%s must be %s", key, form.description))
	return fallback
}

// charset returns the decoder's name for the table's charset, if it has one.
func (t *table) charset() string {
	if !t.has("charset") {
		return ""
	}
	label := t.text("charset")
	_, name := charset.Lookup(label)
	if name == "" || name == "replacement" { // the name of those that browsers refuse to decode
		t.fail("charset", diag.Hint(fmt.Errorf("unknown charset %.40q", label),
			`write a name such as "utf-8", "windows-1252" or "shift_jis"`))
	}
	return name
}

// maxItems returns 0 if the table sets no limit.
func (t *table) maxItems() int {
	value, given := t.values["max_items"]
	n, _ := value.(int64)
	if given && n < 1 {
		t.fail("max_items", errors.New("max_items must be a whole number from 1 up, without quotes"))
	}
	return int(min(n, math.MaxInt32))
}
