package printer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

var bom = []byte("\ufeff")

// Filter copies from in to out the signed objects that a pin verifies, or what
// program makes of them if it is not nil. It logs each line that starts no such
// object, and then fails at the end. It also fails if there is nothing to check.
//
// That shows who signed an object, but not that a record is in the archive.
func Filter(ctx context.Context, pins []string, program *Program, in io.Reader, out io.Writer, log *diag.Log) error {
	trusted, err := keys.LoadPins(pins...)
	if err != nil {
		return err
	}
	ring := wire.NewKeyring(trusted...)
	type result struct {
		text   []byte
		good   int64
		faults []error
	}
	var good, bad int64
	err = ndjson.Process(oneObjectALine(in), func(lines []ndjson.Line) (r result, err error) {
		objects, faults := ring.VerifyLines(ndjson.Texts(lines))
		for i, line := range lines {
			if fault := cmp.Or(faults[i], checkForm(objects[i])); fault != nil {
				r.faults = append(r.faults, line.Wrap(fault))
				continue
			}
			text, err := program.apply(ctx, r.text, objects[i].Bytes, nil, nil)
			if err != nil {
				return r, line.Wrap(err)
			}
			r.text = text
			r.good++
		}
		return r, ctx.Err()
	}, func(r result) error {
		for _, fault := range r.faults {
			log.Faultf("%v", fault)
		}
		good += r.good
		bad += int64(len(r.faults))
		log.Progress("verifying object", good+bad, 0)
		_, err := out.Write(r.text)
		return err
	})
	switch {
	case err != nil:
		return err
	case bad > 0:
		return diag.Hint(fmt.Errorf("%d of %s did not verify", bad, diag.Count(good+bad, "line")),
			"only the others were printed; --find checks a record under any key that the site has had")
	case good == 0:
		return diag.Hint(errors.New("nothing to verify: the input is empty"),
			"pipe signed objects in, or give a site's directory or URL; is a shell variable unset?")
	}
	log.Notef("verified %s", diag.Count(good, "object"))
	return nil
}

// checkForm holds an object to the specification, if it claims to be one of its documents.
func checkForm(o wire.Object) (err error) {
	switch kind := o.Text("type"); {
	case kind == wire.TypeHead:
		_, err = wire.ParseHead(o)
	case kind == wire.TypePage:
		_, err = wire.ParsePage(o)
	case kind == wire.TypeDiscovery:
		_, err = wire.ParseDiscovery(o)
	case kind == wire.TypeSources:
		_, err = wire.ParseSources(o)
	case kind == wire.TypeRecord || o.Get("rsas") != nil:
		_, err = wire.ParseRecord(o)
	}
	return err
}

// oneObjectALine returns in with each object that is spread over lines moved
// onto the first of them. The others are left blank, so every line keeps its number.
func oneObjectALine(in io.Reader) io.Reader {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, 256<<10), ndjson.MaxLine+len("\r\n"))
	scanner.Split(joinObject)
	return &tokenReader{scanner: scanner}
}

// joinObject is a [bufio.SplitFunc] that gives a line, or the joined lines of one object.
func joinObject(data []byte, atEOF bool) (advance int, token []byte, err error) {
	line, _, complete := bytes.Cut(data, []byte("\n"))
	switch {
	case !complete && (!atEOF || len(data) == 0):
		return 0, nil, nil
	case !complete:
		return len(data), data, nil
	}
	text := bytes.TrimPrefix(data, bom)
	trimmed := bytes.TrimSpace(bytes.TrimPrefix(line, bom))
	opens := bytes.HasPrefix(trimmed, []byte("{"))
	plainlyWhole := bytes.HasSuffix(trimmed, []byte("}")) && bytes.Count(trimmed, []byte("{")) == 1
	if opens && !plainlyWhole {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(text),
			jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // which are judged later
		object, err := decoder.ReadValue()
		if errors.Is(err, io.ErrUnexpectedEOF) && !atEOF {
			return 0, nil, nil
		}
		if breaks := bytes.Count(object, []byte("\n")); breaks > 0 {
			joined := bytes.ReplaceAll(object, []byte("\n"), nil)
			end := len(data) - len(text) + int(decoder.InputOffset())
			return end, append(joined, bytes.Repeat([]byte("\n"), breaks)...), nil
		}
	}
	return len(line) + 1, data[:len(line)+1], nil
}

// tokenReader reads a scanner's tokens as one stream.
type tokenReader struct {
	scanner *bufio.Scanner
	unread  []byte
}

func (r *tokenReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if !r.scanner.Scan() {
			return 0, cmp.Or(r.scanner.Err(), io.EOF)
		}
		r.unread = r.scanner.Bytes()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
