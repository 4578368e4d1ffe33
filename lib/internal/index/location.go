package index

import (
	"bytes"
	"errors"
	"os"
	"sync"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/tidy"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// location is a page number, and the offset and size of a record in its file.
type location uint64

const (
	sizeBits   = 15 // wire.MaxRecordBytes fits
	offsetBits = 25 // wire.MaxPageBytes fits
)

func (l location) page() int64   { return int64(l >> (offsetBits + sizeBits)) }
func (l location) offset() int64 { return int64(l >> sizeBits & (1<<offsetBits - 1)) }
func (l location) size() int64   { return int64(l & (1<<sizeBits - 1)) }

// stateKey is the key to the exact keys of an item's revisions.
func stateKey(h identity.Handle) uint64 { return ^uint64(h) }

// amendedKey is the key to the locations of an item's edits and withdrawal. They are kept apart from the revisions that
// its feed made, so that no number of edits can hide what the feed last said.
func amendedKey(h identity.Handle) uint64 { return uint64(h) ^ 1<<63 }

// entriesOf returns what a page adds to the index.
func entriesOf(p *site.Page) ([]entry, error) {
	if !bytes.HasPrefix(p.Raw, p.Object.Bytes) {
		return nil, errors.New("it has been reformatted since it was written")
	}
	entries := make([]entry, 0, len(p.Records)*12)
	offset := p.Object.Get("records").Offset() + len("[")
	for _, r := range p.Records {
		h := identity.HandleOf(r.ID)
		at := (uint64(p.Number)<<offsetBits|uint64(offset))<<sizeBits | uint64(len(r.Bytes))
		offset += len(r.Bytes) + len(",")
		tidy.Link(&r)
		keys := identity.Keys(&r)
		exact := uint64(keys[identity.ByAll])
		entries = append(entries, entry{stateKey(h), exact})
		if r.Rev > 1 && (r.Withdrawn || r.Edited) {
			entries = append(entries, entry{amendedKey(h), at}, entry{exact, uint64(h)})
			continue
		}
		entries = append(entries, entry{uint64(h), at})
		for _, key := range keys {
			if key != 0 {
				entries = append(entries, entry{uint64(key), uint64(h)})
			}
		}
	}
	return entries, nil
}

// openPage is a frozen page that was read lately. Pages share a bounded number of these.
type openPage struct {
	sync.Mutex
	number int64
	file   *os.File
}

func (x *Index) read(at location) (wire.Record, error) {
	data, err := x.bytes(at)
	if err != nil {
		return wire.Record{}, err
	}
	o, err := wire.ParseObject(data)
	if err != nil {
		return wire.Record{}, err
	}
	return wire.ParseRecord(o)
}

func (x *Index) bytes(at location) (data []byte, err error) {
	if at.page() == x.Last.Number && at.offset()+at.size() <= int64(len(x.Last.Raw)) {
		return x.Last.Raw[at.offset():][:at.size()], nil
	}
	page := &x.pages[at.page()%int64(len(x.pages))]
	page.Lock()
	defer page.Unlock()
	if page.file == nil || page.number != at.page() {
		_ = page.file.Close()
		page.number = at.page()
		if page.file, err = os.Open(x.opts.Site.Path(wire.PagePath(page.number))); err != nil {
			return nil, err
		}
	}
	data = make([]byte, at.size())
	_, err = page.file.ReadAt(data, at.offset())
	return data, err
}
