// Package feed reads RSS, Atom and JSON Feed documents into items.
//
// A document gives all of its items or an error, never a part. Nothing is
// guessed: not a charset, a date or a link. The package does no I/O.
package feed

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"

	"github.com/rsas-feed/rsas/lib/internal/item"
)

// Version changes whenever the same document would give other items, so that
// cached items are dropped.
const Version = 1

// Limits on one document.
const (
	MaxBytes = 64 << 20
	MaxItems = 50_000
	MaxDepth = 256
)

// ErrHTML is the error for a web page that was served in place of a feed.
var ErrHTML = errors.New("found an HTML page in place of a feed")

var errTooMany = fmt.Errorf("the feed has more items than the limit of %d", MaxItems)

// Document is one page of a feed.
type Document struct {
	// Items are in the document's order.
	Items []item.Content
	// Older is the absolute address of the page with the items before these, if the document names one.
	Older string
	// WordPress is set if that is the generator, which serves older items at ?paged=N.
	WordPress bool
}

// Parse reads a document. The content type may be empty.
// The location, where the document was fetched, is nil for a local file.
// Parse may overwrite data.
func Parse(data []byte, contentType string, location *url.URL) (d Document, err error) {
	d.Items, err = parseItems(data, contentType, location)
	return d, err
}

func parseItems(data []byte, contentType string, location *url.URL) (items []item.Content, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			items, err = nil, fmt.Errorf("the parser crashed on this document: %v", cause)
		}
	}()
	if data, err = Decode(data, contentType); err != nil {
		return nil, err
	}
	switch start := bytes.TrimLeft(data, "\ufeff \t\r\n"); {
	case len(start) == 0:
		return nil, errors.New("the document is empty")
	case start[0] == '{':
		return parseJSON(start, location)
	}
	return parseXML(data, location)
}
