// Package printer is the part of rsas-verify that makes text: it turns what
// package verify delivers into lines, through a jq program if there is one, and
// checks lines that come without a site.
//
// It serves that command only. Go programs use package verify, which links no jq.
package printer

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/internal/textfile"
	"github.com/rsas-feed/rsas/lib/verify"
)

const (
	batchMemory = 4 << 20 // how much of a batch waits in memory; the rest is in a temporary file
	maxCitation = 1 << 20 // room for any record, however it is spelled
)

// Output says what text to make, and where it goes.
type Output struct {
	// JQ, if not nil, replaces each object by what it makes of it.
	JQ *Program
	// Batch, if positive, is the most records whose lines are delivered at once.
	// Those for which JQ gives nothing do not count.
	Batch int
	// Deliver is called with each batch that is not empty, which lasts until it
	// returns. The state moves past the batch, and is synced, if it returns nil.
	Deliver func(verify.Text) error
}

// Records prints the records that [verify.Poll] brings.
func (out Output) Records(ctx context.Context, o verify.Options) error {
	return verify.Poll(ctx, o, func(u *verify.Update) error {
		switch {
		case u.First == u.Count:
			return nil
		case out.JQ == nil && out.Batch == 0 && !o.Current:
			return u.Deliver(u.Count, func() error { return atPositions(u.First, u.Count-1, out.Deliver(u.Text())) })
		}
		return out.batches(ctx, u)
	})
}

// batches makes new text of an update's records, and delivers it a batch at a time.
func (out Output) batches(ctx context.Context, u *verify.Update) error {
	convert, err := out.JQ.forRecords(ctx, u)
	if err != nil {
		return err
	}
	text := spool.New(batchMemory)
	defer func() { _ = text.Close() }()
	// size is the number of records that have added to the text. They lie at positions first to last.
	var size, first, last int64
	flush := func() error {
		if size == 0 {
			return nil
		}
		err := out.Deliver(text)
		_ = text.Close()
		text, size = spool.New(batchMemory), 0
		return atPositions(first, last, err)
	}
	err = u.Scan(convert, func(position int64, lines []byte) error {
		if len(lines) == 0 {
			return nil
		}
		if size == 0 {
			first = position
		}
		last = position
		size++
		if _, err := text.Write(lines); err != nil || size != int64(out.Batch) {
			return err
		}
		return u.Deliver(position+1, flush)
	})
	if err != nil {
		return err
	}
	return u.Deliver(u.Count, flush)
}

// atPositions says which records an error is about, unless it is nil.
func atPositions(first, last int64, err error) error {
	switch {
	case err == nil:
		return nil
	case first == last:
		return fmt.Errorf("record at position %d: %w", first, err)
	}
	return fmt.Errorf("records at positions %d to %d: %w", first, last, err)
}

// Sources prints the entries that [verify.Sources] returns. In a program, $source is the entry too.
func (out Output) Sources(ctx context.Context, o verify.Options) error {
	list, staleOrFailed := verify.Sources(ctx, o)
	var text []byte
	for _, s := range list {
		lines, err := out.JQ.apply(ctx, s.Bytes, nil, decode(s.Bytes))
		if err != nil {
			return fmt.Errorf("source %q: %w", s.ID, err)
		}
		text = append(text, lines...)
	}
	return cmp.Or(out.deliverBytes(text), staleOrFailed)
}

// Citation prints what [verify.Find] says of the record in a file, which is stdin if its name is "-".
func (out Output) Citation(ctx context.Context, o verify.Options, file string, stdin io.Reader) error {
	var record []byte
	var err error
	if file == "-" {
		decoded := transform.NewReader(stdin, unicode.BOMOverride(transform.Nop))
		record, err = io.ReadAll(io.LimitReader(decoded, maxCitation))
	} else {
		record, err = textfile.Read(file, maxCitation)
	}
	if err != nil {
		return diag.Usage.Errorf("reading the cited record: %w", err)
	}
	c, staleOrFailed := verify.Find(ctx, o, record)
	if c == nil {
		return staleOrFailed
	}
	line := fmt.Appendf(nil, `{"position":%d,"status":%q,"latest":%s}`, c.Position, c.Status, c.Latest.Bytes)
	text, err := out.JQ.apply(ctx, line, int(c.Position), nil)
	if err != nil {
		return err
	}
	return cmp.Or(out.deliverBytes(text), staleOrFailed)
}

func (out Output) deliverBytes(lines []byte) error {
	text := spool.New(batchMemory)
	defer text.Close()
	if _, err := text.Write(lines); err != nil || len(lines) == 0 {
		return err
	}
	return out.Deliver(text)
}
