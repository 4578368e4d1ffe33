package printer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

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
		texts  [][]byte
		good   int64
		faults []error
	}
	var good, bad int64
	buffered := bufio.NewWriterSize(out, 256<<10)
	err = ndjson.Process(oneObjectALine(in), func(lines []ndjson.Line) (r result, err error) {
		objects, faults := ring.VerifyLines(ndjson.Texts(lines))
		for i, line := range lines {
			if fault := cmp.Or(faults[i], checkForm(objects[i])); fault != nil {
				r.faults = append(r.faults, line.Wrap(fault))
				continue
			}
			r.good++
			if program == nil { // which spares a copy of the object
				r.texts = append(r.texts, objects[i].Bytes, newline)
				continue
			}
			text, err := program.apply(ctx, objects[i].Bytes, nil, nil)
			if err != nil {
				return r, line.Wrap(err)
			}
			r.texts = append(r.texts, text)
		}
		return r, ctx.Err()
	}, func(r result) error {
		for _, fault := range r.faults {
			log.Faultf("%v", fault)
		}
		good += r.good
		bad += int64(len(r.faults))
		log.Progress("verifying object", good+bad, 0)
		for _, text := range r.texts {
			_, _ = buffered.Write(text) // Flush reports any error
		}
		return buffered.Flush()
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

// checkForm holds an object to the specification, if it claims to be one of its documents,
// or would pass for a record. Any other JSON may be signed too.
func checkForm(o wire.Object) (err error) {
	likeARecord := o.Get("rev") != nil && o.Get("observed_at") != nil
	switch kind := o.Text("type"); {
	case kind == wire.TypeHead:
		_, err = wire.ParseHead(o)
	case kind == wire.TypePage:
		_, err = wire.ParsePage(o)
	case kind == wire.TypeDiscovery:
		_, err = wire.ParseDiscovery(o)
	case kind == wire.TypeSources:
		_, err = wire.ParseSources(o)
	case kind == wire.TypeRecord || o.Get("rsas") != nil || likeARecord:
		_, err = wire.ParseRecord(o)
	}
	return err
}
