package fetch

import (
	"cmp"
	"fmt"

	"github.com/rsas-feed/rsas/lib/wire"
)

// Without max_items, a poll is refused if it has more than floodItems items and
// more than floodFactor times the most that the source has had.
const (
	floodItems  = 200
	floodFactor = 4
)

// history is what a source has shown to one reader, and so what its next poll is
// judged against. Each publication has its own; runs without one share another.
type history struct {
	// Known is false until the source's first poll.
	Known bool `json:"known,omitzero"`
	// Sum and Marks are those of the latest poll, and Most is the most items in any.
	Sum   uint32 `json:"sum,omitzero"`
	Marks marks  `json:"marks,omitzero"`
	Most  int    `json:"most,omitzero"`
	// Paged is set if older pages were part of the latest poll.
	Paged bool `json:"paged,omitzero"`

	// GapAt is when a gap last stayed open. If a passing fault kept it open,
	// BeforeGap marks its far side, and Tries counts the polls that tried to close it.
	GapAt     wire.Time `json:"gap_at,omitzero"`
	BeforeGap marks     `json:"before_gap,omitzero"`
	Tries     int       `json:"tries,omitzero"`
}

// checkFlood refuses a poll that is too large to be signed unseen.
func (h *history) checkFlood(items, maxItems int) error {
	limit := cmp.Or(maxItems, max(floodItems, floodFactor*h.Most))
	if !h.Known || items <= limit {
		return nil
	}
	reason := fmt.Sprintf("has never had more than %d", h.Most)
	if maxItems > 0 {
		reason = fmt.Sprintf("max_items is %d", maxItems)
	}
	return fmt.Errorf("the feed has %d items, and %s, so none of them is passed on; "+
		"look at the feed, and if they are wanted set max_items = %[1]d or more on this source", items, reason)
}

// reaches reports whether a page leaves no gap after the latest poll.
func (h *history) reaches(p *page) bool {
	return len(h.Marks) == 0 || len(p.outlines) == 0 || h.Marks.shared(p) > 0
}

// record makes a page the latest poll. An empty one does not show where the feed has got to.
func (h *history) record(p *page, sum uint32) {
	h.Known, h.Sum = true, sum
	h.Most = max(h.Most, len(p.outlines))
	if len(p.outlines) > 0 {
		h.Marks = p.scrollingMarks()
	}
}
