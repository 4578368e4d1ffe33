package verify

import (
	"fmt"

	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

// spoolMemory is how much of a run's records or output waits in memory; the rest is in a temporary file.
const spoolMemory = 4 << 20

// scan reads the run's verified records back. It calls work on them in
// parallel, and use on the results in order.
func scan[T any](r *run, work func(position int64, record []byte) (T, error), use func(T) error) error {
	records, err := r.records.Reader()
	if err != nil || records.Size() == 0 {
		return err
	}
	superseded := r.superseded
	return ndjson.Process(records, func(lines []ndjson.Line) ([]T, error) {
		results := make([]T, 0, len(lines))
		for _, line := range lines {
			index := line.Number - 1
			if superseded.has(index) {
				continue
			}
			result, err := work(r.from+index, line.Text)
			if err != nil {
				return results, fmt.Errorf("record at position %d: %w", r.from+index, err)
			}
			results = append(results, result)
		}
		return results, nil
	}, func(results []T) error {
		for _, result := range results {
			if err := use(result); err != nil {
				return err
			}
		}
		return r.ctx.Err()
	})
}
