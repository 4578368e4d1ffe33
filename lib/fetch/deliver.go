package fetch

import (
	"bufio"
	"bytes"
	"encoding/json/v2"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/filter"
	"github.com/rsas-feed/rsas/lib/fetch/internal/outbox"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/summary"
	"github.com/rsas-feed/rsas/lib/wire"
)

// outcome is what the registry's filters made of a poll.
type outcome struct {
	Items    int `json:"items,omitzero"`
	Dropped  int `json:"dropped,omitzero"`
	SetAside int `json:"set_aside,omitzero"`
	// Error is why the first was set aside. OverLimit is set if all were, at a limit.
	Error     string `json:"error,omitzero"`
	OverLimit bool   `json:"over_limit,omitzero"`
}

// batch is items of one poll that wait to be printed.
type batch struct {
	origin item.Origin
	lines  buffered
}

// wantsBrief reports whether nothing but minting will read the source's HTML.
// Items with the summary in its place then make the same records.
func (p *poll) wantsBrief() bool { return p.Site != "" && len(p.source.Filters) == 0 }

func abridge(items []item.Content) {
	for i := range items {
		items[i] = summary.Brief(&items[i])
	}
}

// accept passes a poll on, and makes it the one that the next is judged against.
func (p *poll) accept(all *page, at wire.Time, into *outbox.Run) error {
	count, newest := len(all.Items), newestDate(all.Items, at.Std())
	if p.wantsBrief() {
		abridge(all.Items)
	}
	lines, err := encode(all.Items)
	if err != nil {
		return err
	}
	if err := p.passOnCurrent(lines, at, into); err != nil {
		return err
	}
	a := p.accepted
	a.At, a.Empty = at, count == 0
	if a.Empty {
		return nil
	}
	a.Lost = false
	a.Sum, a.Title, a.Most, a.LastItemAt = checksum(lines), all.Title, max(a.Most, count), newest
	if into == nil {
		p.states.Write(p.name+".ndjson", lines)
	} else if waiting, err := p.buffers.put(lines); err == nil {
		p.unstored = &waiting
	}
	return nil
}

// newestDate returns the latest of the items' dates that is not in the future.
func newestDate(items []item.Content, now time.Time) (newest wire.Time) {
	for i := range items {
		if date, _ := items[i].Published(); !date.After(now) {
			newest = wire.Later(newest, wire.Floor(date))
		}
	}
	return newest
}

// stored returns the lines of the last accepted poll that had items.
func (p *poll) stored() (lines []byte, ok bool) {
	if p.accepted.Sum == 0 {
		return nil, false
	}
	lines = p.states.Read(p.name + ".ndjson")
	if checksum(lines) != p.accepted.Sum {
		return nil, false
	}
	return lines, true
}

// passOnStored passes on the accepted poll again, and reports whether it was still there.
func (p *poll) passOnStored() (found bool) {
	var lines []byte
	if !p.accepted.Empty {
		if lines, found = p.stored(); !found {
			return false
		}
	}
	if err := p.passOnCurrent(lines, p.asked.SuccessAt, p.into); err != nil {
		p.unkept = err
	}
	return true
}

func (p *poll) passOnCurrent(lines []byte, at wire.Time, into *outbox.Run) error {
	result, err := p.passOn(lines, at, into)
	if err == nil {
		p.owed, p.accepted.Outcome, p.accepted.Rules = false, result, rulesDigest(p.source)
	}
	return err
}

func (p *poll) origin(at wire.Time) item.Origin {
	return item.Origin{Type: "item", Source: p.source.ID, FeedURL: p.source.FeedURL, ObservedAt: at.String()}
}

// passOn puts a poll through the registry's rules, and what is left into a run of the outbox or the output.
func (p *poll) passOn(lines []byte, at wire.Time, into *outbox.Run) (result outcome, err error) {
	if len(p.source.Filters) > 0 || !p.source.Since.IsZero() {
		lines, result, err = p.filter(lines, at)
	}
	result.Items = bytes.Count(lines, []byte("\n"))
	if err != nil || result.Items == 0 {
		return result, err
	}
	if into != nil {
		p.staged = true
		return result, cannotKeep(into.Stage(p.name, withOrigin(nil, p.origin(at), lines)))
	}
	// A large feed waits in pieces, so that printing it takes little memory.
	for piece := range ndjson.Pieces(lines, smallFeed) {
		if len(piece) < len(lines) {
			piece = bytes.Clone(piece) // or it would keep all the others alive
		}
		waiting, err := p.buffers.put(piece)
		if err != nil {
			return result, cannotKeep(err)
		}
		p.output = append(p.output, batch{p.origin(at), waiting})
	}
	return result, nil
}

// filter returns the lines that the rules keep, and sets aside those on which they fail.
func (p *poll) filter(lines []byte, at wire.Time) ([]byte, outcome, error) {
	items, _ := decode(lines)
	sifted, overLimit := p.applyRules(items, p.origin(at))
	result := outcome{Dropped: sifted.Dropped}
	var failed []item.Content
	if overLimit != nil {
		failed = recent(items, p.source.Since)
		result.Error, result.OverLimit = p.inert(overLimit.Error()), true
	}
	for i, aside := range sifted.SetAside {
		failed = append(failed, aside.Item)
		if i == 0 {
			result.Error = p.inert(aside.Error())
		}
	}
	result.SetAside = len(failed)
	if err := p.setAside(failed, at); err != nil {
		return nil, result, err
	}
	if p.box != nil {
		abridge(sifted.Kept)
	}
	kept, err := encode(sifted.Kept)
	return kept, result, err
}

func (p *poll) applyRules(items []item.Content, origin item.Origin) (filter.Result, error) {
	items = recent(items, p.source.Since)
	if len(p.source.Filters) == 0 {
		return filter.Result{Kept: items}, nil
	}
	return filter.Apply(p.source.Filters, origin, items)
}

// withOrigin appends whole item lines to dst.
func withOrigin(dst []byte, origin item.Origin, lines []byte) []byte {
	encoded, _ := json.Marshal(origin) // the registry's texts are valid
	for content := range bytes.Lines(lines) {
		dst = item.Join(dst, encoded, content)
	}
	return dst
}

// print writes the output and lets go of it.
func (p *poll) print(w *bufio.Writer) error {
	for _, b := range p.output {
		lines, err := p.buffers.take(b.lines)
		if err == nil {
			_, err = w.Write(withOrigin(w.AvailableBuffer(), b.origin, lines))
		}
		if err != nil {
			return err
		}
	}
	p.output = nil
	return nil
}
