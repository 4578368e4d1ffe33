package secret

import (
	"html"
	"regexp"
	"strconv"
	"strings"
)

// maxEscapes is how many times over a value may have been escaped.
const maxEscapes = 5

// A rule reads the start of a text. It returns how many bytes it took, at least
// one, and what they stand for: themselves, or something shorter.
type rule func(text string) (size int, meaning string)

var entity = regexp.MustCompile(`^&(?:#[0-9]{1,16};?|#[xX][0-9a-fA-F]{1,16};?|[A-Za-z][A-Za-z0-9]{1,31};)`)

// unescape undoes one escape of a URL, of HTML or of JavaScript.
func unescape(text string) (int, string) {
	code := func(prefix string, digits int) (uint64, bool) {
		if len(text) < len(prefix)+digits || !strings.HasPrefix(text, prefix) {
			return 0, false
		}
		n, err := strconv.ParseUint(text[len(prefix):][:digits], 16, 32)
		return n, err == nil
	}
	if plain := strings.IndexAny(text, `%&\`); plain < 0 {
		return len(text), text
	} else if plain > 0 {
		return plain, text[:plain]
	}
	if n, ok := code("%", 2); ok {
		return 3, string([]byte{byte(n)})
	}
	if n, ok := code(`\x`, 2); ok {
		return 4, string([]byte{byte(n)})
	}
	if n, ok := code(`\u`, 4); ok {
		return 6, string(rune(n))
	}
	if len(text) > 1 && text[0] == '\\' && strings.ContainsAny(text[1:2], `\/"'`) {
		return 2, text[1:2]
	}
	if name := entity.FindString(text); name != "" && len(html.UnescapeString(name)) < len(name) {
		return len(name), html.UnescapeString(name)
	}
	return 1, text[:1]
}

// squeeze drops all but letters and digits, however a token was wrapped or grouped.
func squeeze(text string) (int, string) {
	keep, n := isAlphanumeric(rune(text[0])), 1
	for n < len(text) && isAlphanumeric(rune(text[n])) == keep {
		n++
	}
	if keep {
		return n, text[:n]
	}
	return n, ""
}

// rewrite applies a rule to all of text.
func rewrite(text string, read rule) string {
	var b strings.Builder
	b.Grow(len(text))
	for text != "" {
		size, meaning := read(text)
		b.WriteString(meaning)
		text = text[size:]
	}
	return b.String()
}

// traceBack moves spans, which are in order and apart, from what [rewrite] made
// of text to text itself.
func traceBack(spans []span, text string, read rule) []span {
	// The latest piece that was read has size bytes at from, and became meaning at to.
	from, to, size, meaning := 0, 0, 0, ""
	source := func(at int) (start, end int) {
		for at >= to+len(meaning) {
			from, to = from+size, to+len(meaning)
			size, meaning = read(text[from:])
		}
		if size == len(meaning) {
			return from + at - to, from + at - to + 1
		}
		return from, from + size
	}
	for i, s := range spans {
		spans[i].start, _ = source(s.start)
		_, spans[i].end = source(s.end - 1)
	}
	return spans
}

// decode undoes every escape in text.
func decode(text string) string {
	for range maxEscapes {
		text = rewrite(text, unescape)
	}
	return text
}

// fold makes ASCII lower case, and a plus sign the space that it is in a query. No byte moves.
func fold(text string) string {
	b := []byte(text)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] += 'a' - 'A'
		} else if c == '+' {
			b[i] = ' '
		}
	}
	return string(b)
}
