package verify

import (
	"fmt"
	"io"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/wire"
)

// LineFormat appends the output for one verified object.
type LineFormat func(dst, object []byte) ([]byte, error)

// Lines writes the objects that a pin verifies, and fails at the end if any
// line was not one.
func Lines(pins *wire.Keyring, format LineFormat, in io.Reader, out io.Writer, log *diag.Log) error {
	var good, bad int64
	err := ndjson.Process(in, func(lines []ndjson.Line) (output, error) {
		var o output
		objects, faults := pins.VerifyLines(ndjson.Texts(lines))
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
			"only the others were printed; a key that is not pinned must be obtained out of band")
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
