package verify

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

// Update is what one poll verified. Most programs take its records with
// [Update.Follow]. One that makes batches of its own reads them with
// [Update.Scan] or [Update.Text], and hands each over through [Update.Deliver].
type Update struct {
	// Count is the number of records in the archive, and Chain is the hash of
	// them all, as the head writes it.
	Count int64
	Chain string
	// First is the position of the first record to deliver, or Count if there is none.
	First int64
	// GeneratedAt is when the head was signed, and NextDue is when to poll again.
	GeneratedAt, NextDue time.Time
	// Asked is false if it was too soon to ask the host. The rest then describes the head in the state.
	Asked bool

	run *run
}

// Poll verifies a site once and calls use with the result, even if no record is
// new. The state moves only past the records that use delivers, with the
// update's methods, which work until it returns. The errors are those of [Follow].
func Poll(ctx context.Context, o Options, use func(*Update) error) error {
	return (&run{Options: o, ctx: ctx}).do(use)
}

// Text is whole lines.
type Text interface {
	Reader() (*io.SectionReader, error)
	// File is for another process, which can then never get only a part, as it
	// could from a pipe whose writer died.
	File() (*os.File, error)
}

// Text returns every record from First on as a line of canonical JSON, whatever [Options.Current] says.
func (u *Update) Text() Text { return u.run.records.lines }

// Scan reads the records that are still to be delivered. It calls convert on
// several goroutines with each record's canonical JSON, which convert may keep,
// and then use with each result, in order.
func (u *Update) Scan[T any](convert func(position int64, record []byte) (T, error),
	use func(position int64, converted T) error) error {
	r, from := u.run, u.run.next.Position
	if from == u.Count {
		return nil
	}
	r.delivering = true
	all, err := r.records.lines.Reader()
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
			position := u.First + index
			if position < from || r.records.isOutdated(index) {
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
		for _, next := range results {
			if err := use(next.position, next.converted); err != nil {
				return err
			}
		}
		return r.ctx.Err()
	})
}

// Deliver calls handOver, which is to deliver the records before position end.
// If that returns nil, the state moves to end, and is synced. Every delivery goes this way.
func (u *Update) Deliver(end int64, handOver func() error) error {
	r := u.run
	if end < r.next.Position || end > u.Count {
		return fmt.Errorf("cannot deliver up to position %d, outside %d to %d", end, r.next.Position, u.Count)
	}
	r.delivering = true
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if err := handOver(); err != nil {
		return err
	}
	r.advance(end)
	if r.notesProgress {
		return r.noteProgress()
	}
	err := r.save()
	if err != nil {
		r.next = r.state // a run that fails has not moved past what it last gave
		_ = r.state.write(r.State)
	}
	return err
}
