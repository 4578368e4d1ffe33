package index

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/site"
)

// TestSegmentsActLikeAMap crowds keys together, so that buckets overflow.
func TestSegmentsActLikeAMap(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for _, spread := range []uint64{1, 1 << 40, 1 << 53} {
		model := map[uint64][]uint64{}
		x, one := &Index{dir: t.TempDir()}, new(Index)
		for part := range int64(5) {
			entries := make([]entry, random.IntN(1500))
			for i := range entries {
				e := entry{random.Uint64N(1+random.Uint64N(2048))*spread + random.Uint64N(2), random.Uint64N(12)}
				entries[i] = e
				others := slices.DeleteFunc(model[e.key], func(v uint64) bool { return v == e.value })
				model[e.key] = append([]uint64{e.value}, others[:min(len(others), identity.MaxOwners-1)]...)
			}
			table := newTable(entries)
			f := footer{From: site.Mark{Page: part}, Entries: uint64(len(table))}
			s, err := x.writeSegment(f, table.cursor())
			if err != nil {
				t.Fatal(err)
			}
			x.segments = append(x.segments, s)
		}
		merged, err := one.writeSegment(footer{Entries: 7500}, pruned(merge(x.segments)))
		if err != nil {
			t.Fatal(err)
		}
		one.segments = []*segment{merged}
		for _, x := range []*Index{x, one} {
			for n := range uint64(4200) {
				key := n/2*spread + n%2
				if got := x.find(key, identity.MaxOwners); !slices.Equal(got, model[key]) || x.damaged.Load() {
					t.Fatalf("key %d has %v, want %v", key, got, model[key])
				}
			}
			x.close()
		}
	}
}
