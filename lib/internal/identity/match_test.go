package identity_test

import (
	"fmt"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/wire"
)

// history counts how often it is consulted.
type history struct {
	owners  map[identity.Key][]identity.Handle
	items   map[identity.Handle]*identity.Known
	lookups int
}

func (h *history) Owners(k identity.Key) []identity.Handle {
	h.lookups++
	return h.owners[k]
}

func (h *history) Item(handle identity.Handle) *identity.Known {
	h.lookups++
	return h.items[handle]
}

func (*history) Revision(identity.Handle, int) *wire.Record { return nil }

func TestWorkFollowsThePollNotTheHistory(t *testing.T) {
	const n = 5_000
	event := func(i int) *wire.Record {
		return &wire.Record{ID: fmt.Sprint(i), Source: "s", Title: "Status", Link: "https://example.org/status",
			Summary: fmt.Sprint("Event ", i)}
	}
	h := &history{owners: map[identity.Key][]identity.Handle{}, items: map[identity.Handle]*identity.Known{}}
	for i := range n {
		handle := identity.HandleOf(fmt.Sprint(i))
		h.items[handle] = &identity.Known{Record: *event(i)}
		for _, key := range identity.Keys(event(i)) {
			before := h.owners[key]
			h.owners[key] = append([]identity.Handle{handle}, before[:min(len(before), identity.MaxOwners-1)]...)
		}
	}
	for _, size := range []int{2, n} {
		var poll []*wire.Record
		for i := range size {
			poll = append(poll, event(n-size/2+i))
		}
		h.lookups = 0
		for i, m := range identity.Poll(h, poll) {
			if known := m.Known != nil; known != (i < size/2) || known && m.Known.ID != poll[i].ID || m.Lookalike {
				t.Fatalf("item %d of %d: %+v", i, size, m)
			}
		}
		if h.lookups > 10*size {
			t.Errorf("%d lookups for %d items", h.lookups, size)
		}
	}
}
