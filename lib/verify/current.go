package verify

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"io"

	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/wire"
)

// groupSize is about how many ids are compared in memory at once.
var groupSize int64 = 100_000

// revision is the hash of a record's id, followed by the record's index.
type revision [idHashSize + 8]byte

const idHashSize = 16

// findSuperseded marks each record that is a withdrawal, or whose id occurs
// again later. The ids may not fit in memory, so they are dealt by their hashes
// into groups, in temporary files, and compared one group at a time.
func (r *run) findSuperseded() error {
	count := r.head.Count() - r.from
	groups := make([]*spool.Buffer, min(count/groupSize+1, 128))
	for i := range groups {
		groups[i] = spool.New(spoolMemory / len(groups))
		defer groups[i].Close()
	}
	type item struct {
		revision
		withdrawn bool
	}
	superseded := make(bitset, count/8+1)
	err := scan(r, func(position int64, record []byte) (it item, err error) {
		o, err := wire.SplitObject(record)
		if err != nil {
			return it, err
		}
		sum, withdrawn := sha256.Sum256(o.Get("id").Value), o.Get("withdrawn")
		copy(it.revision[:idHashSize], sum[:])
		binary.BigEndian.PutUint64(it.revision[idHashSize:], uint64(position-r.from))
		it.withdrawn = withdrawn != nil && withdrawn.Value.Kind() == 't'
		return it, nil
	}, func(it item) error {
		if it.withdrawn {
			superseded.add(it.index())
		}
		_, err := groups[int(binary.BigEndian.Uint16(it.revision[:]))%len(groups)].Write(it.revision[:])
		return err
	})
	for i := 0; err == nil && i < len(groups); i++ {
		err = markRepeated(groups[i], superseded)
	}
	r.superseded = superseded
	return err
}

func (v *revision) index() int64 { return int64(binary.BigEndian.Uint64(v[idHashSize:])) }

// markRepeated adds the index of each revision in group but the last of its id.
func markRepeated(group *spool.Buffer, superseded bitset) error {
	all, err := group.Reader()
	if err != nil {
		return err
	}
	in, latest := bufio.NewReader(all), map[[idHashSize]byte]int64{}
	var v revision
	for range all.Size() / int64(len(v)) {
		if _, err := io.ReadFull(in, v[:]); err != nil {
			return err
		}
		id := [idHashSize]byte(v[:])
		if earlier, repeated := latest[id]; repeated {
			superseded.add(earlier)
		}
		latest[id] = v.index()
	}
	return nil
}

// bitset is a set of small numbers. A nil one is empty.
type bitset []byte

func (b bitset) add(n int64)      { b[n/8] |= 1 << (n % 8) }
func (b bitset) has(n int64) bool { return b != nil && b[n/8]&(1<<(n%8)) != 0 }
