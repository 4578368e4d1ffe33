// Package filter runs a curator's jq programs on the items of one source.
package filter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/jq"
)

// Apply runs each program in turn on items, which are lines of [item.Content].
// A program sees each joined to origin, but what it does to that is discarded.
// Apply returns the lines that are left, and how many items gave none.
func Apply(programs []*jq.Program, origin, items []byte, allowed time.Duration) (kept []byte, dropped int, err error) {
	kept = items
	for _, program := range programs {
		kept, err = apply(program, origin, kept, allowed)
		if err != nil {
			return nil, 0, err
		}
	}
	return kept, max(bytes.Count(items, []byte("\n"))-bytes.Count(kept, []byte("\n")), 0), nil
}

func apply(program *jq.Program, origin, items []byte, allowed time.Duration) ([]byte, error) {
	// Two seconds, and one more for each MiB.
	limit := allowed + allowed/2*time.Duration(len(items)>>20)
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var out bytes.Buffer
	n := 0
	for content := range bytes.Lines(items) {
		err := program.Run(ctx, item.Join(nil, origin, content), func(result []byte) error {
			var c item.Content
			err := item.Unmarshal(result, &c)
			if err == nil {
				_, err = c.Published()
			}
			n++
			switch {
			case err != nil:
				return fmt.Errorf("jq gave something other than an item (%w); use select(…) to drop one", err)
			case c.Empty():
				return errors.New("jq gave an item with no guid, link, title or text; use select(…) to drop one")
			case n > feed.MaxItems || out.Len() > 2*feed.MaxBytes:
				return errors.New("jq gave more than a feed may hold")
			}
			return item.AppendLine(&out, &c)
		})
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("jq ran past its time limit of %s", limit)
		} else if err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}
