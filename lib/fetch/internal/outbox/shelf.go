package outbox

import (
	"os"
	"slices"

	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/wire"
)

// The most that a shelf keeps.
const (
	MaxShelved      = 200
	MaxShelvedBytes = 256 << 20
)

// Shelf is the directory of one source's polls that wait for the curator.
type Shelf string

// Polls returns what is on the shelf, oldest first.
func (s Shelf) Polls() []Entry { return list(string(s)) }

// Put adds a poll, with a note of why. It drops the oldest that no longer fit, and returns how many.
func (s Shelf) Put(at wire.Time, note string, lines []byte) (dropped int, err error) {
	earlier := s.Polls()
	if err := durable.MkdirAll(string(s)); err != nil {
		return 0, err
	}
	path := newEntry(string(s), nextNumber(earlier), at).Path + "-" + note + pollSuffix
	if err := durable.WriteFile(path, lines); err != nil {
		return 0, err
	}
	count, size := 1, int64(len(lines))
	for _, poll := range slices.Backward(earlier) {
		if info, err := os.Stat(poll.Path); err == nil {
			count++
			size += info.Size()
		}
		tooMuch := count > MaxShelved || size > MaxShelvedBytes
		if tooMuch && os.Remove(poll.Path) == nil {
			dropped++
		}
	}
	return dropped, nil
}
