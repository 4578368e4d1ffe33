package secret

import (
	"html"
	"net/url"
	"strings"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// RedactItem redacts every member of an item.
func (s *Set) RedactItem(c *item.Content) {
	if s.Empty() {
		return
	}
	c.GUID = item.Scalar(s.RedactURL(string(c.GUID)))
	c.Link = s.RedactURL(c.Link)
	c.Title = s.Redact(c.Title)
	// Markup or entities could hide a secret from Redact.
	visible := func(fragment string) string { return plaintext.FromHTML(fragment, plaintext.Whole) }
	c.SummaryHTML = s.RedactDecoded(c.SummaryHTML, visible, html.EscapeString)
	c.ContentHTML = s.RedactDecoded(c.ContentHTML, visible, html.EscapeString)
}

// RedactURL redacts a link, however it escapes a value.
func (s *Set) RedactURL(link string) string {
	return s.RedactDecoded(link, func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}, strings.Clone)
}
