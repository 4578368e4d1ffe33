package identity

import (
	"regexp"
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
	unrelated
)

func (g grade) agrees() bool  { return g == same || g == alike }
func (g grade) changed() bool { return g >= alike }

// renumbering is the most telling kind of number that was replaced in a title or text.
type renumbering byte

const (
	count   renumbering = iota + 1 // "12 comments"
	serial                         // "Episode 12"
	version                        // "Kiln 1.2"
)

const (
	day = 24 * time.Hour
	// Shares of three-character runs that two strings must have in common.
	alikeTitles, alikeTexts, relatedTexts = 0.7, 0.8, 0.3
	// Bytes of text that are enough to tell one item from another, and to stand for an item on their own.
	someText, longText = 20, 80
)

func (p *poll) compare(now *polled, known *Known) *pair {
	then := traitsOf(&known.Record)
	if strings.ContainsAny(then.text, "[<") && !markup.MatchString(now.text) {
		then.text = strings.Join(strings.Fields(markup.ReplaceAllString(then.text, " ")), " ")
	}
	c := &pair{poll: p, now: now, then: then, known: known, shift: now.PublishedAt.Sub(then.PublishedAt).Abs()}
	c.guid, c.link, c.date = comparePlaces(now.guid, then.guid), comparePlaces(now.link, then.link), c.compareDates()
	c.title, c.titleNumbers = compareWords(now.title, then.title, compareNumbers(now.Title, then.Title), alikeTitles)
	c.text, c.textNumbers = compareWords(now.text, then.text, compareNumbers(now.text, then.text), alikeTexts)
	c.unchanged = max(c.link, c.title, c.text) == same && c.titleNumbers == 0 && c.textNumbers == 0
	if now.link == then.link && now.title == then.title {
		c.closeness = 1 // which ranks before any score
		if now.text == then.text {
			c.closeness = 2
		}
	}
	if now.precedes(known) {
		c.closeness -= 3
	}
	return c
}

// comparePlaces calls two places alike if one has only moved to another host, or out of a directory.
func comparePlaces(a, b place) grade {
	x, y := "/"+strings.TrimLeft(a.rest, "/"), "/"+strings.TrimLeft(b.rest, "/")
	switch {
	case a == place{} || b == place{}:
		return absent
	case a == b:
		return same
	case strings.HasPrefix(x, "/~r/") != strings.HasPrefix(y, "/~r/"): // a FeedBurner redirect may lead to the other
		return absent
	case a.rest != "" && (x == y || strings.HasSuffix(y, a.host+x)):
		return alike
	}
	return differs
}

// compareDates calls two dates alike if a change of time zone or a dropped time of day explains the difference, and
// the new date does not fall after the archived item was seen.
func (p *pair) compareDates() grade {
	switch {
	case p.now.PublishedAt.IsZero() || p.then.PublishedAt.IsZero():
		return absent
	case p.shift == 0:
		return same
	case p.shift < day && p.now.PublishedAt.Sub(p.then.ObservedAt) <= 0 &&
		(p.shift%(15*time.Minute) == 0 || p.now.atMidnight() || p.then.atMidnight()):
		return alike
	}
	return differs
}

func (t *traits) atMidnight() bool { return t.PublishedAt.Std().Unix()%int64(day/time.Second) == 0 }

// compareWords grades two strings apart from the numbers that were replaced. Among other words, those are no longer
// a count or a version of anything.
func compareWords(a, b string, n renumbering, threshold float64) (grade, renumbering) {
	if a == "" || b == "" {
		return absent, 0
	}
	if n != 0 {
		a, b = withoutDigits(a), withoutDigits(b)
	}
	if a == b {
		return same, n
	}
	if len(a) > len(b) {
		a, b = b, a
	}
	// Generators cut one text at different lengths, and add footers to it. Titles are folded, so they have no spaces.
	rest, cut := strings.CutPrefix(b, strings.TrimRight(a, "…[]. "))
	share := overlap(runs(a), runs(b))
	if share >= threshold || cut && strings.Contains(rest, " ") {
		return alike, n
	}
	if n != 0 {
		n = serial
	}
	if share < relatedTexts && len(a) >= someText {
		return unrelated, n
	}
	return differs, n
}

// runs returns the sorted set of three-character runs, which works as well in scripts that have no spaces.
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
	both := slices.Concat(a, b)
	slices.Sort(both)
	return 2 - 2*float64(len(slices.Compact(both)))/float64(len(a)+len(b))
}

var (
	// markup matches tags and page-builder codes that were left in a summary, and may be gone from it now.
	markup   = regexp.MustCompile(`\[/?[a-z][^\]]*\]?|</?[a-z][^>]*>?`)
	numbers  = regexp.MustCompile(`\p{Nd}+(?:\.\p{Nd}+)*`) // whole, so that 1.2 is not a part of 1.2.1
	versions = regexp.MustCompile(`\d+(?:\.\d+)+`)
	// counts matches the numbers in "(12)", "$1.20", "1.2k", "12 comments" and "Stars: 12".
	counts = regexp.MustCompile(`[(\[]\d[\d,]*[\s\pL)\]]|[\p{Sc}\p{So}]\W?\d[\d.,]*|\d[\d.,]*[kKM%°]|` +
		`(?:^|\s)\d[\d,]* \p{Ll}|: \d[\d,]*\.?(?:\s|$)`)
)

func compareNumbers(a, b string) renumbering {
	if a == b || b == "" || !replaced(numbers, a, b) {
		return 0
	}
	a, b = counts.ReplaceAllString(a, " "), counts.ReplaceAllString(b, " ")
	switch {
	case replaced(versions, a, b):
		return version
	case replaced(numbers, a, b):
		return serial
	}
	return count
}

// replaced reports whether a number took the place of another, as opposed to being only added or only dropped.
func replaced(number *regexp.Regexp, a, b string) bool {
	few, many := number.FindAllString(a, -1), number.FindAllString(b, -1)
	if len(few) > len(many) {
		few, many = many, few
	}
	for _, n := range many {
		if len(few) > 0 && few[0] == n {
			few = few[1:]
		}
	}
	return len(few) > 0
}
