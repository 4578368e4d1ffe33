// Package figures tells what the numbers in a title, text or link stand for. Matching asks whether other numbers make
// another item, and revising whether they are worth a record.
package figures

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Change is the most telling kind of number that was replaced, or 0 if none was.
type Change byte

// The changes, least telling first.
const (
	Tally   Change = iota + 1 // "12 comments", "Points: 12" or "(12)", and nothing else differs
	Count                     // "12 hurt", "Hurt: 12", "$1.20" or "1.2k"
	Serial                    // "Episode 12"
	Version                   // "Kiln 1.2"
)

// tallied is what sites count about an item, as opposed to what the item reports.
const tallied = `[ck]omm?ent\pL*|repl(?:y|ies)|(?:point|(?:up)?vote|like|view|star|answer|reaction|signature|pt)s?\b|` +
	`(?:second|minute|hour|day)s? ago|reacties?|antworten|réponses?|respuestas?|комментар\pL*|` + talliedInCJK

// talliedInCJK is comments and replies, in scripts that put the word on either side of the number, with no space.
const talliedInCJK = `评论|評論|回复|コメント|댓글`

var (
	numbers  = regexp.MustCompile(`\p{Nd}+(?:\.\p{Nd}+)*`) // whole, so that 1.2 is not a part of 1.2.1
	versions = regexp.MustCompile(`\d+(?:\.\d+)+`)
	counts   = regexp.MustCompile(`[(\[]\d[\d,]*[\s\pL)\]]|[\p{Sc}\p{So}]\W?\d[\d.,]*|\d[\d.,]*[kKM%°]|` +
		`(?:^|\s)\d[\d,]* \p{Ll}|: \d[\d,]*\.?(?:\s|$)`)
	labelled = regexp.MustCompile(`(?i)\b(?:score: ?\d+[ ,|·]+)?(?:` + tallied + `): ?\d[\d.,]*k?`)
	tallies  = regexp.MustCompile(`(?i)\d[\d.,]*k? (?:` + tallied + `)` +
		`|\d+[条條件개]?[の의]? ?(?:` + talliedInCJK + `)|(?:` + talliedInCJK + `)[:：(（]? ?\d+` +
		`|[(\[]\d{1,3}[)\]]|[⭐★▲⬆👍💬]\x{FE0F}? ?\d+`)
)

// Compare returns how the numbers of a and b differ.
func Compare(a, b string) Change {
	if a == b || b == "" {
		return 0
	}
	if a, b = differingParts(a, b); !replaced(numbers, a, b) {
		return 0
	}
	// Labels go first, or the "41 Points" of "id=41 Points: 9" would be taken for the tally.
	if x, y := maskLabelled(a), maskLabelled(b); x == y ||
		tallies.ReplaceAllString(x, "#") == tallies.ReplaceAllString(y, "#") {
		return Tally
	}
	a, b = counts.ReplaceAllString(a, " "), counts.ReplaceAllString(b, " ")
	switch {
	case replaced(versions, a, b):
		return Version
	case replaced(numbers, a, b):
		return Serial
	}
	return Count
}

// SameButLabelled reports whether a and b differ at most in tallies such as "Points: 12", which are no part of a
// sentence.
func SameButLabelled(a, b string) bool {
	a, b = differingParts(a, b)
	return a == b || maskLabelled(a) == maskLabelled(b)
}

func maskLabelled(s string) string {
	if !strings.Contains(s, ":") { // which is far quicker to find
		return s
	}
	return labelled.ReplaceAllString(s, "#")
}

// differingParts drops the words that a and b start and end with, but for two at each end, which say what a number is.
// The patterns are slow, and a counter is a small part of its text.
func differingParts(a, b string) (string, string) {
	const context = 2
	x, y := strings.Split(a, " "), strings.Split(b, " ")
	for len(x) > context+1 && len(y) > context+1 && slices.Equal(x[:context+1], y[:context+1]) {
		x, y = x[1:], y[1:]
	}
	for len(x) > context+1 && len(y) > context+1 && slices.Equal(x[len(x)-context-1:], y[len(y)-context-1:]) {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	return strings.Join(x, " "), strings.Join(y, " ")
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

var (
	// feedPath ends in a word for a feed, or has one more part, as in feed/@ann. In a query, ref=rss is only a source.
	feedPath = regexp.MustCompile(`(?i)^(?:[^?#]*[/._])?(?:feeds?|rss|atom|rdf|xml)\d?(?:\.\w+|/[^/?#]*)?(?:$|[?#])|` +
		`[?&](?:feed|format=(?:feed|rss|atom))\b`)
	feedHost = regexp.MustCompile(`^(?:feeds?\d?|rsshub)\.`)
	// notAnArticle is a year, a section's number, or a word such as k8s.
	notAnArticle = regexp.MustCompile(`\b20\d\d\b|\b[a-z]\d\d?[a-z]\b|` +
		`(?i:\b(?:cat|category|tags?|section|channel|list|author)[/=_-]\w+(?:\.html?)?$)`)
	articleNumber = regexp.MustCompile(`\d{3}|\d\d/\d\d|[a-z]\d+[a-z]|\d[a-z]+\d|` + // 4120, 03/05 or c4gz
		`(?:\pL+-){5}\pL`) // or a slug so long that it is as good as one
)

// IsFeed reports whether a link, given as its host and the rest, looks like the address of a feed.
func IsFeed(host, rest string) bool { return feedHost.MatchString(host) || feedPath.MatchString(rest) }

// InPath reports whether what follows the host of a link has an article's number.
func InPath(path string) bool {
	return articleNumber.MatchString(notAnArticle.ReplaceAllString(path, ""))
}

// Strip returns s without its digits.
func Strip(s string) string { return strings.Join(strings.FieldsFunc(s, unicode.IsDigit), "") }
