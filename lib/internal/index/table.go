package index

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/rsas-feed/rsas/lib/internal/identity"
)

// entry is one pair of the index: a key of an item and the item's handle, or a handle and the location or the exact key
// of a revision. A key keeps its last [identity.MaxOwners] different values, latest first, so the way that history is
// divided into segments cannot change an answer.
type entry struct{ key, value uint64 }

// keep adds an earlier value to those of one key.
func keep(values []uint64, earlier uint64) []uint64 {
	if len(values) == identity.MaxOwners || slices.Contains(values, earlier) {
		return values
	}
	return append(values, earlier)
}

// bucket spreads keys, which are hashes, evenly and in order over n buckets.
func bucket(key, n uint64) uint64 {
	b, _ := bits.Mul64(key, n)
	return b
}

// table is entries sorted by key.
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
	for _, e := range slices.Backward(entries) {
		b := bucket(e.key, n)
		sorted[ends[b]] = e
		ends[b]++
	}
	start := uint32(0)
	for _, end := range ends[:n] {
		slices.SortStableFunc(sorted[start:end], func(a, b entry) int { return cmp.Compare(a.key, b.key) })
		start = end
	}
	t, next := sorted[:0], pruned(table(sorted).cursor())
	for e, ok := next(); ok; e, ok = next() {
		t = append(t, e)
	}
	return t
}

// find adds the values of a key to later ones.
func (t table) find(key uint64, values []uint64) []uint64 {
	i, _ := slices.BinarySearchFunc(t, key, func(e entry, key uint64) int { return cmp.Compare(e.key, key) })
	for ; i < len(t) && t[i].key == key; i++ {
		values = keep(values, t[i].value)
	}
	return values
}

// cursor yields entries in key order.
type cursor func() (entry, bool)

func (t table) cursor() cursor {
	return func() (entry, bool) {
		if len(t) == 0 {
			return entry{}, false
		}
		e := t[0]
		t = t[1:]
		return e, true
	}
}

// pruned leaves out the values that a key does not keep.
func pruned(next cursor) cursor {
	var key uint64
	var values []uint64
	return func() (entry, bool) {
		for {
			e, ok := next()
			if e.key != key {
				key, values = e.key, values[:0]
			}
			before := len(values)
			values = keep(values, e.value)
			if !ok || len(values) > before {
				return e, ok
			}
		}
	}
}

// merge interleaves segments that are given oldest first.
func merge(all []*segment) cursor {
	if len(all) == 1 {
		return all[0].cursor()
	}
	older, newer := merge(all[:len(all)/2]), merge(all[len(all)/2:])
	a, hasA := older()
	b, hasB := newer()
	return func() (entry, bool) {
		if hasA && (!hasB || a.key < b.key) {
			e := a
			a, hasA = older()
			return e, true
		}
		e, ok := b, hasB
		b, hasB = newer()
		return e, ok
	}
}
