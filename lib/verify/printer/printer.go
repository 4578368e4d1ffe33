// Package printer is the part of rsas-verify that makes text: it turns what
// package verify delivers into lines, through a jq program if there is one, and
// checks lines that come without a site.
//
// It serves that command only. Go programs use package verify, which links no jq.
package printer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/internal/textfile"
	"github.com/rsas-feed/rsas/lib/verify"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	batchMemory = 4 << 20 // how much of a batch waits in memory; the rest is in a temporary file
	streamSize  = 256 << 10
	maxCitation = 1 << 20 // room for any record, however it is spelled
)

// Output says what text to make, and where it goes.
type Output struct {
	// JQ, if not nil, replaces each object by what it makes of it.
	JQ *Program
	// Batch, if positive, is the most records whose lines are delivered at once.
	// Those for which JQ gives nothing do not count.
	Batch int
	// Deliver is called with each batch that is not empty. The state moves past
	// the batch, and is synced, if it returns nil.
	Deliver func(Text) error
	// Stream, if not nil, is where Deliver writes. Without a JQ that could fail
	// halfway, most of a batch goes straight there, and Deliver gets only its end.
	Stream io.Writer
}

// Text is whole lines. It lasts until [Output.Deliver] returns.
type Text interface {
	Reader() (*io.SectionReader, error)
	// File is for another process, which can then never get only a part, as it
	// could from a pipe whose writer died.
	File() (*os.File, error)
}

// Records prints the records that [verify.Poll] brings.
func (out Output) Records(ctx context.Context, o verify.Options) error {
	return verify.Poll(ctx, o, func(u *verify.Update) error {
		b := &batch{Output: out, ctx: ctx, text: spool.New(batchMemory), sources: map[string]any{}}
		defer b.discardText()
		if out.JQ != nil && out.JQ.usesSource && u.First < u.Count {
			list, err := u.Sources()
			if err != nil {
				return err
			}
			for _, s := range list {
				b.sources[s.ID] = decode(s.Bytes)
			}
		}
		return u.Deliver(b)
	})
}

// Sources prints the entries that [verify.Sources] returns. In a program, $source is the entry too.
func (out Output) Sources(ctx context.Context, o verify.Options) error {
	list, staleOrFailed := verify.Sources(ctx, o)
	var text []byte
	for _, s := range list {
		var err error
		text, err = out.JQ.apply(ctx, text, s.Bytes, nil, decode(s.Bytes))
		if err != nil {
			return fmt.Errorf("source %q: %w", s.ID, err)
		}
	}
	return cmp.Or(out.deliverBytes(text), staleOrFailed)
}

// Citation prints what [verify.Find] says of the record in a file, which is stdin if its name is "-".
func (out Output) Citation(ctx context.Context, o verify.Options, file string, stdin io.Reader) error {
	var record []byte
	var err error
	if file == "-" {
		record, err = io.ReadAll(io.LimitReader(stdin, maxCitation))
		record = bytes.TrimPrefix(record, bom)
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
	text, err := out.JQ.apply(ctx, nil, line, int(c.Position), nil)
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

// decode returns verified JSON as a value for a program.
func decode(object []byte) (value any) {
	_ = json.Unmarshal(object, &value)
	return value
}

// batch is the [verify.Batch] of lines.
type batch struct {
	Output
	ctx     context.Context
	sources map[string]any // the value of $source, by id

	text *spool.Buffer
	// size is the number of records that have added to the text. They lie at positions first to last.
	size        int
	first, last int64
}

func (b *batch) Convert(position int64, record []byte) ([]byte, error) {
	if b.JQ == nil {
		return append(record, '\n'), nil
	}
	var source any
	if len(b.sources) > 0 {
		o, _ := wire.SplitObject(record) // which has been verified
		source = b.sources[o.Text("source")]
	}
	return b.JQ.apply(b.ctx, nil, record, int(position), source)
}

func (b *batch) Add(position int64, lines []byte) (full bool, err error) {
	if len(lines) == 0 {
		return false, nil
	}
	if b.Stream != nil && b.JQ == nil && b.text.Size() >= streamSize {
		start, _ := b.text.Take() // which cannot fail while it is in memory
		if _, err := b.Stream.Write(start); err != nil {
			return false, err
		}
		b.discardText()
		b.text.Grow(streamSize + wire.MaxRecordBytes)
	}
	if b.size == 0 {
		b.first = position
	}
	b.last = position
	b.size++
	_, err = b.text.Write(lines)
	return b.size == b.Batch, err
}

func (b *batch) Flush() error {
	if b.size == 0 {
		return nil
	}
	err := b.Deliver(b.text)
	b.discardText()
	b.size = 0
	switch {
	case err == nil:
		return nil
	case b.first == b.last:
		return fmt.Errorf("record at position %d: %w", b.first, err)
	}
	return fmt.Errorf("records at positions %d to %d: %w", b.first, b.last, err)
}

func (b *batch) discardText() {
	_ = b.text.Close()
	b.text = spool.New(batchMemory)
}
