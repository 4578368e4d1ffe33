package verify

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Output says what text [Print] makes, and where it goes.
type Output struct {
	// JQ, if not nil, replaces each record by what it makes of it.
	JQ *Program
	// Batch, if positive, is the most records whose lines are delivered at once.
	// Those for which JQ gives nothing do not count.
	Batch int
	// Deliver is called with each batch that is not empty. The state moves past
	// the batch, and is synced, if it returns nil.
	Deliver func(Text) error
}

// Text is whole lines of JSON. It lasts until [Output.Deliver] returns.
type Text struct{ lines *spool.Buffer }

// Reader returns a reader of the text.
func (t Text) Reader() (*io.SectionReader, error) { return t.lines.Reader() }

// File returns the text as a file. A process that reads it can never get only
// a part, as it could from a pipe whose writer died.
func (t Text) File() (*os.File, error) { return t.lines.File() }

// Print is like [FollowBatches], but delivers records as text. Without a limit
// on the batch it delivers all of them at once, still in bounded memory.
func Print(ctx context.Context, o Options, out Output) error {
	return o.run(ctx, func(r *run) error {
		all := textBatch{r.records, r.from, r.head.Count() - 1}
		if out.JQ == nil && out.Batch <= 0 && !r.Current {
			return r.deliverText(out, all, r.head.Count())
		}
		return r.printBatches(out)
	})
}

// textBatch is the output for the records at positions first to last.
type textBatch struct {
	lines       *spool.Buffer
	first, last int64
}

func (r *run) printBatches(out Output) error {
	var sources map[string]any
	if out.JQ != nil && out.JQ.usesSource && r.records.Size() > 0 {
		var err error
		sources, err = r.sourcesForJQ()
		if err != nil {
			return err
		}
	}
	type printed struct {
		position int64
		text     []byte
	}
	batch, size := textBatch{lines: spool.New(spoolMemory)}, 0
	defer func() { _ = batch.lines.Close() }()
	err := scan(r, func(position int64, record []byte) (printed, error) {
		var source any
		if sources != nil {
			o, _ := wire.SplitObject(record) // which has been verified
			source = sources[o.Text("source")]
		}
		text, err := out.JQ.apply(r.ctx, nil, record, int(position), source)
		return printed{position, text}, err
	}, func(p printed) error {
		if len(p.text) == 0 {
			return nil
		}
		if size == 0 {
			batch.first = p.position
		}
		batch.last = p.position
		size++
		if _, err := batch.lines.Write(p.text); err != nil || size != out.Batch {
			return err
		}
		err := r.deliverText(out, batch, p.position+1)
		_ = batch.lines.Close()
		batch, size = textBatch{lines: spool.New(spoolMemory)}, 0
		return err
	})
	if err != nil {
		return err
	}
	return r.deliverText(out, batch, r.head.Count())
}

func (r *run) deliverText(out Output, b textBatch, end int64) error {
	if b.lines.Size() == 0 {
		return nil
	}
	return r.deliver(end, func() error {
		switch err := out.Deliver(Text{b.lines}); {
		case err == nil:
			return nil
		case b.first == b.last:
			return fmt.Errorf("record at position %d: %w", b.first, err)
		default:
			return fmt.Errorf("records at positions %d to %d: %w", b.first, b.last, err)
		}
	})
}
