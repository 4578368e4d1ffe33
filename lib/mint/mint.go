// Package mint turns items into unsigned records: it cleans them, asks package
// identity which are known, and gives ids and revision numbers.
//
// Its output depends only on the archive and the input. It never writes to the site.
package mint

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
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

// outcome is all the output for some sources.
type outcome struct {
	lines  []line
	counts map[Decision]int64
	blanks int64
	err    error
}

func (m *Minter) check() error {
	return cmp.Or(m.Site.Check(), m.Site.Exclude("cache", m.Cache))
}

func useIndex[T any](m *Minter, f func(*index.Index) (T, error)) (T, error) {
	head, err := site.ReadHeadUnverified(m.Site)
	if err != nil {
		var none T
		return none, m.Site.Damaged(err)
	}
	return index.UseUnverified(index.Options{Site: m.Site, Head: head, Cache: m.Cache, Log: m.Log}, f)
}

// Run reads items to their end, and then writes the new records, or the heartbeat.
func (m *Minter) Run(in io.Reader, out io.Writer) error {
	if err := m.check(); err != nil {
		return err
	}
	box := newInbox()
	defer box.spool.Close()
	if err := box.read(in, m.Log); err != nil {
		return err
	}
	if box.items == 0 {
		m.Log.Warnf("no items on standard input, so there is not even a heartbeat to print")
		return nil
	}
	now := wire.Ceil(time.Now())
	text := spool.New(16 << 20)
	defer text.Close()
	all, err := useIndex(m, func(x *index.Index) (outcome, error) {
		all := outcome{counts: map[Decision]int64{}}
		done := int64(0)
		for o := range ordered.Map(slices.Values(box.sources), 2*runtime.GOMAXPROCS(0), func(source string) outcome {
			items, err := box.load(source, now)
			if err != nil {
				return outcome{err: err}
			}
			return m.source(x, items, text)
		}) {
			if o.err != nil {
				return all, o.err
			}
			all.lines, all.blanks = append(all.lines, o.lines...), all.blanks+o.blanks
			for d, n := range o.counts {
				all.counts[d] += n
				done += n
			}
			m.Log.Progress("matching item", done, box.items)
		}
		return all, nil
	})
	if err != nil {
		return err
	}
	if err := write(out, all.lines, text, !m.Explain && all.blanks < box.items); err != nil {
		return err
	}
	if all.blanks > 0 {
		m.Log.Warnf("skipped %s with no guid, link or visible text; --explain gives the lines", diag.Count(all.blanks, "item"))
	}
	m.Log.Notef("%s from %s: %d new, %d revised, %d seen, %d skipped", diag.Count(box.items, "item"),
		diag.Count(len(box.sources), "source"), all.counts[New], all.counts[Revised], all.counts[Seen], all.counts[Skipped])
	return nil
}

func (m *Minter) source(x *index.Index, items []*arrival, text *spool.Buffer) outcome {
	o := outcome{counts: map[Decision]int64{}}
	add := func(order int64, id string, data []byte, err error) {
		var offset int64
		if err == nil {
			offset, err = text.Append(append(data, '\n'))
		}
		o.lines, o.err = append(o.lines, line{order, id, offset, int64(len(data)) + 1}), cmp.Or(o.err, err)
	}
	for _, a := range items {
		if blank(&a.Record) {
			o.blanks++
		}
	}
	records, explained := decide(x, items)
	for i := range explained {
		e := &explained[i]
		if o.counts[e.Decision]++; m.Explain {
			data, err := json.Marshal(e)
			add(e.Line, "", data, err)
		}
	}
	if !m.Explain {
		for _, r := range records {
			earliest := r.ObservedAt.Std().Unix()
			if !r.PublishedAt.IsZero() {
				earliest = min(earliest, r.PublishedAt.Std().Unix())
			}
			data, err := r.Unsigned()
			add(earliest, r.ID, data, err)
		}
	}
	return o
}

func write(out io.Writer, lines []line, text *spool.Buffer, heartbeat bool) error {
	slices.SortFunc(lines, func(a, b line) int {
		if a.order != b.order {
			return cmp.Compare(a.order, b.order)
		}
		return cmp.Compare(a.id, b.id)
	})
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

// Withdraw writes the revision that disowns an item.
func (m *Minter) Withdraw(id string, out io.Writer) error {
	if err := m.check(); err != nil {
		return err
	}
	known, err := useIndex(m, func(x *index.Index) (*identity.Known, error) { return x.Item(identity.HandleOf(id)), nil })
	switch {
	case err != nil:
		return err
	case known == nil || known.ID != id:
		return diag.Hint(fmt.Errorf("%s has no item with the id %q", m.Site, id),
			`find the id with rsas-verify --pin KEY %s | jq -c '{id, title}'`, m.Site)
	case known.Withdrawal != nil:
		// Repeating it keeps the pipeline safe to run again: rsas-pack skips what it holds.
		m.Log.Notef("%s is already withdrawn, at revision %d", id, known.Withdrawal.Rev)
	default:
		known.Withdrawal = &wire.Record{ID: id, Rev: known.Rev + 1, Source: known.Source, ObservedAt: wire.Ceil(time.Now()), Withdrawn: true}
		m.Log.Notef("withdrawing %s (%q) at revision %d", id, known.Title, known.Withdrawal.Rev)
	}
	data, err := known.Withdrawal.Unsigned()
	if err == nil {
		_, err = out.Write(append(data, '\n'))
	}
	return err
}
