// Package filter signs and verifies streams of JSON objects, one a line, on
// all cores and in order.
package filter

import (
	"fmt"
	"io"

	"github.com/rsas-feed/rsas/lib/console"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/ndjson"
	"github.com/rsas-feed/rsas/lib/problem"
	"github.com/rsas-feed/rsas/lib/signed"
	"github.com/rsas-feed/rsas/lib/wire"
)

// output is what a batch of lines came to.
type output struct {
	text   []byte
	good   int64
	faults []error
}

func newOutput(lines []ndjson.Line) output {
	size := 0
	for _, line := range lines {
		size += len(line.Text) + 128
	}
	return output{text: make([]byte, 0, size)}
}

// Sign signs each object, and passes a heartbeat on as it is. It stops at the
// first bad line, having written those before it.
func Sign(key keys.Private, in io.Reader, out io.Writer, log *console.Log) error {
	var total int64
	err := ndjson.Process(in, func(lines []ndjson.Line) (output, error) {
		o := newOutput(lines)
		for _, line := range lines {
			data := []byte(wire.Heartbeat)
			if !isHeartbeat(line.Text) {
				var err error
				if data, err = signed.Sign(key, line.Text); err != nil {
					return o, problem.Hint(line.Wrap(err), "write one JSON object a line, as rsas-mint and jq -c do")
				}
				o.good++
			}
			o.text = append(append(o.text, data...), '\n')
		}
		return o, nil
	}, func(o output) error {
		total += o.good
		log.Progress("signing object", total, 0)
		_, err := out.Write(o.text)
		return err
	})
	if err == nil {
		log.Notef("signed %s with key %s", console.Count(total, "object"), key.Public.Kid)
	}
	return err
}

func isHeartbeat(line []byte) bool {
	if len(line) > 4*len(wire.Heartbeat) {
		return false
	}
	o, err := signed.Parse(line)
	return err == nil && wire.IsHeartbeat(o)
}

// Format appends the output for one verified object.
type Format func(dst, object []byte) ([]byte, error)

// Verify writes the objects that a pin verifies, and fails at the end if any
// line was not one.
func Verify(pins *signed.Keyring, format Format, in io.Reader, out io.Writer, log *console.Log) error {
	var good, bad int64
	err := ndjson.Process(in, func(lines []ndjson.Line) (output, error) {
		o := newOutput(lines)
		objects, faults := Check(pins, lines)
		for i, line := range lines {
			if faults[i] != nil {
				o.faults = append(o.faults, line.Wrap(faults[i]))
				continue
			}
			text, err := format(o.text, objects[i].Bytes)
			if err != nil {
				return o, line.Wrap(err)
			}
			o.text, o.good = text, o.good+1
		}
		return o, nil
	}, func(o output) error {
		for _, fault := range o.faults {
			log.Printf("%v", fault)
		}
		good, bad = good+o.good, bad+int64(len(o.faults))
		log.Progress("verifying object", good+bad, 0)
		_, err := out.Write(o.text)
		return err
	})
	if err != nil {
		return err
	}
	if bad > 0 {
		return problem.Hint(fmt.Errorf("%d of %s did not verify", bad, console.Count(good+bad, "line")),
			"only the others were printed; a key that is not pinned must be obtained out of band")
	}
	log.Notef("verified %s", console.Count(good, "object"))
	return nil
}

// Check parses and verifies lines, and returns an object and an error or nil for each.
func Check(ring *signed.Keyring, lines []ndjson.Line) ([]signed.Object, []error) {
	objects, faults := make([]signed.Object, len(lines)), make([]error, len(lines))
	for i, line := range lines {
		objects[i], faults[i] = signed.Parse(line.Text)
	}
	for i, err := range ring.VerifyAll(objects) {
		if faults[i] == nil {
			faults[i] = err
		}
	}
	return objects, faults
}
