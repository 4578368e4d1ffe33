package index

import (
	"math/rand/v2"
	"testing"

	"github.com/rsas-feed/rsas/lib/site"
)

// TestSegmentsActLikeAMap crowds keys together, so that buckets overflow.
func TestSegmentsActLikeAMap(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for _, spread := range []uint64{1, 1 << 40, 1 << 53} {
		model := map[uint64]entry{}
		x := new(Index)
		var cursors []cursor
		var failure error
		for part := range int64(5) {
			entries := make([]entry, random.IntN(1500))
			for i := range entries {
				e := entry{random.Uint64N(2048)*spread + random.Uint64N(2), random.Uint64N(3) * 2}
				entries[i] = e
				if before, ok := model[e.key]; ok && e.key&1 == 0 && before.value != e.value {
					e.value |= 1
				}
				model[e.key] = e
			}
			table := newTable(entries)
			s, err := writeSegment(t.TempDir(), footer{From: site.Mark{Page: part}, Entries: uint64(len(table))}, table.cursor(), &failure)
			if err != nil {
				t.Fatal(err)
			}
			x.segments, cursors = append(x.segments, s), append(cursors, s.cursor(&failure))
		}
		merged, err := writeSegment(t.TempDir(), footer{Entries: 7500}, merge(cursors), &failure)
		if err != nil {
			t.Fatal(err)
		}
		for _, x := range []*Index{x, {segments: []*segment{merged}}} {
			for n := range uint64(4200) {
				key := n/2*spread + n%2
				want, has := model[key]
				if got, ok := x.find(key); got != want || ok != has || x.damaged.Load() {
					t.Fatalf("key %d is %v (%v), want %v (%v)", key, got, ok, want, has)
				}
			}
			x.close()
		}
	}
}
