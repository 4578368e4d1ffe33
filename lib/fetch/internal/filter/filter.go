// Package filter runs a curator's jq programs on the items of one source.
//
// One step of a program can ask for gigabytes, or never end, and Go can neither
// refuse the memory nor stop the step. So programs run in workers: copies of
// this executable that serve one source at a time, and exit at a limit.
package filter

import (
	"bytes"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

// requestSize is about how much of a feed a worker holds at once.
const requestSize = 1 << 20

// request asks a worker to filter some of a source's items.
type request struct {
	Programs      []program
	Origin, Items []byte
	Left          budget
}

type program struct{ Name, Source string }

// budget is what a source's programs may still use.
type budget struct {
	Time         time.Duration
	Items, Bytes int
}

type reply struct {
	// KeptAll stands for a Kept that is the same as the request's Items.
	KeptAll bool
	Kept    []byte
	Dropped int
	Left    budget
	Error   string
	// Worn is set if the worker holds so much memory that it would leave the next source short.
	Worn bool
}

// Apply runs each program in turn on items, which are lines of item.Content.
// A program sees each joined to origin, but what it does to that is discarded.
// Apply returns the lines that are left, and how many items gave none.
// The programs may run for the time allowed, and half that again for each MiB.
func Apply(
	programs []*jq.Program, origin, items []byte, allowed time.Duration,
) (kept []byte, dropped int, err error) {
	allowed += allowed / 2 * time.Duration(len(items)>>20)
	ask := request{Origin: origin, Left: budget{allowed, feed.MaxItems, 2*len(items) + 16<<20}}
	for _, p := range programs {
		ask.Programs = append(ask.Programs, program{p.Name, p.Source})
	}
	w := <-workers
	defer func() { workers <- w }()
	var parts [][]byte
	unchanged := true
	for piece := range ndjson.Pieces(items, requestSize) {
		ask.Items = piece
		answer, err := w.call(&ask, allowed)
		if err != nil {
			return nil, 0, err
		}
		if answer.KeptAll {
			answer.Kept = ask.Items
		}
		parts, dropped, ask.Left = append(parts, answer.Kept), dropped+answer.Dropped, answer.Left
		unchanged = unchanged && answer.KeptAll
	}
	if unchanged {
		return items, 0, nil
	}
	return bytes.Join(parts, nil), dropped, nil
}
