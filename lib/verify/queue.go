package verify

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	// spoolMemory is how much of a run's records waits in memory; the rest is in a temporary file.
	spoolMemory = 4 << 20

	groupSize  = 100_000 // about how many ids are compared in memory at once
	idHashSize = 16
	entrySize  = idHashSize + 8 // the hash of a record's id, and then the record's index
)

// queue holds consecutive records until all have been verified.
type queue struct {
	lines *spool.Buffer
	size  int64

	// These two are empty unless only the current items are wanted. The records' ids
	// may not fit in memory, so they are dealt by their hashes into groups, in
	// temporary files, and compared one group at a time.
	groups []*spool.Buffer
	// outdated says of each record whether it is a withdrawal, or is known to have been replaced.
	outdated []bool
}

// newQueue suits up to count records.
func newQueue(count int64, onlyCurrent bool) *queue {
	q := &queue{lines: spool.New(spoolMemory)}
	if onlyCurrent {
		groups := int(min(count/groupSize+1, 128))
		for range groups {
			q.groups = append(q.groups, spool.New(spoolMemory/groups))
		}
	}
	return q
}

func (q *queue) add(records []wire.Record) error {
	var line []byte
	for _, record := range records {
		line = append(append(line[:0], record.Bytes...), '\n')
		_, err := q.lines.Write(line)
		if err == nil && q.groups != nil {
			q.outdated = append(q.outdated, record.Withdrawn)
			sum := sha256.Sum256([]byte(record.ID))
			group := q.groups[int(binary.BigEndian.Uint16(sum[:]))%len(q.groups)]
			_, err = group.Write(binary.BigEndian.AppendUint64(sum[:idHashSize], uint64(q.size)))
		}
		if err != nil {
			return err
		}
		q.size++
	}
	return nil
}

// markReplaced marks as outdated each record whose id occurs again later.
func (q *queue) markReplaced() error {
	latest := map[[idHashSize]byte]uint64{}
	for _, group := range q.groups {
		entries, err := group.Bytes(0, group.Size())
		if err != nil {
			return err
		}
		clear(latest)
		for entry := range slices.Chunk(entries, entrySize) {
			id := [idHashSize]byte(entry)
			if earlier, repeated := latest[id]; repeated {
				q.outdated[earlier] = true
			}
			latest[id] = binary.BigEndian.Uint64(entry[idHashSize:])
		}
	}
	return nil
}

func (q *queue) isOutdated(index int64) bool { return q.outdated != nil && q.outdated[index] }

func (q *queue) close() {
	_ = q.lines.Close()
	for _, group := range q.groups {
		_ = group.Close()
	}
}
