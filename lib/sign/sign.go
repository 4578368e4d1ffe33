// Package sign signs a stream of JSON objects, one a line, on all cores and in order.
package sign

import (
	"io"
	"slices"
	"sync/atomic"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Lines signs each object, and passes a heartbeat on as it is. It stops at the
// first bad line, having written those before it.
func Lines(key keys.Private, in io.Reader, out io.Writer, log *diag.Log) error {
	var total atomic.Int64
	err := ndjson.Process(in, func(lines []ndjson.Line) ([]byte, error) {
		var done [][]byte
		for _, line := range lines {
			if isHeartbeat(line.Text) {
				done = append(done, []byte(wire.Heartbeat+"\n"))
				continue
			}
			signed, err := wire.Sign(key, line.Text)
			if err != nil {
				return slices.Concat(done...),
					diag.Hint(line.Wrap(err), "write one JSON object a line, with no line breaks inside it")
			}
			done = append(done, append(signed, '\n'))
			total.Add(1)
		}
		return slices.Concat(done...), nil
	}, func(text []byte) error {
		log.Progress("signing object", total.Load(), 0)
		_, err := out.Write(text)
		return err
	})
	if err == nil {
		log.Notef("signed %s with key %s", diag.Count(total.Load(), "object"), key.Public.Kid)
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
