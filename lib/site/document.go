package site

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Document is a signed file.
type Document struct {
	// Raw is the file as it was found.
	Raw    []byte
	Object wire.Object
	// Signer is the key that signed it. Read without a keyring, it has only a kid.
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
	switch start = bytes.TrimLeft(start, "\ufeff \t\r\n"); {
	case len(start) == 0 && size < 512:
		return nil, diag.Unavailable.Errorf("the file is empty")
	case len(start) > 0 && start[0] == '<':
		return nil, diag.Unavailable.Errorf("found an HTML page in its place")
	case size > limit:
		return nil, fmt.Errorf("larger than the limit of %d MiB", limit>>20)
	}
	return f.Bytes(0, size)
}

// Decode parses a document and checks its own signature, unless ring is nil.
func Decode(raw []byte, ring *wire.Keyring) (Document, error) {
	o, err := wire.ParseObject(bytes.TrimPrefix(raw, []byte("\ufeff")))
	if errors.Is(err, wire.ErrTruncated) {
		return Document{}, diag.Unavailable.Errorf("%w", err)
	} else if err != nil {
		return Document{}, err
	}
	d := Document{raw, o, keys.Public{Kid: o.Text("kid")}}
	if ring != nil {
		d.Signer, err = ring.Verify(o)
	}
	return d, err
}

// ReadAs reads a site's discovery or sources document.
func ReadAs[T any](s Store, path string, ring *wire.Keyring, parse func(wire.Object) (*T, error)) (*T, Document, error) {
	raw, err := Read(s, path, wire.MaxPageBytes)
	if err != nil {
		return nil, Document{}, err
	}
	var parsed *T
	d, err := Decode(raw, ring)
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

// DecodeHead parses a head. Unless pins is nil, a pin must have signed it, and
// a pin or one of its former keys each of its records.
func DecodeHead(raw []byte, pins *wire.Keyring) (*Head, error) {
	d, err := Decode(raw, pins)
	if err != nil {
		return nil, err
	}
	parsed, err := wire.ParseHead(d.Object)
	if err != nil {
		return nil, err
	}
	h := &Head{parsed, d}
	if pins != nil {
		err = verifyRecords(d, h.Ring(pins), func(i int) int64 { return h.Count() - 1 - int64(i) })
	}
	return h, err
}

// Ring returns the keys that count for what is hashed into this head's chain.
func (h *Head) Ring(pins *wire.Keyring) *wire.Keyring { return pins.With(h.FormerKeys...) }

func verifyRecords(d Document, ring *wire.Keyring, position func(int) int64) error {
	for i, err := range ring.VerifyAll(d.Object.Get("records").Elements) {
		if err != nil {
			return fmt.Errorf("record at position %d: %w", position(i), err)
		}
	}
	return nil
}
