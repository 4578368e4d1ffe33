// Package feed reads RSS, Atom and JSON Feed documents into items.
//
// A document gives all of its items or an error, never a part. Nothing is
// guessed: not a charset, a date or a link. Time, memory and output are in
// proportion to the document's size. The package does no I/O.
package feed

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/rsas-feed/rsas/lib/internal/item"
)

// Version changes whenever the same document would give other items, so that
// cached items are dropped. Newer Unicode tables are such a change.
const Version = "3/" + unicode.Version + "/" + norm.Version

// Limits on one document.
const (
	MaxBytes = 64 << 20
	MaxItems = 50_000
	MaxDepth = 256
)

// ErrHTML is the error for a web page that was served in place of a feed.
var ErrHTML = errors.New("found an HTML page in place of a feed")

var (
	errTooMany = fmt.Errorf("the feed has more items than the limit of %d", MaxItems)
	errGzip    = errors.New("the document is still compressed with gzip; unpack it if it is a file, " +
		"or else its server must compress it only once and say so in Content-Encoding")
)

// Document is one page of a feed.
type Document struct {
	// Title is the feed's own, as plain text.
	Title string
	// Items are in the document's order.
	Items []item.Content
	// Older is the absolute address of the page with the items before these, if the document names one.
	Older string
	// Archived is set if Older is an archive page of RFC 5005, which may repeat the items of this one.
	Archived bool
	// WordPress is set if that is the generator, which serves older items at ?paged=N.
	WordPress bool
}

// Parse reads a document. The content type may be empty, and so may the charset, which is the curator's word.
// The location, where the document was fetched, is nil for a local file.
// Parse may overwrite data.
func Parse(data []byte, contentType, charset string, location *url.URL) (d Document, err error) {
	defer func() {
		if cause := recover(); cause != nil { // it must fail only this source
			d, err = Document{}, fmt.Errorf("the parser crashed on this document: %v", cause)
		}
	}()
	if charset == "" && isJSON(data) { // which is UTF-8, whatever the header says
		return parseJSON(trimStart(data), location)
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return Document{}, errGzip
	}
	if charset == "utf-8" && hasStrays(data[firstItem(data):]) {
		if d, err = parseText(bytes.ToValidUTF8(data, []byte(stray)), contentType, charset, location); err != nil {
			return d, err
		}
		return d, endAtStrays(d.Items)
	}
	return parseText(data, contentType, charset, location)
}

func parseText(data []byte, contentType, charset string, location *url.URL) (Document, error) {
	text, err := Decode(data, contentType, charset)
	switch {
	case err != nil:
		return Document{}, fmt.Errorf("%w%s", err, charsetHint)
	case len(trimStart(text)) == 0:
		return Document{}, errors.New("the document is empty")
	case isJSON(text):
		return parseJSON(trimStart(text), location)
	}
	return parseXML(text, location)
}

func trimStart(data []byte) []byte { return bytes.TrimLeft(data, "\ufeff \t\r\n") }

func isJSON(data []byte) bool { return bytes.HasPrefix(trimStart(data), []byte("{")) }

var errExpands = errors.New("the feed expands to more than twice its size, as when a long base address " +
	"or list of authors applies to every item; its publisher must fix it")

// budget is how many more bytes a document may cause to be made. Much in a feed
// is said once and applies to every item, so its size alone bounds nothing.
type budget int64

func newBudget(size int) *budget {
	b := budget(2*size + 1<<20)
	return &b
}

func (b *budget) spend(n int) error {
	*b -= budget(n)
	if *b < 0 {
		return errExpands
	}
	return nil
}

// spendOn pays for an item, whose first bytes are free.
func (b *budget) spendOn(c *item.Content) error {
	const free = 256
	return b.spend(c.Size() - free)
}
