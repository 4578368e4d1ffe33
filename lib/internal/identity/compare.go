package identity

import (
	"slices"
	"strings"
	"time"
	"unicode"
)

// grade says how one member of a polled item compares with an archived item's.
type grade byte

const (
	absent grade = iota // on either side
	same
	alike
	differs
)

func (g grade) agrees() bool  { return g == same || g == alike }
func (g grade) changed() bool { return g == alike || g == differs }

const (
	day = 24 * time.Hour
	// Shares of three-character runs that two strings must have in common.
	alikeTitles, alikeTexts, relatedTexts = 0.7, 0.8, 0.3
	// Bytes of text that are enough to tell one item from another, and to
	// stand for an item on their own.
	someText, longText = 20, 80
)

// comparison sets a polled item beside an archived one.
type comparison struct {
	now, then                     *traits
	title, text, date, link, guid grade
	// renumbered is set if the titles hold different numbers.
	renumbered bool
}

func compare(now, then *traits) *comparison {
	c := &comparison{now: now, then: then, renumbered: numbersConflict(now.Title, then.Title)}
	c.link = comparePlaces(now.link, then.link)
	c.guid = comparePlaces(now.guid, then.guid)
	c.date = compareDates(now, then)
	c.text = compareTexts(now.Summary, then.Summary, alikeTexts)
	if c.title = compareTexts(now.title(), then.title(), alikeTitles); c.renumbered {
		c.title = differs
	}
	return c
}

// comparePlaces calls two places alike if only their hosts differ.
func comparePlaces(a, b place) grade {
	switch {
	case a == place{} || b == place{}:
		return absent
	case a == b:
		return same
	case a.rest != "" && strings.TrimLeft(a.rest, "/") == strings.TrimLeft(b.rest, "/"):
		return alike
	}
	return differs
}

// compareDates calls two dates alike if a change of time zone or a dropped
// time of day explains the difference, and the new date does not fall after
// the archived item was seen.
func compareDates(now, then *traits) grade {
	if now.date == "" || then.date == "" {
		return absent
	}
	shift := now.PublishedAt.Sub(then.PublishedAt).Abs()
	switch {
	case shift == 0:
		return same
	case shift < day && now.PublishedAt.Sub(then.ObservedAt) <= 0 &&
		(shift%(15*time.Minute) == 0 || now.atMidnight() || then.atMidnight()):
		return alike
	}
	return differs
}

func (t *traits) atMidnight() bool {
	at := t.PublishedAt.Std()
	return at.Equal(at.Truncate(day))
}

func compareTexts(a, b string, threshold float64) grade {
	switch {
	case a == "" || b == "":
		return absent
	case a == b:
		return same
	}
	// Generators cut the same text at different lengths.
	if short, long := strings.TrimRight(a, "…[]. "), strings.TrimRight(b, "…[]. "); min(len(short), len(long)) >= longText &&
		(strings.HasPrefix(short, long) || strings.HasPrefix(long, short)) {
		return alike
	}
	if numbersConflict(a, b) || overlap(runs(a), runs(b)) < threshold {
		return differs
	}
	return alike
}

// runs returns the sorted set of three-character runs, which works as well in
// scripts that have no spaces.
func runs(s string) []uint64 {
	all := make([]uint64, 0, len(s))
	var run uint64
	for _, r := range s {
		run = (run<<21 | uint64(unicode.ToLower(r))) & (1<<63 - 1)
		all = append(all, run)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func overlap(a, b []uint64) float64 {
	common := 0
	for _, run := range a {
		if _, found := slices.BinarySearch(b, run); found {
			common++
		}
	}
	return 2 * float64(common) / float64(len(a)+len(b))
}

// numbersConflict reports whether a number was replaced, as opposed to only
// added or only dropped.
func numbersConflict(a, b string) bool {
	if a == b {
		return false
	}
	x, y := numbers(a), numbers(b)
	return !subsequence(x, y) && !subsequence(y, x)
}

// numbers keeps a dotted version whole, so that 1.2 conflicts with 1.2.1.
func numbers(s string) []string {
	var all []string
	for field := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '.' && !unicode.IsDigit(r) }) {
		if field = strings.Trim(field, "."); field != "" {
			all = append(all, field)
		}
	}
	return all
}

func subsequence(part, whole []string) bool {
	for _, s := range whole {
		if len(part) > 0 && part[0] == s {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// count tallies title, text and date for and against a match. A date that is
// only alike counts neither way, and a long text that is identical counts twice.
func (c *comparison) count() (agree, disagree int) {
	date := c.date
	if date == alike {
		date = absent
	}
	for _, g := range []grade{c.title, c.text, date} {
		if g.agrees() {
			agree++
		} else if g == differs {
			disagree++
		}
	}
	if c.text == same && c.textAtLeast(longText) {
		agree++
	}
	return agree, disagree
}

// recurs reports the look of a new item that repeats an old one: another
// date, under another guid or link.
func (c *comparison) recurs() bool {
	return c.date == differs && (c.guid == differs || c.link.changed())
}

// unrelated reports texts of at least n bytes that have next to nothing in common.
func (c *comparison) unrelated(n int) bool {
	return c.text == differs && c.textAtLeast(n) && overlap(runs(c.now.Summary), runs(c.then.Summary)) < relatedTexts
}

// series reports links that differ only in their numbers, as the parts of a
// series do.
func (c *comparison) series() bool {
	words := func(s string) []string { return strings.FieldsFunc(s, unicode.IsDigit) }
	return c.link == differs && slices.Equal(words(c.now.link.rest), words(c.then.link.rest))
}

// textAtLeast reports whether both texts have n bytes.
func (c *comparison) textAtLeast(n int) bool {
	return min(len(c.now.Summary), len(c.then.Summary)) >= n
}
