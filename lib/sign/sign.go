// Package sign signs a stream of JSON objects, one a line, on all cores and in order.
package sign

import (
	"io"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

// output is what a batch of lines came to.
type output struct {
	text []byte
	good int64
}

func newOutput(lines []ndjson.Line) output {
	size := 0
	for _, line := range lines {
		size += len(line.Text) + 128
	}
	return output{text: make([]byte, 0, size)}
}

// Lines signs each object, and passes a heartbeat on as it is. It stops at the
// first bad line, having written those before it.
func Lines(key keys.Private, in io.Reader, out io.Writer, log *diag.Log) error {
	var total int64
	err := ndjson.Process(in, func(lines []ndjson.Line) (output, error) {
		o := newOutput(lines)
		for _, line := range lines {
			data := []byte(wire.Heartbeat)
			if !isHeartbeat(line.Text) {
				signed, err := wire.Sign(key, line.Text)
				if err != nil {
					return o, diag.Hint(line.Wrap(err), "write one JSON object a line, with no line breaks inside it")
				}
				data = signed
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
		log.Notef("signed %s with key %s", diag.Count(total, "object"), key.Public.Kid)
	}
	return err
}

func isHeartbeat(line []byte) bool {
	if len(line) > 4*len(wire.Heartbeat) {
		return false
	}
	o, err := wire.ParseObject(line)
	return err == nil && wire.IsHeartbeat(o)
}
