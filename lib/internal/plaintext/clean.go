// Package plaintext reduces upstream text and HTML to what a person would have
// seen: one line in NFC, with nothing hidden, invisible or in control of a
// terminal. Agents read the result, so what is unseen must not reach them.
package plaintext

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/unicode/norm"
)

// Whole is the limit that cuts nothing.
const Whole = math.MaxInt32 / 2

const (
	ellipsis = "…"
	// lookAhead is how far past the limit text is read, to see where it may be cut.
	lookAhead = 8
	// longestWord is how many bytes a cut may give up to fall between words.
	longestWord = 80
)

// flagTags are the only uses of tag characters that are drawn: the flags of
// England, Scotland and Wales.
var flagTags = []string{
	"\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
	"\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
	"\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F",
}

// Clean returns the visible text of s in at most limit code points.
func Clean(s string, limit int) string {
	w := writer{limit: limit}
	w.write(s)
	return w.String()
}

// writer collects visible text until it has enough.
type writer struct {
	limit     int
	text      []byte
	count     int  // of characters that normalization will not merge away
	space     bool // a space is due before the next character
	invisible int  // joiners and selectors just written
}

func (w *writer) full() bool { return w.count > w.limit+lookAhead }

func (w *writer) write(s string) {
	if w.text == nil {
		w.text = make([]byte, 0, min(len(s), w.limit)+2*lookAhead)
	}
	for i := 0; i < len(s) && !w.full(); {
		if c := s[i]; c > ' ' && c < 0x7f {
			w.begin()
			w.text, w.count, w.invisible = append(w.text, c), w.count+1, 0
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case unicode.IsSpace(r):
			w.space = true
		case r == '\u200c' || r == '\u200d' || unicode.Is(unicode.Variation_Selector, r):
			// Emoji need two in a row. Longer runs can only carry hidden data.
			if w.invisible++; w.invisible <= 2 && len(w.text) > 0 {
				w.begin()
				w.text = utf8.AppendRune(w.text, r)
			}
		case visible(r):
			if r == '🏴' {
				size += flagLength(s[i+size:])
			}
			w.begin()
			if norm.NFC.PropertiesString(s[i:]).BoundaryBefore() {
				w.count++
			}
			w.text, w.invisible = append(w.text, strings.ToValidUTF8(s[i:i+size], "\ufffd")...), 0
		}
		i += size
	}
}

func (w *writer) begin() {
	if w.space && len(w.text) > 0 {
		w.text, w.count = append(w.text, ' '), w.count+1
	}
	w.space = false
}

func flagLength(s string) int {
	for _, tags := range flagTags {
		if strings.HasPrefix(s, tags) {
			return len(tags)
		}
	}
	return 0
}

func visible(r rune) bool {
	if unicode.Is(unicode.Cf, r) {
		return unicode.Is(unicode.Prepended_Concatenation_Mark, r) // Arabic number signs
	}
	return !unicode.IsControl(r) && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point)
}

func (w *writer) String() string { return cut(norm.NFC.String(string(w.text)), w.limit) }

// cut ends s with an ellipsis if it is too long: between words if there is a
// space near the limit, and otherwise between graphemes.
func cut(s string, limit int) string {
	if len(s) <= limit || utf8.RuneCountInString(s) <= limit {
		return s
	}
	end := 0
	for range limit - 1 {
		_, size := utf8.DecodeRuneInString(s[end:])
		end += size
	}
	if space := strings.LastIndexByte(s[:end+1], ' '); space > 0 && end-space <= longestWord {
		return s[:space] + ellipsis
	}
	kept, state := 0, -1
	for {
		var grapheme string
		grapheme, _, _, state = uniseg.FirstGraphemeClusterInString(s[kept:], state)
		if kept+len(grapheme) > end {
			return strings.TrimRight(s[:kept], " ") + ellipsis
		}
		kept += len(grapheme)
	}
}
