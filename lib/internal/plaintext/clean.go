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
	size, count := commonPrefix(s, limit)
	if size == len(s) {
		return s
	}
	w := writer{limit: limit}
	w.reserve(len(s))
	w.add(s[:size], count)
	w.write(s[size:])
	return w.String()
}

// writer collects visible text until it has enough.
type writer struct {
	limit     int
	text      strings.Builder
	count     int  // of characters that normalization will not merge away
	space     bool // a space is due before the next character
	invisible int  // joiners and selectors just written
	unusual   bool // some character is not common, and may need normalizing
}

func (w *writer) full() bool {
	const mostBytes = 64 // for one character with its marks
	return w.count > w.limit+lookAhead || w.text.Len()/mostBytes > w.limit+lookAhead
}

// reserve makes room for the text of some bytes of input.
func (w *writer) reserve(size int) { w.text.Grow(min(size, (w.limit+lookAhead)*5/4, 4<<10)) }

func (w *writer) write(s string) {
	for s != "" && !w.full() {
		size, count := commonPrefix(s, w.limit+lookAhead+1-w.count)
		if size > 0 {
			w.add(s[:size], count)
			w.invisible = 0
		} else {
			size = w.writeOther(s)
		}
		s = s[size:]
	}
}

// add writes some characters, after the space that is due.
func (w *writer) add(s string, count int) {
	if w.space && w.text.Len() > 0 {
		w.text.WriteByte(' ')
		w.count++
	}
	w.text.WriteString(s)
	w.count, w.space = w.count+count, false
}

// commonPrefix measures the start of s that can be copied as it is: up to most
// characters that are common, or single spaces between those.
func commonPrefix(s string, most int) (size, count int) {
	for size < len(s) && count < most {
		r, width := rune(s[size]), 1
		if r < ' ' || r >= 0x7f || r == ' ' && (size == 0 || s[size-1] == ' ') {
			if r, width = utf8.DecodeRuneInString(s[size:]); !common(r) {
				break
			}
		}
		size, count = size+width, count+1
	}
	if size > 0 && s[size-1] == ' ' {
		return size - 1, count - 1
	}
	return size, count
}

// common reports the bulk of the world's text beyond ASCII: characters that are
// visible, and that normalization neither changes nor joins to the one before.
func common(r rune) bool {
	switch {
	case r < 0x500: // Latin, Greek, Cyrillic
		return r >= 0xc0 && r <= 0x2ff || r >= 0x388 && r <= 0x482
	case r < 0x3000: // Hebrew, Arabic, Devanagari, Thai, Vietnamese, punctuation
		return r >= 0x5d0 && r <= 0x5ea || r >= 0x620 && r <= 0x64a || r >= 0x904 && r <= 0x939 ||
			r >= 0xe01 && r <= 0xe37 || r >= 0x1ea0 && r <= 0x1ef9 || r >= 0x2010 && r <= 0x2027
	}
	// Chinese, Japanese, Korean
	return r >= 0x4e00 && r <= 0x9fff || r >= 0x3001 && r <= 0x3029 || r >= 0x3041 && r <= 0x3096 ||
		r >= 0x30a0 && r <= 0x30ff || r >= 0xac00 && r <= 0xd7a3 || r >= 0xff01 && r <= 0xff5e
}

// writeOther takes the first character of s, and returns its size.
func (w *writer) writeOther(s string) int {
	r, size := utf8.DecodeRuneInString(s)
	switch {
	case unicode.IsSpace(r):
		w.space = true
	case r == '\u200c' || r == '\u200d' || unicode.Is(unicode.Variation_Selector, r):
		// Emoji need two in a row. Longer runs can only carry hidden data.
		w.invisible++
		if w.invisible <= 2 && w.text.Len() > 0 {
			w.add(s[:size], 0)
		}
	case visible(r):
		for _, tags := range flagTags {
			if r == '🏴' && strings.HasPrefix(s[len("🏴"):], tags) {
				size += len(tags)
			}
		}
		w.add(strings.ToValidUTF8(s[:size], "\ufffd"), 0)
		w.invisible, w.unusual = 0, true
		if norm.NFC.PropertiesString(s).BoundaryBefore() {
			w.count++
		}
	}
	return size
}

func visible(r rune) bool {
	if unicode.Is(unicode.Cf, r) {
		return unicode.Is(unicode.Prepended_Concatenation_Mark, r) // Arabic number signs
	}
	return !unicode.IsControl(r) &&
		!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point)
}

func (w *writer) String() string {
	if w.unusual {
		return cut(norm.NFC.String(w.text.String()), w.limit)
	}
	return cut(w.text.String(), w.limit)
}

// cut ends s with an ellipsis if it is too long: between words if there is a
// space near the limit, and otherwise between graphemes.
func cut(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	end := 0 // of the characters that fit beside the ellipsis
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
