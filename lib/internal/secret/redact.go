package secret

import (
	"cmp"
	"html"
	"slices"
	"strings"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// stretch is how many letters and digits of a token give it away, or are too
// many to be in a text by chance. So a token that was cut short is hidden too.
const stretch = 12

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
		b.WriteString(text[at:found.start])
		b.WriteString(found.ref)
		at = found.end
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
	c.Link = s.Redact(c.Link)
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
func (s *Set) find(text string, layers int) []span {
	spans := s.findParts(fold(text))
	if plain := rewrite(text, unescape); layers > 0 && plain != text {
		spans = append(spans, traceBack(s.find(plain, layers-1), text, unescape)...)
	} else if len(s.stretches) > 0 {
		spans = append(spans, traceBack(s.findStretches(fold(rewrite(text, squeeze))), text, squeeze)...)
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var merged []span
	for _, next := range spans {
		merged = join(merged, next)
	}
	return merged
}

// join appends a span that starts no earlier than the last, or makes them one if they overlap.
func join(spans []span, next span) []span {
	if last := len(spans) - 1; last >= 0 && next.start < spans[last].end {
		spans[last].end = max(spans[last].end, next.end)
		return spans
	}
	return append(spans, next)
}

func (s *Set) findStretches(text string) (spans []span) {
	for i := 0; i+stretch <= len(text); i++ {
		if ref, found := s.stretches[text[i:i+stretch]]; found {
			spans = join(spans, span{i, i + stretch, ref})
		}
	}
	return spans
}

func (s *Set) findParts(text string) (spans []span) {
	for _, p := range s.parts {
		for end := 0; ; {
			i := strings.Index(text[end:], p.text)
			if i < 0 {
				break
			}
			start := end + i
			end = start + len(p.text)
			if p.isSecretBetween(text[:start], text[end:]) {
				spans = append(spans, span{start, end, p.ref})
			}
		}
	}
	return spans
}

// isSecretBetween reports whether the part, in that place, is the secret and not a coincidence.
func (p *part) isSecretBetween(before, after string) bool {
	next := ' '
	if after != "" {
		next = rune(after[0])
	}
	switch {
	case p.reach == anywhere:
		return true
	case isAlphanumeric(next):
		return false
	case p.reach == wholeLink:
		return !strings.ContainsRune("/-_", next)
	case p.lead.separator == "" && p.lead.word != "": // it was sent as the end of a word
		return strings.HasSuffix(before, p.lead.word)
	case before == "" || isAlphanumeric(rune(before[len(before)-1])):
		return false
	}
	at := leadOf(before)
	anyValue := p.reach == inLinks && next != '-' && next != '_'
	switch sign := strings.Trim(at.separator, `"' `); {
	case at == p.lead, at.word == "bearer" && sign == "":
		return true
	case sign == "=":
		return anyValue || at.word == p.lead.word || credentialName.MatchString(at.word)
	case sign == ":":
		return anyValue && next == '@' || at.word == p.lead.word || secretName.MatchString(at.word)
	}
	// A short word is too likely to be a section of a site.
	return anyValue && at.separator == "/" && (len(p.text) >= 8 || strings.ContainsAny(p.text, "0123456789"))
}
