package mint

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/ordered"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/wire"
)

// arrival is a draft, the line that it came from, and what became of it.
type arrival struct {
	wire.Record
	key identity.Key // the exact one
	place
	verdict
}

// place is where an item was in the input.
type place struct {
	file  string // or "" for a stream
	line  int64
	order int64 // rises through the whole input
}

func (p place) String() string {
	if p.file == "" {
		return fmt.Sprintf("line %d", p.line)
	}
	return fmt.Sprintf("line %d of %s", p.line, p.file)
}

// input holds the whole input by source. Most of it is usually in the archive
// already, so it waits in a spool and not in memory.
type input struct {
	spool   *spool.Buffer
	sources []string
	chunks  map[string][]chunk
	log     *diag.Log
	items   int64
}

// chunk is where a batch is in the spool.
type chunk struct {
	file         string
	offset, size int64
	keys         []identity.Key
}

// batch is consecutive lines of one source, encoded.
type batch struct {
	source string
	data   []byte
	keys   []identity.Key // the exact key of each item
}

func newInput(log *diag.Log) *input {
	return &input{spool: newSpool(), chunks: map[string][]chunk{}, log: log}
}

// newSpool reserves its memory at once. That costs nothing until it is used, and saves copying as it fills.
func newSpool() *spool.Buffer {
	const size = 16 << 20
	s := spool.New(size)
	s.Grow(size)
	return s
}

// read takes the items of a stream.
func (given *input) read(in io.Reader) error {
	return ndjson.Process(in, parse, func(batches []batch) error { return given.add("", batches) })
}

// readDir takes the items of a directory's *.ndjson files, in the order of their names.
func (given *input) readDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return diag.Hint(err, "name a directory that rsas-fetch --outbox printed, or give items on standard input")
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) != ".ndjson" })
	type file struct {
		path    string
		batches []batch
		err     error
	}
	for f := range ordered.Map(slices.Values(entries), runtime.GOMAXPROCS(0), func(e os.DirEntry) file {
		path := filepath.Join(dir, e.Name())
		batches, err := parseFile(path)
		return file{path, batches, err}
	}) {
		if err := cmp.Or(f.err, given.add(f.path, f.batches)); err != nil {
			return err
		}
	}
	return nil
}

func parseFile(path string) ([]batch, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	all, err := collect(f, parse)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return all, nil
}

// collect returns all that parse makes of the lines of a stream.
func collect[T any](in io.Reader, parse func([]ndjson.Line) ([]T, error)) (all []T, err error) {
	err = ndjson.Process(in, parse, func(some []T) error {
		all = append(all, some...)
		return nil
	})
	return all, err
}

func parse(lines []ndjson.Line) ([]batch, error) {
	var batches []batch
	data := make([]byte, 0, 640*len(lines))
	for _, line := range lines {
		var r wire.Record
		it, err := item.Parse(line.Text)
		if err == nil {
			r, err = draft(it)
		}
		if err != nil {
			return nil, diag.Hint(line.Wrap(err), "each line is an item such as %s; nothing was minted",
				`{"source":"blog","title":"Hello","link":"https://example.org/hello"}`)
		}
		if len(batches) == 0 || batches[len(batches)-1].source != r.Source {
			batches = append(batches, batch{source: r.Source})
		}
		last := &batches[len(batches)-1]
		start := len(data) - len(last.data)
		data = encode(data, line.Number, &r)
		last.data, last.keys = data[start:], append(last.keys, identity.ExactKey(&r))
	}
	return batches, nil
}

func (given *input) add(file string, batches []batch) error {
	for _, b := range batches {
		offset, err := given.spool.Append(b.data)
		if err != nil {
			return err
		}
		if given.chunks[b.source] == nil {
			given.sources = append(given.sources, b.source)
		}
		given.chunks[b.source] = append(given.chunks[b.source], chunk{file, offset, int64(len(b.data)), b.keys})
		given.items += int64(len(b.keys))
	}
	given.log.Progress("reading item", given.items, 0)
	return nil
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
		d := decoder{data}
		for _, key := range c.keys {
			a := &arrival{Source: source, key: key, file: c.file, order: c.offset + c.size - int64(len(d.rest))}
			a.line = d.number()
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
