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

// pageFiles keeps a bounded number of frozen pages open.
type pageFiles [128]struct {
	sync.Mutex
	number int64
	file   *os.File
}

func (all *pageFiles) readAt(dir site.Dir, page int64, data []byte, offset int64) (err error) {
	slot := &all[page%int64(len(all))]
	slot.Lock()
	defer slot.Unlock()
	if slot.file == nil || slot.number != page {
		_ = slot.file.Close()
		slot.file, err = os.Open(dir.Path(wire.PagePath(page)))
		if err != nil {
			return err
		}
		slot.number = page
	}
	_, err = slot.file.ReadAt(data, offset)
	return err
}

func (all *pageFiles) close() {
	for i := range all {
		_ = all[i].file.Close()
	}
}
