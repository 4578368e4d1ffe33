// Package ndjson reads the lines that the stages pass to each other, in
// batches that are worked on in parallel and consumed in order.
//
// A byte order mark, CRLF and blank lines are accepted; lines are numbered as
// an editor would number them.
package ndjson

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/ordered"
)

// MaxLine is the size limit of one line.
const MaxLine = 16 << 20

const (
	batchBytes = 384 << 10 // about 500 records, where batch verification pays best
	batchLines = 1024
)

var bom = []byte("\ufeff")

// Line is one line of input, without surrounding white space.
type Line struct {
	Number int64
	Text   []byte
}

// Wrap adds the line's number to err.
func (l Line) Wrap(err error) error { return fmt.Errorf("line %d: %w", l.Number, err) }

// Pieces cuts text into parts of whole lines. Each ends with the line that takes it past size.
func Pieces(text []byte, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; len(rest) > 0; {
			_, after, _ := bytes.Cut(rest[min(size, len(rest)):], []byte("\n"))
			if !yield(rest[:len(rest)-len(after)]) {
				return
			}
			rest = after
		}
	}
}

// Texts returns the text of each line.
func Texts(lines []Line) [][]byte {
	texts := make([][]byte, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	return texts
}

type batch struct {
	lines []Line
	size  int
	err   error
}

// Process calls work on batches of lines in parallel, and use on each result
// in input order. It stops at the first error. If work returns both a result
// and an error, the result is used first. The lines belong to work.
func Process[T any](r io.Reader, work func([]Line) (T, error), use func(T) error) error {
	type result struct {
		value T
		err   error
	}
	budget := int64(min(runtime.GOMAXPROCS(0)*2+2, 24) * batchBytes)
	weight := func(b batch) int64 { return int64(max(b.size, batchBytes)) }
	for res := range ordered.Weighted(batches(r), budget, weight, func(b batch) result {
		value, err := work(b.lines)
		return result{value, cmp.Or(err, b.err)}
	}) {
		if err := cmp.Or(use(res.value), res.err); err != nil {
			return err
		}
	}
	return nil
}

func batches(r io.Reader) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(make([]byte, 256<<10), MaxLine+len("\r\n"))
		var b batch
		var number int64
		for scanner.Scan() {
			number++
			text := bytes.Trim(bytes.TrimPrefix(scanner.Bytes(), bom), " \t\r")
			if number == 1 && (bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff"))) {
				yield(batch{err: diag.Hint(errors.New("line 1: the input is UTF-16"), "save it as UTF-8")})
				return
			}
			if len(text) == 0 {
				continue
			}
			b.lines = append(b.lines, Line{number, bytes.Clone(text)})
			b.size += len(text)
			if b.size >= batchBytes || len(b.lines) == batchLines {
				if !yield(b) {
					return
				}
				b = batch{}
			}
		}
		b.err = scanner.Err()
		if errors.Is(b.err, bufio.ErrTooLong) {
			b.err = diag.Hint(fmt.Errorf("line %d: longer than the limit of %d MiB", number+1, MaxLine>>20),
				"write one JSON object a line, as jq -c does")
		}
		yield(b)
	}
}
