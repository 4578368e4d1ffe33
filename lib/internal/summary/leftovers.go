package summary

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

var (
	// A code is [name], [/name], [name=value] or [name key="value" …]. One that ends the text may be cut short.
	code = regexp.MustCompile(`\[(/?)([a-z][a-z0-9_-]*)((?:=| [\w-]+=)[^\[\]]*| ?/)?` +
		`(?:\]|(?: ?\[(?:…|\.\.\.)\]|…|\.\.\.)?$)`)
	quoted    = regexp.MustCompile(`=["'“”„«»″‘’′]`)
	reference = regexp.MustCompile(`&#?\w+;`)
)

// mayHaveCodes is a quick test that most square brackets fail.
func mayHaveCodes(text string) bool {
	for {
		_, rest, found := strings.Cut(text, "[")
		if !found {
			return false
		}
		if rest != "" && (rest[0] == '/' || rest[0] >= 'a' && rest[0] <= 'z') {
			return true
		}
		text = rest
	}
}

// withoutLeftovers returns a text from an offset on, without page-builder codes, and with the
// references decoded that were escaped once too often. Samples of code stay as they are.
func withoutLeftovers(l *plaintext.Layout, start int) string {
	repair := func(prose string) string { return prose }
	if hasLeftoverReferences(l) {
		repair = func(prose string) string { return plaintext.Unescape(plaintext.Unescape(prose)) }
	}
	var b strings.Builder
	done := start
	for _, sample := range l.Code {
		if sample.Start >= start && sample.End <= len(l.Text) {
			b.WriteString(withoutCodes(repair(l.Text[done:sample.Start]), false) + l.Text[sample.Start:sample.End])
			done = sample.End
		}
	}
	return b.String() + withoutCodes(repair(l.Text[done:]), true)
}

// hasLeftoverReferences tells text that was escaped once too often from text about escaping.
// That shows the character beside its reference, or is careful HTML in which each reference stands as a word.
func hasLeftoverReferences(l *plaintext.Layout) bool {
	if !strings.Contains(l.Text, ";") {
		return false
	}
	joined, alone := false, false
	var others strings.Builder
	done := 0
	for _, at := range reference.FindAllStringIndex(l.Text, -1) {
		before, _ := utf8.DecodeLastRuneInString(l.Text[:at[0]])
		after, _ := utf8.DecodeRuneInString(l.Text[at[1]:])
		if meaningful(before) || meaningful(after) || strings.ContainsRune(".,!?", before) {
			joined = true
		} else {
			alone = true
		}
		others.WriteString(l.Text[done:at[0]])
		done = at[1]
	}
	rest := " " + others.String() + l.Text[done:] + " "
	shown := slices.ContainsFunc([][2]string{{"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}}, func(pair [2]string) bool {
		return strings.Contains(l.Text, pair[0]) && standsAlone(rest, pair[1])
	})
	return !shown && (joined || alone && !l.HasTags)
}

func standsAlone(text, symbol string) bool {
	return slices.ContainsFunc(strings.Fields(text), func(word string) bool {
		return strings.Trim(word, `"'“”‘’().,:`+"`") == symbol
	})
}

// withoutCodes removes the codes that show themselves to be no prose: by an
// end code, a quoted setting, or a name with an underscore among other codes.
func withoutCodes(text string, atEnd bool) string {
	if !mayHaveCodes(text) {
		return text
	}
	all := code.FindAllStringSubmatchIndex(text, -1)
	opened, closed, certain := map[string]bool{}, map[string]bool{}, false
	for _, m := range all {
		name := text[m[4]:m[5]]
		switch {
		case m[3] > m[2]:
			closed[name] = opened[name] || strings.Contains(name, "_")
		case hasSettings(text, m):
			opened[name], certain = true, true
		default:
			opened[name] = true
			// Nested codes that an excerpt broke off: [row_start][column_start]Text
			certain = certain || strings.Contains(name, "_") && m[0] == 0 && !strings.HasPrefix(text[m[1]:], " ")
		}
		certain = certain || closed[name]
	}
	var b strings.Builder
	done := 0
	for _, m := range all {
		name := text[m[4]:m[5]]
		isCode := closed[name] || hasSettings(text, m) || certain && strings.Contains(name, "_")
		if !isCode || text[m[1]-1] != ']' && !atEnd {
			continue
		}
		b.WriteString(text[done:m[0]])
		// Codes around a word or a letter separate nothing, but those between blocks do.
		before, _ := utf8.DecodeLastRuneInString(text[:m[0]])
		if !closed[name] || strings.ContainsRune("].!?…。", before) {
			b.WriteByte(' ')
		}
		done = m[1]
	}
	return b.String() + text[done:]
}

func hasSettings(text string, m []int) bool {
	if m[6] < 0 {
		return false
	}
	settings := text[m[6]:m[7]]
	return settings[0] == ' ' && (quoted.MatchString(settings) || strings.Contains(text[m[4]:m[5]], "_"))
}
