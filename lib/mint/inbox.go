package mint

import (
	"encoding/binary"
	"io"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/wire"
)

// arrival is a draft and the line that it came from.
type arrival struct {
	wire.Record
	line int64
}

// inbox holds the whole input by source. Most of it is usually in the archive
// already, so it waits in a spool and not in memory.
type inbox struct {
	spool   *spool.Buffer
	sources []string
	chunks  map[string][]chunk
	items   int64
}

type chunk struct{ offset, size int64 }

// run is consecutive lines of one source, encoded.
type run struct {
	source string
	data   []byte
	items  int64
}

func newInbox() *inbox { return &inbox{spool: spool.New(16 << 20), chunks: map[string][]chunk{}} }

func (box *inbox) read(in io.Reader, log *diag.Log) error {
	// Items that do not say when they were seen make one poll, timed when the input ends.
	undated := time.Time{}
	return ndjson.Process(in, func(lines []ndjson.Line) ([]run, error) {
		var runs []run
		for _, line := range lines {
			var r wire.Record
			it, err := item.Parse(line.Text)
			if err == nil {
				r, err = draft(it, undated)
			}
			if err != nil {
				return nil, diag.Hint(line.Wrap(err),
					`each line is an item such as {"source":"blog","title":"Hello","link":"https://example.org/hello"}; nothing was minted`)
			}
			if len(runs) == 0 || runs[len(runs)-1].source != r.Source {
				runs = append(runs, run{source: r.Source})
			}
			last := &runs[len(runs)-1]
			last.data, last.items = encode(last.data, line.Number, &r), last.items+1
		}
		return runs, nil
	}, func(runs []run) error {
		for _, r := range runs {
			offset, err := box.spool.Append(r.data)
			if err != nil {
				return err
			}
			if box.chunks[r.source] == nil {
				box.sources = append(box.sources, r.source)
			}
			box.chunks[r.source] = append(box.chunks[r.source], chunk{offset, int64(len(r.data))})
			box.items += r.items
		}
		log.Progress("reading item", box.items, 0)
		return nil
	})
}

// load returns a source's items in input order.
func (box *inbox) load(source string, now wire.Time) ([]*arrival, error) {
	var all []*arrival
	for _, c := range box.chunks[source] {
		data, err := box.spool.Bytes(c.offset, c.size)
		if err != nil {
			return nil, err
		}
		for d := (decoder{data}); len(d.rest) > 0; {
			a := &arrival{line: d.number(), Record: wire.Record{Source: source, PublishedAt: d.time(), ObservedAt: d.time()}}
			for _, s := range texts(&a.Record) {
				*s = d.text()
			}
			if a.ObservedAt.IsZero() {
				a.ObservedAt = now
			}
			all = append(all, a)
		}
	}
	return all, nil
}

func texts(r *wire.Record) [5]*string {
	return [...]*string{&r.FeedURL, &r.GUID, &r.Link, &r.Title, &r.Summary}
}

func encode(buf []byte, line int64, r *wire.Record) []byte {
	for _, n := range []int64{line, r.PublishedAt.Std().Unix(), r.ObservedAt.Std().Unix()} {
		buf = binary.AppendVarint(buf, n)
	}
	for _, s := range texts(r) {
		buf = appendString(buf, *s)
	}
	return buf
}

func appendString(buf []byte, s string) []byte {
	return append(binary.AppendVarint(buf, int64(len(s))), s...)
}

type decoder struct{ rest []byte }

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) time() wire.Time { return wire.Floor(time.Unix(d.number(), 0)) }

func (d *decoder) text() string {
	n := d.number()
	s := string(d.rest[:n])
	d.rest = d.rest[n:]
	return s
}
