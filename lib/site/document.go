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
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return raw, nil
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

// decode parses a document, and checks no signature.
func decode(raw []byte) (Document, error) {
	o, err := wire.ParseObject(bytes.TrimPrefix(raw, []byte("\ufeff")))
	if errors.Is(err, wire.ErrTruncated) {
		err = diag.Unavailable.Errorf("%w", err)
	}
	return Document{raw, o, keys.Public{Kid: o.Text("kid")}}, err
}

// decoder is decode, or one that also checks the document's own signature.
type decoder func(raw []byte) (Document, error)

func signedBy(ring *wire.Keyring) decoder {
	return func(raw []byte) (Document, error) {
		d, err := decode(raw)
		if err == nil {
			d.Signer, err = ring.Verify(d.Object)
		}
		return d, err
	}
}

// Parser is one of wire's Parse functions.
type Parser[T any] func(wire.Object) (*T, error)

// ReadAs reads one document of a site, which a key in ring must have signed.
func ReadAs[T any](s Store, path string, ring *wire.Keyring, parse Parser[T]) (*T, Document, error) {
	return readAs(s, path, wire.MaxPageBytes, signedBy(ring), parse)
}

// ReadUnverifiedAs is [ReadAs] for one's own files: it checks no signature.
func ReadUnverifiedAs[T any](s Store, path string, parse Parser[T]) (*T, Document, error) {
	return readAs(s, path, wire.MaxPageBytes, decode, parse)
}

func readAs[T any](s Store, path string, limit int64, decode decoder, parse Parser[T]) (*T, Document, error) {
	raw, err := Read(s, path, limit)
	if err != nil {
		return nil, Document{}, err
	}
	var parsed *T
	d, err := decode(raw)
	if err == nil {
		parsed, err = parse(d.Object)
	}
	if err != nil {
		return nil, d, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, d, nil
}

// ReadHead reads a site's head; see [DecodeHead].
func ReadHead(s Store, pins *wire.Keyring) (*Head, error) {
	raw, err := Read(s, wire.HeadPath, wire.MaxHeadBytes)
	if err != nil {
		return nil, err
	}
	h, err := DecodeHead(raw, pins)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", wire.HeadPath, err)
	}
	return h, nil
}

// ReadHeadUnverified is [ReadHead] for one's own site: it checks no signature.
func ReadHeadUnverified(s Store) (*Head, error) {
	parsed, d, err := readAs(s, wire.HeadPath, wire.MaxHeadBytes, decode, wire.ParseHead)
	if err != nil {
		return nil, err
	}
	return &Head{parsed, d}, nil
}

// DecodeHead parses a head. A pin must have signed it, and a pin or one of its
// former keys each of its records.
func DecodeHead(raw []byte, pins *wire.Keyring) (*Head, error) {
	h, err := decodeHead(raw, signedBy(pins))
	if err != nil {
		return nil, err
	}
	return h, verifyRecords(h.Document, h.Ring(pins), func(i int) int64 { return h.Count() - 1 - int64(i) })
}

// DecodeHeadUnverified is [DecodeHead] without any check of a signature.
func DecodeHeadUnverified(raw []byte) (*Head, error) { return decodeHead(raw, decode) }

func decodeHead(raw []byte, decode decoder) (*Head, error) {
	d, err := decode(raw)
	if err != nil {
		return nil, err
	}
	parsed, err := wire.ParseHead(d.Object)
	if err != nil {
		return nil, err
	}
	return &Head{parsed, d}, nil
}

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
