package verify

import (
	"context"
	"fmt"
	"io"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/wire"
)

// batchMemory is how much of a batch waits in memory; the rest is in a temporary file.
const batchMemory = 4 << 20

// PositionVariable is the variable that a program given to [Follower] may use.
const PositionVariable = "$position"

// CompileJQ checks a program for [Follower.JQ].
func CompileJQ(source string) (*jq.Program, error) { return jq.Compile(source, PositionVariable) }

// Format appends the lines to print for one verified object: itself, or what
// program makes of it. The position is an int, or nil if there is none.
func Format(dst, object []byte, program *jq.Program, position any) ([]byte, error) {
	if program == nil {
		return append(append(dst, object...), '\n'), nil
	}
	err := program.Run(context.Background(), object, func(line []byte) error {
		dst = append(append(dst, line...), '\n')
		return nil
	}, position)
	return dst, diag.Hint(err, "the program must cope with every record: a withdrawal has no title, and most members are optional")
}

func (r *run) format(s wire.Span) (text []byte, err error) {
	size := 0
	for i := range s.Records {
		size += len(s.Records[i].Bytes) + 1
	}
	text = make([]byte, 0, size)
	for i := range s.Records {
		position := int(s.First) + i
		text, err = Format(text, s.Records[i].Bytes, r.JQ, position)
		if err != nil {
			return nil, fmt.Errorf("record at position %d: %w", position, err)
		}
	}
	return text, nil
}

// deliver hands over a batch. The handler gets it as a file, so it can never
// read a part of one, even if this process dies.
func (r *run) deliver(batch *spool.Buffer, out io.Writer) error {
	if batch.Size() == 0 {
		return nil
	}
	if r.Exec == nil {
		text, err := batch.Reader()
		if err == nil {
			_, err = io.CopyBuffer(struct{ io.Writer }{out}, text, make([]byte, 256<<10))
		}
		return err
	}
	file, err := batch.File()
	if err != nil {
		return err
	}
	return diag.Hint(r.Exec(file), "the state was not advanced, so the next run delivers these records again")
}
