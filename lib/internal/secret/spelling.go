package secret

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxEscapes is how many times over a value may have been escaped.
const maxEscapes = 5

var entity = regexp.MustCompile(`^&(?:#[0-9]+;?|#[xX][0-9a-fA-F]+;?|[A-Za-z][A-Za-z0-9]+;)`)

// spellings returns a secret as it was sent, as a server may have read it, and as a link may carry it.
func spellings(text string) []string {
	plain := decode(text)
	all := []string{text, plain, norm.NFC.String(plain)}
	if !isLong(plain) {
		return all
	}
	data := []byte(plain)
	all = append(all, strings.ReplaceAll(plain, "-", ""), hex.EncodeToString(data))
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		all = append(all, encoding.EncodeToString(data))
		for skip := range 3 { // base64 of a longer text takes its bytes three at a time
			all = append(all, encoding.EncodeToString(data[skip:][:(len(data)-skip)/3*3]))
		}
	}
	return all
}

// unescape reads the escape of a URL, of HTML or of JavaScript that text starts with.
// It returns its size, or 0 if there is none, and what it stands for.
func unescape(text string) (size int, meaning string) {
	switch {
	case text[0] == '&':
		name := entity.FindString(text[:min(len(text), 40)])
		if meaning := html.UnescapeString(name); len(meaning) < len(name) {
			return len(name), meaning
		}
	case text[0] == '%' && len(text) >= len("%00"):
		if b, err := hex.DecodeString(text[1:3]); err == nil {
			return len("%00"), string(b)
		}
	case text[0] == '\\' && len(text) > 1 && strings.ContainsAny(text[1:2], `/"'`):
		return 2, text[1:2]
	case text[0] == '\\':
		if r, _, rest, err := strconv.UnquoteChar(text, 0); err == nil {
			return len(text) - len(rest), string(r)
		}
	}
	return 0, ""
}

// mark is where an escape ends: in the text without escapes, and in the text with them.
type mark struct{ plain, escaped int }

// peel undoes one layer of escapes. Its first mark is the start of the text.
func peel(text string) (string, []mark) {
	var plain strings.Builder
	marks := []mark{{0, 0}}
	copied := 0
	for at := 0; ; {
		i := strings.IndexAny(text[at:], `%&\`)
		if i < 0 {
			return plain.String() + text[copied:], marks
		}
		start := at + i
		size, meaning := unescape(text[start:])
		at = start + max(size, 1)
		if size > 0 {
			plain.WriteString(text[copied:start])
			plain.WriteString(meaning)
			copied = at
			marks = append(marks, mark{plain.Len(), at})
		}
	}
}

// unpeeled moves an offset in what [peel] gave to the text that it was given.
func unpeeled(marks []mark, offset int) int {
	passed := sort.Search(len(marks), func(i int) bool { return marks[i].plain > offset })
	return marks[passed-1].escaped + offset - marks[passed-1].plain
}

// decode undoes every escape in text.
func decode(text string) string {
	for range maxEscapes {
		text, _ = peel(text)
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
