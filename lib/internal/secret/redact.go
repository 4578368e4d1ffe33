package secret

import (
	"cmp"
	"html"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// telling is how many bytes of a secret's start give it away, so that one is hidden where an excerpt cuts it short.
const telling = 12

// needle is one spelling of a secret.
type needle struct {
	text string // folded
	ref  string
	// short says that it is replaced only as a whole parameter value or path segment.
	short bool
}

// span is a range of bytes to replace by a reference.
type span struct {
	start, end int
	ref        string
}

// Redact replaces each secret in text by its reference, and leaves the rest as it is.
func (s *Set) Redact(text string) string {
	if s.Empty() {
		return text
	}
	var b strings.Builder
	at := 0
	for _, found := range s.find(text, maxEscapes) {
		if found.start >= at {
			b.WriteString(text[at:found.start])
			b.WriteString(found.ref)
		}
		at = max(at, found.end)
	}
	if at == 0 {
		return text
	}
	return b.String() + text[at:]
}

// RedactItem redacts every member of an item but its date.
func (s *Set) RedactItem(c *item.Content) {
	if s.Empty() {
		return
	}
	for _, link := range []*string{&c.Link, &c.Enclosure, &c.Comments} {
		*link = s.Redact(*link)
	}
	for _, text := range []*string{(*string)(&c.GUID), &c.Title, &c.Summary} {
		*text = s.redactVisible(*text, strings.Clone)
	}
	for _, fragment := range []*string{&c.SummaryHTML, &c.ContentHTML} {
		*fragment = s.redactVisible(*fragment, html.EscapeString)
	}
	for _, list := range [][]string{c.Categories, c.Authors} {
		for i := range list {
			list[i] = s.redactVisible(list[i], strings.Clone)
		}
	}
}

// redactVisible also finds a secret that tags or invisible characters break up.
// In that case it returns only the visible text, redacted and passed through encode.
func (s *Set) redactVisible(text string, encode func(string) string) string {
	redacted := s.Redact(text)
	shown := redacted
	for range 3 { // a summary's HTML is sometimes escaped once more, and is then read twice
		visible := plaintext.FromHTML(text, plaintext.Whole)
		switch {
		case visible == text:
			return redacted
		case shown == text:
			shown = visible
		default:
			shown = plaintext.FromHTML(shown, plaintext.Whole)
		}
		if safe := s.Redact(visible); safe != shown {
			redacted, shown = encode(safe), safe
		}
		text = visible
	}
	return redacted
}

// find returns where text has a secret, as it stands or under so many layers of escapes.
// The spans are in order, and may overlap.
func (s *Set) find(text string, layers int) (spans []span) {
	folded := fold(text)
	for _, n := range s.needles {
		spans = n.appendSpans(spans, folded)
	}
	if plain, marks := peel(text); layers > 0 && plain != text {
		for _, found := range s.find(plain, layers-1) {
			spans = append(spans, span{unpeeled(marks, found.start), unpeeled(marks, found.end), found.ref})
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return spans
}

func (n needle) appendSpans(spans []span, text string) []span {
	head := n.text
	if !n.short && utf8.RuneCountInString(head) == len(head) { // in another script, so many bytes are only a word
		head = head[:min(len(head), telling)]
	}
	for end := 0; ; {
		i := strings.Index(text[end:], head)
		if i < 0 {
			return spans
		}
		start := end + i
		end = start + len(head)
		for end < len(text) && end-start < len(n.text) && text[end] == n.text[end-start] {
			end++
		}
		if !n.short || isWhole(text[:start], text[end:]) {
			spans = append(spans, span{start, end, n.ref})
		}
	}
}

// isWhole reports whether what lies between two texts is all of a parameter's value, a path segment or a password.
func isWhole(before, after string) bool {
	if strings.HasSuffix(before, ":") {
		return strings.HasPrefix(after, "@")
	}
	starts := strings.HasSuffix(before, "=") || strings.HasSuffix(before, "/") && !strings.HasSuffix(before, "</")
	next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(after, ".")) // a full stop may end the sentence
	goesOn := unicode.IsLetter(next) || unicode.IsDigit(next) || strings.ContainsRune("-_%", next)
	return starts && !goesOn
}
