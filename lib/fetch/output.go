package fetch

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/v2"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/filter"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/wire"
)

// batch is items of one poll, filtered and waiting to be printed.
type batch struct {
	origin []byte
	lines  buffered
}

// finish fills in the output and the report from the current items, and saves
// what the poll changed. If the source was to be asked but was not, heldBack says why.
func (p *poll) finish(current []byte, heldBack error) {
	st, r, now := &p.state, &p.report, p.clock.Now()
	r.Status, r.Error, r.MovedTo = wire.OK, st.Error, st.MovedTo
	r.LastSuccessAt = st.ObservedAt
	if p.source.URL != nil && !st.AskedAt.IsZero() {
		r.NextPollAt = wire.Ceil(st.dueAt(p.source.Interval))
	}
	err := p.render(current)
	r.LastGapAt = p.History.GapAt
	switch {
	case st.Gone:
		r.Status = wire.Gone
	case err != nil, st.Failures > 0, st.ObservedAt.IsZero(), heldBack != nil && st.due(p.source.Interval, now):
		r.Status = wire.Failing
	}
	if err != nil {
		// Nothing of it is printed, so the site must not say that this poll is published.
		r.LastSuccessAt, r.Items, r.Dropped = wire.Time{}, 0, 0
		p.discardOutput()
	}
	p.save()

	if fault := cmp.Or(err, heldBack); fault != nil {
		r.Error = diag.Inert(p.source.Secrets.Redact(fault.Error()))
	}
	if r.Error != "" && !r.Polled && r.Error == st.Error {
		p.warn("%s (not asked again until %s)", r.Error, r.NextPollAt)
	} else if r.Error != "" {
		p.warn("%s", r.Error)
	}
}

// save writes the ledger first: a run that is killed in between asks the host again.
func (p *poll) save() {
	p.saveLedger()
	if p.History.Known {
		p.state.History = p.History
	}
	if p.report.Polled {
		p.cache.Save(p.key+".state", &p.state)
	}
	p.state, p.ledger = state{}, ledger{} // a run holds every source's poll to its end
}

// render adds each unpublished poll to the output, and then the current one.
func (p *poll) render(current []byte) error {
	origin := item.Origin{Type: "item", Source: p.source.ID, FeedURL: p.source.FeedURL}
	observedAt := p.report.LastSuccessAt
	for unpublished, lines := range p.unpublished(current) {
		earlier := origin
		earlier.Backlog = true
		earlier.FeedURL, earlier.ObservedAt = unpublished.FeedURL, unpublished.ObservedAt.String()
		if lines == nil {
			observedAt = unpublished.ObservedAt // it is the current poll, as first seen
		} else if _, _, err := p.add(earlier, lines); err != nil {
			return err
		}
	}
	origin.ObservedAt = observedAt.String()
	kept, dropped, err := p.add(origin, current)
	if err != nil {
		return err
	}
	r, now := &p.report, p.clock.Now()
	r.Items, r.Dropped, r.LastItemAt = bytes.Count(kept, []byte("\n")), dropped, p.state.LastItemAt
	if len(p.source.Filters) > 0 || r.LastItemAt.Std().After(now) || r.Items == 0 {
		r.LastItemAt = newestDate(outlinesOf(kept), now)
	}
	if r.Items == 0 && dropped > 0 {
		p.warn("its jq dropped every item (%d); check the filter, if that is not meant", dropped)
	}
	return nil
}

func (p *poll) add(origin item.Origin, lines []byte) (kept []byte, dropped int, err error) {
	if len(lines) == 0 {
		return nil, 0, nil
	}
	encoded, err := json.Marshal(origin)
	kept = lines
	if err == nil && len(p.source.Filters) > 0 {
		kept, dropped, err = p.filter(origin, lines)
	}
	if err != nil {
		return nil, 0, err
	}
	// A large feed waits in pieces, so that printing it takes little memory.
	for piece := range ndjson.Pieces(kept, smallFeed) {
		if len(piece) < len(kept) {
			piece = bytes.Clone(piece) // or it would keep all the others alive
		}
		waiting, err := p.buffers.put(piece)
		if err != nil {
			return nil, 0, err
		}
		p.output = append(p.output, batch{encoded, waiting})
	}
	return kept, dropped, nil
}

func (p *poll) filter(origin item.Origin, lines []byte) (kept []byte, dropped int, err error) {
	var items []item.Content
	for line := range bytes.Lines(lines) {
		var c item.Content
		if err := json.Unmarshal(line, &c); err != nil {
			return nil, 0, err
		}
		items = append(items, c)
	}
	result, err := filter.Apply(p.source.Filters, origin, items)
	for _, fault := range result.SetAside {
		p.warn("set aside %v", fault)
	}
	var out bytes.Buffer
	for _, c := range result.Kept {
		err = cmp.Or(err, item.AppendLine(&out, &c))
	}
	return out.Bytes(), result.Dropped, err
}

// newestDate returns the latest of the items' dates that is not in the future.
func newestDate(items []outline, now time.Time) (newest wire.Time) {
	for _, o := range items {
		date, _ := (&item.Content{PublishedAt: o.Date}).Published()
		if !date.After(now) {
			newest = wire.Later(newest, wire.Floor(date))
		}
	}
	return newest
}

func (p *poll) discardOutput() {
	for _, b := range p.output {
		_, _ = p.buffers.take(b.lines)
	}
	p.output = nil
}

// print writes the output and lets go of it.
func (p *poll) print(w *bufio.Writer) error {
	for _, b := range p.output {
		lines, err := p.buffers.take(b.lines)
		if err != nil {
			return err
		}
		for content := range bytes.Lines(lines) {
			if _, err := w.Write(item.Join(w.AvailableBuffer(), b.origin, content)); err != nil {
				return err
			}
		}
	}
	p.output = nil
	return nil
}
