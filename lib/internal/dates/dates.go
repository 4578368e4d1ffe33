// Package dates reads the dates that feeds really carry.
//
// A date is read only if it has one meaning: 03/04/2026 and the zone IST are
// refused, not guessed. Nothing depends on the machine's zone or locale.
package dates

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	compact = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(?:t(\d\d):?(\d\d):?(\d\d)(.*))?$`)
	clock   = regexp.MustCompile(`(?:^|[\s,t])(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?:\s*([ap])\.?m\b\.?)?`)
	offset  = regexp.MustCompile(`^\s*(?:gmt|utc|ut)?\s*([+-])(\d{1,2}?):?(\d\d)?(?:$|[\s,])`)
	dotted  = regexp.MustCompile(`\d\. ?\d\d?\. ?\d{4}`)
	comment = regexp.MustCompile(`\(.*\)|\[.*\]`)
	field   = regexp.MustCompile(`\d+|[\pL\pM]+|[+:]`)
)

// zeros are what programs write where they have no date, beside the year 1: the start of time in Unix, Windows,
// SQL Server, spreadsheets, NTP and the old Mac OS, and the least time in 32 bits.
var zeros = []time.Time{
	midnight(1970, 1, 1), midnight(1601, 1, 1), midnight(1753, 1, 1), midnight(1899, 12, 30), midnight(1900, 1, 1),
	midnight(1904, 1, 1), midnight(1901, 12, 14),
}

func midnight(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Parse returns the instant that s names. A date without a time is midnight
// UTC. A time without a zone could be any of some thirty instants, and is refused.
// A program's zero date, in whatever zone it is written, gives the zero time.
func Parse(s string) (time.Time, bool) {
	t, ok := parse(strings.TrimSpace(s))
	t = t.UTC()
	isNear := func(zero time.Time) bool { return max(t.Unix()-zero.Unix(), zero.Unix()-t.Unix()) <= 24*3600 }
	switch {
	case !ok || t.Year() > 9999:
		return time.Time{}, false
	case t.Year() < 1000 || slices.ContainsFunc(zeros, isNear):
		return time.Time{}, true
	}
	return t, true
}

func parse(s string) (time.Time, bool) {
	// Nearly all dates are in one of these forms. None has a zone name, which
	// package time would read by the machine's zone.
	layout := time.RFC3339
	switch {
	case s == "" || len(s) > 100:
		return time.Time{}, false
	case strings.HasSuffix(s, " GMT"):
		layout = "Mon, 2 Jan 2006 15:04:05 GMT"
	case s[0] > '9':
		layout = "Mon, 2 Jan 2006 15:04:05 -0700"
	}
	if t, err := time.Parse(layout, s); err == nil {
		return t, true
	}
	s = strings.ReplaceAll(strings.ToLower(strings.Join(strings.Fields(s), " ")), "−", "-")
	if m := compact.FindStringSubmatch(s); m != nil {
		s = m[1] + "-" + m[2] + "-" + m[3]
		if m[4] != "" {
			s += " " + m[4] + ":" + m[5] + ":" + m[6] + m[7]
		}
	}
	d := date{dotted: dotted.MatchString(s)}
	return d.read(s)
}

// date is the parts of a date found so far.
type date struct {
	numbers            []string
	months             []time.Month
	seconds, east      int
	hasClock, hasZone  bool
	hasOffset, unknown bool
	dotted             bool // 13.02.2026, which all who write dates so read day first
}

func (d *date) read(s string) (time.Time, bool) {
	before, after := s, ""
	if at := clock.FindStringSubmatchIndex(s); at != nil {
		before, after = s[:at[0]], s[at[1]:]
		d.readClock(clock.FindStringSubmatch(s))
		if m := offset.FindStringSubmatch(after); m != nil {
			d.readOffset(m)
			after = comment.ReplaceAllString(after[len(m[0]):], "")
		} else if strings.Contains(after, "-") {
			d.unknown = true
		}
	}
	for _, word := range field.FindAllString(before, -1) {
		d.readWord(word, false)
	}
	for _, word := range field.FindAllString(after, -1) {
		d.readWord(word, true)
	}
	year, month, day := d.calendar()
	t := midnight(year, month, day)
	ok := !d.unknown && t.Month() == month && t.Day() == day && (d.hasZone || !d.hasClock)
	return t.Add(time.Duration(d.seconds-d.east) * time.Second), ok
}

func number(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

func (d *date) readClock(m []string) {
	hour, minute, second := number(m[1]), number(m[2]), number(m[3])
	if half := m[4]; half != "" {
		d.unknown = hour > 12 && half == "a"
		hour %= 12
		if half == "p" {
			hour += 12
		}
	}
	d.hasClock, d.seconds = true, hour*3600+minute*60+min(second, 59)
	d.unknown = d.unknown || d.seconds > 24*3600 || minute > 59 || second > 60
}

func (d *date) readOffset(m []string) {
	hours, minutes := number(m[2]), number(m[3])
	d.east, d.hasZone, d.hasOffset = hours*3600+minutes*60, true, true
	if m[1] == "-" {
		d.east = -d.east
	}
	d.unknown = d.unknown || hours > 14 || minutes%15 != 0 || minutes > 45
}

func (d *date) readWord(word string, afterClock bool) {
	minutes, isZone := zones[word]
	switch {
	case word[0] >= '0' && word[0] <= '9':
		d.numbers = append(d.numbers, word)
	case word == "+" || word == ":":
		d.unknown = true
	case d.hasOffset && afterClock: // the offset decides, whatever name follows it
	case isZone && (afterClock || !d.hasClock):
		d.unknown = d.unknown || d.hasZone
		d.east, d.hasZone = minutes*60, true
	case months[word] != 0:
		d.months = append(d.months, months[word])
	case len(d.numbers)+len(d.months) == 0 && !afterClock: // a weekday, in any language
	case !fillers[word]:
		d.unknown = true
	}
}

// calendar returns month 0 if the parts do not make exactly one date.
func (d *date) calendar() (year int, month time.Month, day int) {
	n := d.numbers
	// "mar" is also Tuesday in several languages.
	if len(d.months) == 2 && d.months[0] == time.March {
		d.months = d.months[1:]
	}
	switch {
	case len(d.months) == 1 && len(n) == 2 && len(n[0]) == 4 && len(n[1]) <= 2:
		return number(n[0]), d.months[0], number(n[1])
	case len(d.months) == 1 && len(n) == 2 && len(n[0]) <= 2 && len(n[1]) == 4:
		return number(n[1]), d.months[0], number(n[0])
	case len(d.months) == 1 && len(n) == 2 && len(n[0]) <= 2 && len(n[1]) == 2 && d.hasZone:
		year = 2000 + number(n[1])
		if year >= 2050 { // as RFC 5322 reads RFC 822 years
			year -= 100
		}
		return year, d.months[0], number(n[0])
	case len(d.months) > 0 || len(n) != 3:
	case len(n[0]) == 4:
		return number(n[0]), time.Month(number(n[1])), number(n[2])
	case len(n[2]) == 4 && (number(n[0]) > 12 || number(n[0]) == number(n[1]) || d.dotted && number(n[1]) <= 12):
		return number(n[2]), time.Month(number(n[1])), number(n[0])
	case len(n[2]) == 4 && number(n[1]) > 12:
		return number(n[2]), time.Month(number(n[0])), number(n[1])
	}
	return 0, 0, 0
}
