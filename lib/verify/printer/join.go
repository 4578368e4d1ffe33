package printer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"io"

	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

var bom, newline = []byte("\ufeff"), []byte("\n")

// oneObjectALine returns in with each object that is spread over lines moved
// onto the first of them. The others are left blank, so every line keeps its
// number. Lines that make no object are left as they are.
func oneObjectALine(in io.Reader) io.Reader {
	j := &joiner{Scanner: bufio.NewScanner(in)}
	j.Buffer(make([]byte, 256<<10), ndjson.MaxLine+len("\r\n"))
	j.Split(j.split)
	return j
}

type joiner struct {
	*bufio.Scanner
	unread []byte // of the last token

	// These keep the same bytes from being parsed over and over. The next broken
	// bytes make no object, and an unfinished one waits until wanted have come.
	broken, wanted int
}

func (j *joiner) Read(p []byte) (int, error) {
	if len(j.unread) == 0 {
		if !j.Scan() {
			return 0, cmp.Or(j.Err(), io.EOF)
		}
		j.unread = j.Bytes()
	}
	n := copy(p, j.unread)
	j.unread = j.unread[n:]
	return n, nil
}

// split is a [bufio.SplitFunc] that gives a line, or the joined lines of one object.
func (j *joiner) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	line, _, complete := bytes.Cut(data, newline)
	switch {
	case len(data) == 0, !atEOF && (!complete || len(data) < j.wanted):
		return 0, nil, nil
	case !complete:
		return len(data), data, nil
	}
	j.wanted = 0
	if len(line) >= j.broken && mayGoOn(line) {
		start := bytes.IndexByte(line, '{')
		decoder := jsontext.NewDecoder(bytes.NewBuffer(data[start:]),
			jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // which are judged later
		object, err := decoder.ReadValue()
		if errors.Is(err, io.ErrUnexpectedEOF) && !atEOF {
			j.wanted = min(2*len(data), ndjson.MaxLine)
			return 0, nil, nil
		} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			j.broken = start + int(syntax.ByteOffset)
		} else if breaks := bytes.Count(object, newline); breaks > 0 {
			j.broken = 0
			return start + len(object), append(bytes.ReplaceAll(object, newline, nil), bytes.Repeat(newline, breaks)...), nil
		}
	}
	advance = len(line) + len(newline)
	j.broken -= advance
	return advance, data[:advance], nil
}

// mayGoOn reports whether a line opens an object, and does not plainly close it.
func mayGoOn(line []byte) bool {
	text := bytes.Trim(bytes.TrimPrefix(line, bom), " \t\r")
	closes := bytes.HasSuffix(text, []byte("}")) && bytes.Count(text, []byte("{")) == 1
	return bytes.HasPrefix(text, []byte("{")) && !closes
}
