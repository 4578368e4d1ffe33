package mint

import (
	"encoding/binary"
	"io"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/wire"
)

// arrival is a draft, the line that it came from, and what became of it.
type arrival struct {
	wire.Record
	line int64
	verdict
}

// input holds the whole input by source. Most of it is usually in the archive
// already, so it waits in a spool and not in memory.
type input struct {
	spool   *spool.Buffer
	sources []string
	chunks  map[string][]chunk
	// backlog has the sources whose earlier polls are marked as one.
	backlog map[string]bool
	items   int64
}

// chunk is where a run is in the spool.
type chunk struct {
	offset, size int64
	keys         []identity.Key
}

// run is consecutive lines of one source, encoded.
type run struct {
	source  string
	data    []byte
	keys    []identity.Key // the exact key of each item
	backlog bool
}

func newInput() *input {
	return &input{spool: newSpool(), chunks: map[string][]chunk{}, backlog: map[string]bool{}}
}

// newSpool reserves its memory at once. That costs nothing until it is used, and saves copying as it fills.
func newSpool() *spool.Buffer {
	const size = 16 << 20
	s := spool.New(size)
	s.Grow(size)
	return s
}

func (given *input) read(in io.Reader, log *diag.Log) error {
	// Items that do not say when they were seen make one poll, timed when the input ends.
	undated := time.Time{}
	return ndjson.Process(in, func(lines []ndjson.Line) ([]run, error) {
		var runs []run
		data := make([]byte, 0, 640*len(lines))
		for _, line := range lines {
			var r wire.Record
			it, err := item.Parse(line.Text)
			if err == nil {
				r, err = draft(it, undated)
			}
			if err != nil {
				return nil, diag.Hint(line.Wrap(err), "each line is an item such as %s; nothing was minted",
					`{"source":"blog","title":"Hello","link":"https://example.org/hello"}`)
			}
			if len(runs) == 0 || runs[len(runs)-1].source != r.Source {
				runs = append(runs, run{source: r.Source})
			}
			last := &runs[len(runs)-1]
			last.backlog = last.backlog || it.Backlog
			start := len(data) - len(last.data)
			data = encode(data, line.Number, &r)
			last.data, last.keys = data[start:], append(last.keys, identity.ExactKey(&r))
		}
		return runs, nil
	}, func(runs []run) error {
		for _, r := range runs {
			offset, err := given.spool.Append(r.data)
			if err != nil {
				return err
			}
			if given.chunks[r.source] == nil {
				given.sources = append(given.sources, r.source)
			}
			given.chunks[r.source] = append(given.chunks[r.source], chunk{offset, int64(len(r.data)), r.keys})
			if r.backlog {
				given.backlog[r.source] = true
			}
			given.items += int64(len(r.keys))
		}
		log.Progress("reading item", given.items, 0)
		return nil
	})
}

// unchanged counts a source's items if each is just as its latest revision has it, and otherwise returns 0. Most polls
// are, and then nothing has to be decoded or matched.
func (given *input) unchanged(source string, x *index.Index) (items int64) {
	for _, c := range given.chunks[source] {
		for _, key := range c.keys {
			if !x.Current(key) {
				return 0
			}
		}
		items += int64(len(c.keys))
	}
	return items
}

// load returns a source's items in input order.
func (given *input) load(source string, now wire.Time) ([]*arrival, error) {
	var all []*arrival
	for _, c := range given.chunks[source] {
		data, err := given.spool.Bytes(c.offset, c.size)
		if err != nil {
			return nil, err
		}
		for d := (decoder{data}); len(d.rest) > 0; {
			a := &arrival{line: d.number(), Source: source}
			a.PublishedAt, a.ObservedAt = d.time(), d.time()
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
