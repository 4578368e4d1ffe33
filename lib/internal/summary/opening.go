package summary

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// maxOpening is how many code points of an opening are read.
const maxOpening = 600

// openingEnd returns where a text starts after a block that repeats the title, and if asked after leading captions.
func (it Item) openingEnd(l *plaintext.Layout, withCaptions bool) int {
	end := 0
	for {
		next := max(it.titleEnd(l, l.Blocks, end), it.titleEnd(l, l.Paragraphs, end))
		if withCaptions {
			next = max(next, captionEnd(l, end))
		}
		if next == end {
			return end
		}
		end = next
	}
}

// titleEnd returns the first of some breaks after an offset if the title lies between them, or else that offset.
func (it Item) titleEnd(l *plaintext.Layout, breaks []int, at int) int {
	i, _ := slices.BinarySearch(breaks, at+1)
	if i == len(breaks) || breaks[i] > len(l.Text) {
		return at
	}
	end := breaks[i]
	// A sentence that starts with the title may have a line break after it.
	next, _ := utf8.DecodeRuneInString(strings.TrimSpace(l.Text[end:]))
	goesOn := unicode.IsLower(next) && !slices.Contains(l.Paragraphs, end)
	if goesOn || !it.isTitle(l.Text[at:end]) {
		return at
	}
	return end
}

// captionEnd returns the end of a caption that starts at an offset, or else that offset.
func captionEnd(l *plaintext.Layout, at int) int {
	if i := slices.IndexFunc(l.Captions, func(s plaintext.Span) bool { return s.Start == at }); i >= 0 {
		return min(l.Captions[i].End, len(l.Text))
	}
	if strings.HasPrefix(strings.TrimSpace(l.Text[at:]), "[caption ") { // WordPress's code for one
		if _, after, found := strings.Cut(l.Text[at:], "[/caption]"); found {
			return len(l.Text) - len(after)
		}
	}
	return at
}

// isTitle reports whether text is the title, but for letter case, spacing and punctuation.
func (it Item) isTitle(text string) bool {
	restOfText, restOfTitle := afterCommonStart(text, it.Title)
	return it.Title != "" && restOfText == "" && restOfTitle == ""
}

// repeatsTitle reports whether text is the title, or its start and an ellipsis.
func (it Item) repeatsTitle(text string) bool {
	restOfText, restOfTitle := afterCommonStart(text, it.Title)
	text = strings.TrimRight(text, "])")
	cutShort := strings.HasSuffix(text, "…") || strings.HasSuffix(text, "...")
	return restOfText == "" && (restOfTitle == "" || cutShort)
}

// afterCommonStart returns what is left of two texts where they first differ
// in more than letter case, spacing and punctuation.
func afterCommonStart(a, b string) (string, string) {
	other := func(r rune) bool { return !meaningful(r) }
	for {
		a, b = strings.TrimLeftFunc(a, other), strings.TrimLeftFunc(b, other)
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if a == "" || b == "" || unicode.ToLower(x) != unicode.ToLower(y) {
			return a, b
		}
		a, b = a[xSize:], b[ySize:]
	}
}
