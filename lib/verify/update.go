package verify

import (
	"cmp"
	"context"
	"time"
)

// Update is what one poll verified.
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

func (r *run) update() *Update {
	polledAt := cmp.Or(r.next.PolledAt, time.Now())
	return &Update{
		Count: r.head.Count(), Chain: r.head.Chain().String(), First: r.records.first,
		GeneratedAt: r.head.GeneratedAt.Std(), NextDue: polledAt.Add(pollInterval(r.head)), Asked: !r.tooSoon, run: r,
	}
}

// Batch gathers records in a form of its own, and hands them over.
type Batch[T any] interface {
	// Convert is given each record as canonical JSON, which it may keep. It runs on several goroutines.
	Convert(position int64, record []byte) (T, error)
	// Add is given each result in order, and reports whether it is time to flush.
	Add(position int64, converted T) (full bool, err error)
	// Flush hands over what was added since the last call, which may be nothing.
	Flush() error
}

// Deliver passes the records that are still to be delivered through b. Each time
// that Flush returns nil, the state moves past what was added, and is synced.
func (u *Update) Deliver[T any](b Batch[T]) error {
	r := u.run
	if r.next.Position == u.Count {
		return nil
	}
	// Where a new state starts must be on disk before anything is delivered,
	// and so must the state to which notes of progress refer.
	if r.held == nil || r.notesProgress {
		if err := r.save(); err != nil {
			return err
		}
	}
	r.delivering = true
	err := r.records.scan(r.ctx, r.next.Position, b.Convert, func(position int64, converted T) error {
		full, err := b.Add(position, converted)
		if err != nil || !full {
			return err
		}
		return r.handOver(b.Flush, position+1)
	})
	if err != nil {
		return err
	}
	return r.handOver(b.Flush, u.Count)
}

// handOver calls flush, and if it succeeds moves the state to position end.
func (r *run) handOver(flush func() error, end int64) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if err := flush(); err != nil {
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
