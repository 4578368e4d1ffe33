package site

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Document is a signed file.
type Document struct {
	// Raw is the file as it was found.
	Raw    []byte
	Object wire.Object
	// Signer is the key that signed it. If it was read unverified, it has only a kid.
	Signer keys.Public
}

// Head is a head with the file that it came from.
type Head struct {
	*wire.Head
	Document
}

// Page is a page with the file that it came from.
type Page struct {
	*wire.Page
	Document
}

// Read returns the bytes of one of a site's documents.
func Read(s Store, path string, limit int64) ([]byte, error) {
	f, err := s.Open(path, limit)
	if err != nil {
		return nil, err
	}
	raw, err := load(f, limit)
	return raw, inFile(path, err)
}

// load reads and closes f.
func load(f File, limit int64) ([]byte, error) {
	defer f.Close()
	size := f.Size()
	start, err := f.Bytes(0, min(size, 512))
	if err != nil {
		return nil, err
	}
	// Hosts answer 200 with a page of their own, or with nothing, around a deploy.
	start = bytes.TrimLeft(start, "\ufeff \t\r\n")
	switch {
	case len(start) == 0 && size < 512:
		return nil, diag.Unavailable.Errorf("the file is empty")
	case len(start) > 0 && start[0] == '<':
		return nil, diag.Unavailable.Errorf("found an HTML page in its place")
	case size > limit:
		return nil, fmt.Errorf("larger than the limit of %d MiB", limit>>20)
	}
	return f.Bytes(0, size)
}

// unverified stands in for a keyring where no signature is to be checked.
var unverified = wire.NewKeyring()

// Parser is one of wire's Parse functions.
type Parser[T any] func(wire.Object) (*T, error)

func decode[T any](raw []byte, ring *wire.Keyring, parse Parser[T]) (parsed *T, d Document, err error) {
	d.Raw = raw
	d.Object, err = wire.ParseObject(bytes.TrimPrefix(raw, []byte("\ufeff")))
	switch {
	case errors.Is(err, wire.ErrTruncated):
		err = diag.Unavailable.Errorf("%w", err)
	case err == nil && ring == unverified:
		d.Signer.Kid = d.Object.Text("kid")
	case err == nil:
		d.Signer, err = ring.Verify(d.Object)
	}
	if err == nil {
		parsed, err = parse(d.Object)
	}
	if err != nil {
		return nil, d, err
	}
	return parsed, d, nil
}

// ReadAs reads one document of a site, which a key in ring must have signed.
func ReadAs[T any](s Store, path string, ring *wire.Keyring, parse Parser[T]) (*T, Document, error) {
	raw, err := Read(s, path, wire.MaxPageBytes)
	if err != nil {
		return nil, Document{}, err
	}
	parsed, d, err := decode(raw, ring, parse)
	return parsed, d, inFile(path, err)
}

// ReadUnverifiedAs is [ReadAs] for one's own files: it checks no signature.
func ReadUnverifiedAs[T any](s Store, path string, parse Parser[T]) (*T, Document, error) {
	return ReadAs(s, path, unverified, parse)
}

// inFile names the file in an error, unless that is nil.
func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// ReadHead reads a site's head; see [DecodeHead].
func ReadHead(s Store, pins *wire.Keyring) (*Head, error) {
	raw, err := Read(s, wire.HeadPath, wire.MaxHeadBytes)
	if err != nil {
		return nil, err
	}
	h, err := DecodeHead(raw, pins)
	return h, inFile(wire.HeadPath, err)
}

// ReadHeadUnverified is [ReadHead] for one's own site: it checks no signature.
func ReadHeadUnverified(s Store) (*Head, error) { return ReadHead(s, unverified) }

// DecodeHead parses a head. A pin must have signed it, and a pin or one of its
// former keys each of its records.
func DecodeHead(raw []byte, pins *wire.Keyring) (*Head, error) {
	parsed, d, err := decode(raw, pins, wire.ParseHead)
	h := &Head{parsed, d}
	if err == nil && pins != unverified {
		err = verifyRecords(d, h.Ring(pins), func(i int) int64 { return h.Count() - 1 - int64(i) })
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

// DecodeHeadUnverified is [DecodeHead] without any check of a signature.
func DecodeHeadUnverified(raw []byte) (*Head, error) { return DecodeHead(raw, unverified) }

// Ring returns the keys that count for what is hashed into this head's chain.
func (h *Head) Ring(pins *wire.Keyring) *wire.Keyring { return pins.With(h.FormerKeys...) }

// NoneBefore reports whether p shows that no record before it was observed at or
// after t. No chain covers a watermark, so a thief of a retired key could forge
// one: a page that such a key signed shows nothing, unless it is the first.
func (h *Head) NoneBefore(p *Page, t time.Time) bool {
	return p.First == 0 || p.Watermark.Before(t) && !h.Retires(p.Signer)
}

func verifyRecords(d Document, ring *wire.Keyring, position func(int) int64) error {
	for i, err := range ring.VerifyAll(d.Object.Get("records").Elements) {
		if err != nil {
			return fmt.Errorf("record at position %d: %w", position(i), err)
		}
	}
	return nil
}
