package verify

import (
	"context"
	"fmt"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/wire"
)

// spoolMemory is how much of a run's records waits in memory; the rest is in a temporary file.
const spoolMemory = 4 << 20

// queue holds consecutive records until all have been verified.
type queue struct {
	// first is the position of the first record, or end while there is none.
	first, end int64
	lines      *spool.Buffer
	// revisions is nil unless only the current items are wanted.
	revisions *revisions
}

// add appends the records of s that lie before the queue's end. Until the queue
// has one, it passes over those that were observed before since.
func (q *queue) add(s wire.Span, since time.Time) error {
	var line []byte
	for i, record := range s.Cut(0, q.end).Records {
		position := s.First + int64(i)
		if position < q.first && !since.IsZero() && record.ObservedAt.Std().Before(since) {
			continue
		}
		q.first = min(q.first, position)
		line = append(append(line[:0], record.Bytes...), '\n')
		if _, err := q.lines.Write(line); err != nil {
			return err
		}
		if err := q.revisions.add(position-q.first, record.ID, record.Withdrawn); err != nil {
			return err
		}
	}
	return nil
}

// scan reads back the records from a position on, but for those that are not
// current. It calls convert on them in parallel, and use on the results in order.
func (q *queue) scan[T any](ctx context.Context, from int64, convert func(int64, []byte) (T, error),
	use func(int64, T) error) error {
	outdated, err := q.revisions.outdated()
	if err != nil {
		return err
	}
	all, err := q.lines.Reader()
	if err != nil {
		return err
	}
	type result struct {
		position  int64
		converted T
	}
	return ndjson.Process(all, func(lines []ndjson.Line) ([]result, error) {
		results := make([]result, 0, len(lines))
		for _, line := range lines {
			index := line.Number - 1
			position := q.first + index
			if position < from || outdated.has(index) {
				continue
			}
			converted, err := convert(position, line.Text)
			if err != nil {
				return results, fmt.Errorf("record at position %d: %w", position, err)
			}
			results = append(results, result{position, converted})
		}
		return results, nil
	}, func(results []result) error {
		for _, r := range results {
			if err := use(r.position, r.converted); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func (q *queue) close() {
	_ = q.lines.Close()
	q.revisions.close()
}
