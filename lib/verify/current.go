package verify

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/rsas-feed/rsas/lib/internal/spool"
)

const (
	groupSize  = 100_000 // about how many ids are compared in memory at once
	idHashSize = 16
	entrySize  = idHashSize + 8 // the hash of a record's id, and then the record's index
)

// revisions finds the records that are not current. Their ids may not fit in
// memory, so they are dealt by their hashes into groups, in temporary files, and
// compared one group at a time. Its methods do nothing on nil.
type revisions struct {
	groups []*spool.Buffer
	found  bitset
}

// newRevisions suits up to count records.
func newRevisions(count int64) *revisions {
	v := &revisions{groups: make([]*spool.Buffer, min(count/groupSize+1, 128))}
	for i := range v.groups {
		v.groups[i] = spool.New(spoolMemory / len(v.groups))
	}
	return v
}

func (v *revisions) add(index int64, id string, withdrawn bool) error {
	if v == nil {
		return nil
	}
	if withdrawn {
		v.found.add(index)
	}
	sum := sha256.Sum256([]byte(id))
	group := v.groups[int(binary.BigEndian.Uint16(sum[:]))%len(v.groups)]
	_, err := group.Write(binary.BigEndian.AppendUint64(sum[:idHashSize], uint64(index)))
	return err
}

// outdated returns the index of each record that is a withdrawal, or whose id occurs again later.
func (v *revisions) outdated() (bitset, error) {
	if v == nil {
		return nil, nil
	}
	latest := map[[idHashSize]byte]int64{}
	for _, group := range v.groups {
		entries, err := group.Bytes(0, group.Size())
		if err != nil {
			return nil, err
		}
		clear(latest)
		for entry := range slices.Chunk(entries, entrySize) {
			id := [idHashSize]byte(entry)
			if earlier, repeated := latest[id]; repeated {
				v.found.add(earlier)
			}
			latest[id] = int64(binary.BigEndian.Uint64(entry[idHashSize:]))
		}
	}
	return v.found, nil
}

func (v *revisions) close() {
	if v != nil {
		for _, group := range v.groups {
			_ = group.Close()
		}
	}
}

// bitset is a set of small numbers. A nil one is empty.
type bitset []byte

func (b *bitset) add(n int64) {
	for int64(len(*b)) <= n/8 {
		*b = append(*b, 0)
	}
	(*b)[n/8] |= 1 << (n % 8)
}

func (b bitset) has(n int64) bool { return n/8 < int64(len(b)) && b[n/8]&(1<<(n%8)) != 0 }
