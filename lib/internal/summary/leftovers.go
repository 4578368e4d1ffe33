package summary

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

var (
	// A code is [name], [/name], [name=value] or [name key="value" …]. One that ends the text may be cut short.
	code = regexp.MustCompile(`\[(/?)([a-z][a-z0-9_-]*)((?:=| [\w-]+=)[^\[\]]*| ?/)?` +
		`(?:\]|(?: ?\[(?:…|\.\.\.)\]|…|\.\.\.)?$)`)
	// codeStart is a quick test that most square brackets fail.
	codeStart = regexp.MustCompile(`\[[/a-z]`)
	quoted    = regexp.MustCompile(`=["'“”„«»″‘’′]`)
	reference = regexp.MustCompile(`&#?\w+;`)
)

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
	joined, alone := false, false
	for _, at := range reference.FindAllStringIndex(l.Text, -1) {
		before, _ := utf8.DecodeLastRuneInString(l.Text[:at[0]])
		after, _ := utf8.DecodeRuneInString(l.Text[at[1]:])
		if meaningful(before) || meaningful(after) || strings.ContainsRune(".,!?", before) {
			joined = true
		} else {
			alone = true
		}
	}
	has := func(ref string) bool { return strings.Contains(l.Text, ref) }
	escaped, shown := map[string]bool{"&": has("&amp;"), "<": has("&lt;"), ">": has("&gt;")}, false
	for word := range strings.FieldsSeq(reference.ReplaceAllString(l.Text, "")) {
		shown = shown || escaped[strings.Trim(word, `"'“”‘’().,:`+"`")]
	}
	return !shown && (joined || alone && !l.HasTags)
}

// withoutCodes removes the codes that show themselves to be no prose: by an
// end code, a quoted setting, or a name with an underscore among other codes.
func withoutCodes(text string, atEnd bool) string {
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
