package index

import (
	"math/bits"
	"slices"

	"github.com/rsas-feed/rsas/lib/internal/identity"
)

// entry is one pair of the index. If the key's lowest bit is set, the value is
// the location of a record. Otherwise the key is evidence, and the value is
// its owner's handle, with the lowest bit set if the key is shared.
type entry struct{ key, value uint64 }

func owner(value uint64) identity.Owner {
	return identity.Owner{Handle: identity.Handle(value &^ 1), Shared: value&1 != 0}
}

// then combines two entries for one key. It is associative, which is why the
// way that history is divided into segments cannot change an answer.
func (e entry) then(later entry) entry {
	if e.key&1 == 0 && owner(e.value).Then(owner(later.value)).Shared {
		later.value |= 1
	}
	return later
}

// bucket spreads keys, which are hashes, evenly and in order over n buckets.
func bucket(key, n uint64) uint64 {
	b, _ := bits.Mul64(key, n)
	return b
}

// table is entries sorted by key, one for each.
type table []entry

// newTable sorts entries that are in archive order.
func newTable(entries []entry) table {
	n := uint64(len(entries)/4 + 1)
	ends := make([]uint32, n+1)
	for _, e := range entries {
		ends[bucket(e.key, n)+1]++
	}
	for b := range n {
		ends[b+1] += ends[b]
	}
	sorted := make([]entry, len(entries))
	for _, e := range entries {
		b := bucket(e.key, n)
		sorted[ends[b]] = e
		ends[b]++
	}
	t, start := sorted[:0], uint32(0)
	for _, end := range ends[:n] {
		run := sorted[start:end]
		slices.SortStableFunc(run, func(a, b entry) int { return compareKey(a, b.key) })
		for _, e := range run {
			if last := len(t) - 1; last >= 0 && t[last].key == e.key {
				t[last] = t[last].then(e)
			} else {
				t = append(t, e)
			}
		}
		start = end
	}
	return t
}

func compareKey(e entry, key uint64) int {
	switch {
	case e.key < key:
		return -1
	case e.key > key:
		return 1
	}
	return 0
}

func (t table) find(key uint64) (entry, bool) {
	if i, ok := slices.BinarySearchFunc(t, key, compareKey); ok {
		return t[i], true
	}
	return entry{}, false
}

// cursor yields entries in key order.
type cursor func() (entry, bool)

func (t table) cursor() cursor {
	return func() (e entry, ok bool) {
		if ok = len(t) > 0; ok {
			e, t = t[0], t[1:]
		}
		return e, ok
	}
}

// merge combines cursors that are given oldest first.
func merge(all []cursor) cursor {
	if len(all) == 1 {
		return all[0]
	}
	older, newer := merge(all[:len(all)/2]), merge(all[len(all)/2:])
	a, hasA := older()
	b, hasB := newer()
	return func() (e entry, ok bool) {
		switch ok = hasA || hasB; {
		case hasA && (!hasB || a.key < b.key):
			e = a
			a, hasA = older()
		case hasA && a.key == b.key:
			e = a.then(b)
			a, hasA = older()
			b, hasB = newer()
		case hasB:
			e = b
			b, hasB = newer()
		}
		return e, ok
	}
}
