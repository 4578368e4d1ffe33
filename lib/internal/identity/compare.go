package identity

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rsas-feed/rsas/lib/internal/figures"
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

const (
	day = 24 * time.Hour
	// Shares of three-character runs that two strings must have in common.
	alikeTitles, alikeTexts, relatedTexts = 0.7, 0.8, 0.3
	// Bytes of text that are enough to tell one item from another, and to stand for an item on their own.
	someText, longText = 20, 80
)

// pair sets a polled item beside an archived one.
type pair struct {
	poll                          *poll
	now                           *polled
	then                          *traits
	known                         *Known
	guid, link, title, text, date grade
	titleNumbers, textNumbers     figures.Change
	unchanged                     bool          // link, title and text are the same, or missing
	shift                         time.Duration // between the dates
	identical                     int           // 1 if they are the same in full, which ranks before any score
	score                         int
}

func (p *poll) compare(now *polled, known *Known) *pair {
	then := traitsOf(&known.Record)
	c := &pair{poll: p, now: now, then: then, known: known, shift: now.PublishedAt.Sub(then.PublishedAt).Abs()}
	c.guid, c.link, c.date = comparePlaces(now.guid, then.guid), comparePlaces(now.link, then.link), c.compareDates()
	c.title, c.titleNumbers = compareWords(now.title, then.title, figures.Compare(now.Title, then.Title), alikeTitles)
	c.text, c.textNumbers = compareWords(now.text, then.text, figures.Compare(now.text, then.text), alikeTexts)
	c.unchanged = max(c.link, c.title, c.text) == same && c.titleNumbers == 0 && c.textNumbers == 0
	if now.link == then.link && now.title == then.title && now.text == then.text {
		c.identical = 1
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
func compareWords(a, b string, n figures.Change, threshold float64) (grade, figures.Change) {
	if a == "" || b == "" {
		return absent, 0
	}
	if n != 0 {
		a, b = figures.Strip(a), figures.Strip(b)
	}
	if a == b || n == figures.Tally {
		return same, n
	}
	if len(a) > len(b) {
		a, b = b, a
	}
	// One text may be cut short, or come with a caption or footer. Titles are folded, so they have no spaces.
	before, after, within := strings.Cut(b, strings.TrimRight(a, "…[]. "))
	part := within && (before == "" || len(a) >= someText) && strings.Contains(before+after, " ")
	share := overlap(runs(a), runs(b))
	if share >= threshold || part {
		return alike, n
	}
	if n != 0 {
		n = figures.Serial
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
