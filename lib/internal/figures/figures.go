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
const tallied = `[ck]omm?ent\pL*|repl(?:y|ies)|(?:point|(?:up)?vote|like|view|star|answer|reaction|signature)s?\b|` +
	`(?:second|minute|hour|day)s? ago`

var (
	numbers  = regexp.MustCompile(`\p{Nd}+(?:\.\p{Nd}+)*`) // whole, so that 1.2 is not a part of 1.2.1
	versions = regexp.MustCompile(`\d+(?:\.\d+)+`)
	counts   = regexp.MustCompile(`[(\[]\d[\d,]*[\s\pL)\]]|[\p{Sc}\p{So}]\W?\d[\d.,]*|\d[\d.,]*[kKM%°]|` +
		`(?:^|\s)\d[\d,]* \p{Ll}|: \d[\d,]*\.?(?:\s|$)`)
	labelled = regexp.MustCompile(`(?i)\b(?:` + tallied + `): ?\d[\d.,]*k?`)
	tallies  = regexp.MustCompile(`(?i)\d[\d.,]*k? (?:` + tallied + `)|` + labelled.String() +
		`|[(\[]\d{1,3}[)\]]|[⭐★▲👍💬] ?\d+`)
)

// Compare returns how the numbers of a and b differ.
func Compare(a, b string) Change {
	if a == b || b == "" {
		return 0
	}
	if a, b = differingParts(a, b); !replaced(numbers, a, b) {
		return 0
	}
	if tallies.ReplaceAllString(a, "#") == tallies.ReplaceAllString(b, "#") {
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
	return a == b || labelled.ReplaceAllString(a, "#") == labelled.ReplaceAllString(b, "#")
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
	feedAddress   = regexp.MustCompile(`(?i)(?:feed|rss|atom|\.xml)\d?/?(?:$|[?&=])|\bfeeds/`)
	year          = regexp.MustCompile(`\b20\d\d\b`)
	articleNumber = regexp.MustCompile(`\d{3}|\d\d/\d\d|[a-z]\d+[a-z]|\d[a-z]+\d`) // 4120, 03/05 or c4gz
)

// InPath reports whether what follows the host of a link has an article's number.
func InPath(path string) bool {
	return articleNumber.MatchString(year.ReplaceAllString(path, "")) && !feedAddress.MatchString(path)
}

// Strip returns s without its digits.
func Strip(s string) string { return strings.Join(strings.FieldsFunc(s, unicode.IsDigit), "") }
