package verify

import (
	"context"
	"fmt"
	"io"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

// Lines copies from in to out the signed objects, of any type, that a pin
// verifies, or what program makes of them if it is not nil. It logs each line
// that is not one, and then fails at the end.
//
// That shows who signed an object, but not that a record is in the archive.
func Lines(ctx context.Context, pins []string, program *Program, in io.Reader, out io.Writer, log *diag.Log) error {
	ring, err := loadPins(pins)
	if err != nil {
		return err
	}
	var good, bad int64
	err = ndjson.Process(in, func(lines []ndjson.Line) (output, error) {
		var o output
		objects, faults := ring.VerifyLines(ndjson.Texts(lines))
		for i, line := range lines {
			if faults[i] != nil {
				o.faults = append(o.faults, line.Wrap(faults[i]))
				continue
			}
			text, err := program.apply(ctx, o.text, objects[i].Bytes, nil, nil)
			if err != nil {
				return o, line.Wrap(err)
			}
			o.text, o.good = text, o.good+1
		}
		return o, ctx.Err()
	}, func(o output) error {
		for _, fault := range o.faults {
			log.Faultf("%v", fault)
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
		return diag.Hint(fmt.Errorf("%d of %s did not verify", bad, diag.Count(good+bad, "line")),
			"only the others were printed; a record from before a rotation needs the old key pinned")
	}
	log.Notef("verified %s", diag.Count(good, "object"))
	return nil
}

// output is what a batch of lines came to.
type output struct {
	text   []byte
	good   int64
	faults []error
}
