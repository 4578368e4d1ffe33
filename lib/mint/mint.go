// Package mint turns items into unsigned records: it cleans them, asks package
// identity which are known, and gives ids and revision numbers.
//
// Its output depends only on the archive and the input, and on the clock where a time is missing or in the future.
// It never writes to the site.
package mint

import (
	"bufio"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/internal/ordered"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Minter mints for one site.
type Minter struct {
	Site  site.Dir
	Cache string
	// Explain prints a line for every item in place of the records.
	Explain bool
	Log     *diag.Log
}

// line is one line of output, waiting in a spool for its turn.
type line struct {
	order        int64
	id           string
	offset, size int64
}

// lineOf places a record by the earlier of its two times.
func lineOf(r *wire.Record) line {
	order := r.ObservedAt.Std().Unix()
	if !r.PublishedAt.IsZero() {
		order = min(order, r.PublishedAt.Std().Unix())
	}
	return line{order: order, id: r.ID}
}

func compareLines(a, b line) int {
	if a.order != b.order {
		return cmp.Compare(a.order, b.order)
	}
	return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.offset, b.offset))
}

// outcome is all the output for some sources.
type outcome struct {
	lines  []line
	counts map[Decision]int64
	// blanks counts the items with nothing to publish, and firstBlank is the line of one.
	blanks     int64
	firstBlank place
	err        error
}

func (m *Minter) check() error {
	return cmp.Or(m.Site.Check(), m.Site.Exclude("cache", m.Cache))
}

func (m *Minter) useIndex(f func(*index.Index) error) error {
	head, err := site.ReadHeadUnverified(m.Site)
	if err != nil {
		return m.Site.Damaged(err)
	}
	return index.Use(index.Options{Site: m.Site, Head: head, Cache: m.Cache, Unverified: true, Log: m.Log}, f)
}

// Run reads items to their end, and then writes the new records, or the heartbeat.
func (m *Minter) Run(in io.Reader, out io.Writer) error {
	return m.mint(func(given *input) error { return given.read(in) }, false, out)
}

// RunDir is [Minter.Run] for the *.ndjson files in a run of the outbox. The directory itself says that a fetch
// succeeded, so the heartbeat is written even if it has no item.
func (m *Minter) RunDir(dir string, out io.Writer) error {
	return m.mint(func(given *input) error { return given.readDir(dir) }, true, out)
}

func (m *Minter) mint(read func(*input) error, fetched bool, out io.Writer) error {
	if err := m.check(); err != nil {
		return err
	}
	given := newInput(m.Log)
	defer given.spool.Close()
	if err := read(given); err != nil {
		return err
	}
	if given.items == 0 {
		if !fetched {
			m.Log.Warnf("no items on standard input, so there is not even a heartbeat to print")
		}
		return write(out, nil, nil, fetched && !m.Explain)
	}
	now := wire.Ceil(time.Now())
	text := newSpool()
	defer text.Close()
	var all outcome
	err := m.useIndex(func(x *index.Index) error {
		all = outcome{counts: map[Decision]int64{}}
		done := int64(0)
		work := func(source string) outcome { return m.source(x, given, source, now, text) }
		for o := range ordered.Map(slices.Values(given.sources), 2*runtime.GOMAXPROCS(0), work) {
			if o.err != nil {
				return o.err
			}
			all.lines, all.blanks = append(all.lines, o.lines...), all.blanks+o.blanks
			all.firstBlank = cmp.Or(all.firstBlank, o.firstBlank)
			for d, n := range o.counts {
				all.counts[d] += n
				done += n
			}
			m.Log.Progress("matching item", done, given.items)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := write(out, all.lines, text, !m.Explain && (fetched || all.blanks < given.items)); err != nil {
		return err
	}
	if all.blanks > 0 {
		m.Log.Warnf("skipped %s with no guid, link or visible text, the first on %v",
			diag.Count(all.blanks, "item"), all.firstBlank)
	}
	m.Log.Notef("%s from %s: %d new, %d revised, %d seen, %d skipped", diag.Count(given.items, "item"),
		diag.Count(len(given.sources), "source"),
		all.counts[New], all.counts[Revised], all.counts[Seen], all.counts[Skipped])
	return nil
}

// source decides on one source's items, and puts its output in text.
func (m *Minter) source(x *index.Index, given *input, source string, now wire.Time, text *spool.Buffer) outcome {
	if n := given.unchanged(source, x); n > 0 && !m.Explain {
		return outcome{counts: map[Decision]int64{Seen: n}}
	}
	items, err := given.load(source, now)
	o := outcome{counts: map[Decision]int64{}, err: err}
	add := func(l line, data []byte, err error) {
		if err == nil {
			l.offset, err = text.Append(append(data, '\n'))
		}
		if n := len(o.lines); n > 0 && compareLines(l, o.lines[n-1]) < 0 { // a source's lines keep their order
			l.order, l.id = o.lines[n-1].order, o.lines[n-1].id
		}
		l.size = int64(len(data)) + 1
		o.lines, o.err = append(o.lines, l), cmp.Or(o.err, err)
	}
	records := decide(x, time.Now(), items)
	for _, a := range items {
		o.counts[a.decision]++
		if blank(&a.Record) {
			o.blanks++
			o.firstBlank = cmp.Or(o.firstBlank, a.place)
		}
		if m.Explain {
			data, err := json.Marshal(a.explanation())
			add(line{order: a.order}, data, err)
		}
	}
	if !m.Explain {
		for _, r := range records {
			data, err := r.Unsigned()
			add(lineOf(r), data, err)
		}
	}
	return o
}

func write(out io.Writer, lines []line, text *spool.Buffer, heartbeat bool) error {
	slices.SortFunc(lines, compareLines)
	w := bufio.NewWriterSize(out, 64<<10)
	for _, l := range lines {
		data, err := text.Bytes(l.offset, l.size)
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil {
			return err
		}
	}
	if len(lines) == 0 && heartbeat {
		fmt.Fprintln(w, wire.Heartbeat)
	}
	return w.Flush()
}
