package item

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

const (
	// lineRoom leaves space in a line for the item's origin.
	lineRoom = ndjson.MaxLine - 64<<10
	// MaxField is what each text of an item that is too long for a line is cut to.
	// With its other members, five fit in a line even if every byte is escaped.
	MaxField = 512 << 10
)

var errEmpty = errors.New("the item has no guid, link, title or text")

// AppendLine writes c as one line that [Parse] accepts, cutting what would not
// fit in one. If it fails, because there is nothing to tell c by, it writes nothing.
func AppendLine(out *bytes.Buffer, c *Content) error {
	if !c.fits() {
		c.shorten()
	}
	if c.Empty() {
		return errEmpty
	}
	start := out.Len()
	// Given the buffer itself, package json would keep it a quarter empty. Invalid UTF-8 becomes U+FFFD.
	if err := json.MarshalWrite(struct{ io.Writer }{out}, c, jsontext.AllowInvalidUTF8(true)); err != nil {
		out.Truncate(start)
		return err
	}
	return out.WriteByte('\n')
}

// fits reports whether c fits in a line, without the memory that encoding it would take.
func (c *Content) fits() bool {
	const mostEscaped = len(`\u0000`)
	size := c.Size()
	if size*mostEscaped <= lineRoom || size > lineRoom {
		return size <= lineRoom
	}
	texts := []string{
		string(c.GUID), c.Link, c.Title, c.Summary, c.SummaryHTML, c.ContentHTML, c.PublishedAt, c.Enclosure, c.Comments,
	}
	for _, text := range slices.Concat(texts, c.Categories, c.Authors) {
		for at, r := range text {
			switch {
			case r == '"' || r == '\\' || r == '\n' || r == '\t' || r == '\r':
				size++
			case r < ' ', r == utf8.RuneError && !strings.HasPrefix(text[at:], "\ufffd"):
				size += mostEscaped - 1
			}
		}
	}
	return size <= lineRoom
}

func (c *Content) shorten() {
	cut := func(s string, size int) string { return strings.ToValidUTF8(s[:min(len(s), size)], "") }
	for _, link := range []*string{&c.Link, &c.Enclosure, &c.Comments} {
		if len(*link) > links.MaxLength { // a part of one would be wrong
			*link = ""
		}
	}
	for _, s := range []*string{(*string)(&c.GUID), &c.Title, &c.Summary, &c.SummaryHTML, &c.ContentHTML} {
		*s = cut(*s, MaxField)
	}
	c.PublishedAt = cut(strings.TrimSpace(c.PublishedAt), 200)
	for _, names := range []*[]string{&c.Categories, &c.Authors} {
		*names = slices.Clone((*names)[:min(len(*names), MaxNames)])
		for i, name := range *names {
			(*names)[i] = cut(name, MaxName)
		}
	}
}

// Join appends one object with the members of an encoded [Origin] and [Content].
func Join(dst, origin, content []byte) []byte {
	return append(append(append(dst, origin[:len(origin)-1]...), ','), content[1:]...)
}
