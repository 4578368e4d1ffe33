package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/wire"
)

// poll is one source's turn in a run.
type poll struct {
	*run
	source *registry.Source
	key    string
	state  state
	// ledger's history is the one to go by. Its backlog is used only for a publication.
	ledger
	// loaded is the ledger as it was found, and obsolete the files that it no longer needs.
	loaded   *ledger
	obsolete []string
	pager    *pager // while a gap is being closed
	// conditional is set if the latest request carried validators, and gap if one stays open.
	conditional, gap bool
	// brief is set if the current items are the brief copy of the newest page.
	brief bool

	report   item.Report
	warnings []string
	output   []batch
	done     chan struct{}
}

func (p *poll) warn(format string, args ...any) {
	p.warnings = append(p.warnings, p.source.Secrets.Redact(fmt.Sprintf(format, args...)))
}

// do leaves the source's lines in p.output, whether or not it is asked. It
// calls admitted once the next source on the host may start.
func (p *poll) do(ctx context.Context, admitted func()) {
	defer admitted()
	var next *client.Request
	p.compute(ctx, func() { next = p.begin() })
	for next != nil && ctx.Err() == nil {
		next.Admitted = admitted
		p.client.Get(ctx, *next, func(r *client.Response, err error) {
			p.compute(ctx, func() { next = p.receive(r, err) })
		})
	}
}

// begin returns the first request, or else ends the poll. So do the other
// methods that return a request.
func (p *poll) begin() *client.Request {
	s, now := p.source, p.clock.Now()
	if s.Disabled {
		return nil
	}
	if err := p.publication.checkNotRenamed(s); err != nil {
		p.report.Status, p.report.Error = wire.Failing, diag.Inert(err.Error())
		p.warn("%v", err)
		return nil
	}
	p.loadLedger()
	p.state.ObservedAt = notAfter(p.state.ObservedAt, now)
	p.History.GapAt = notAfter(p.History.GapAt, now)
	floodAllowed := p.state.Flood > 0 && p.History.checkFlood(p.state.Flood, s.MaxItems) == nil
	switch {
	case s.URL == nil:
		return p.receive(p.readFile())
	case p.Force, floodAllowed:
		return p.request(false)
	case p.state.due(s.Interval, now):
		return p.request(p.History.BeforeGap == nil && p.state.trustsValidators(s.Interval, now))
	}
	lines, ok := p.cachedItems()
	if !ok && p.state.Failures == 0 {
		return p.request(false)
	}
	p.finish(lines, nil)
	return nil
}

func (p *poll) request(conditional bool) *client.Request {
	req := &client.Request{Source: p.source, URL: p.source.URL}
	if conditional {
		req.Known = p.state.Validators
	}
	p.conditional = conditional
	return req
}

// cachedItems returns the lines of the latest poll of the address. If that was
// another reader's, they are used only if they are no flood and leave no gap.
func (p *poll) cachedItems() (lines []byte, ok bool) {
	st := &p.state
	if st.ObservedAt.IsZero() {
		return nil, false
	}
	if p.wantsBrief() && p.History.Known && p.History.Sum == st.PageSum && !p.History.Paged {
		if brief, sum, ok := p.cache.Read(p.key + ".brief"); ok && sum == st.BriefSum {
			p.brief = true
			return brief, true
		}
	}
	lines, sum, ok := p.cache.Read(p.key + ".items")
	if !ok || sum != st.ItemsSum {
		return nil, false
	}
	if !p.History.Paged || p.History.Sum != st.PageSum {
		lines = lines[:st.PageSize] // any older pages closed another reader's gap
	}
	if p.History.Known && p.History.Sum == st.PageSum {
		return lines, true
	}
	newest := &page{lines: lines}
	newest.outlines = outlinesOf(newest.lines)
	p.recallHistory(newest)
	if p.History.checkFlood(len(newest.outlines), p.source.MaxItems) != nil || !p.History.reaches(newest) {
		return nil, false
	}
	p.accept(newest, lines)
	return lines, true
}

func (p *poll) receive(r *client.Response, err error) *client.Request {
	if p.pager != nil {
		return p.pager.receive(r, err)
	}
	if errors.Is(err, client.ErrHeldBack) && r.Status != http.StatusTooManyRequests {
		lines, _ := p.cachedItems()
		p.finish(lines, err)
		return nil
	}
	p.report.Polled, p.report.HTTPStatus, p.report.DurationMS = true, r.Status, r.Elapsed.Milliseconds()
	if err == nil && r.Body == nil {
		return p.notModified(r)
	}
	var newest *page
	if err == nil {
		newest, err = p.parse(r)
	}
	if err != nil {
		p.state.Flood = 0
		p.fail(r, err)
		return nil
	}
	return p.judge(r, newest)
}

func (p *poll) notModified(r *client.Response) *client.Request {
	lines, ok := p.cachedItems()
	switch {
	case ok:
		p.markSuccess(r)
		p.finish(lines, nil)
	case p.conditional:
		return p.request(false)
	default:
		p.fail(r, errors.New("HTTP 304 Not Modified, to a condition in the source's own headers"))
	}
	return nil
}

// judge sets a document against the source's history.
func (p *poll) judge(r *client.Response, newest *page) *client.Request {
	p.recallHistory(newest)
	h := &p.History
	changed := !h.Known || h.Sum != cache.Sum(newest.lines)
	flood := h.checkFlood(len(newest.outlines), p.source.MaxItems)
	switch {
	case changed && flood != nil:
		p.state.Flood = len(newest.outlines)
		p.fail(r, flood)
		return nil
	case h.BeforeGap != nil:
		return p.closeGap(r, newest, h.BeforeGap)
	case changed && !h.reaches(newest):
		return p.closeGap(r, newest, h.Marks)
	}
	p.succeed(r, newest, newest.lines)
	return nil
}

// succeed ends a poll that got a document. The lines are the newest page's, and then any older pages'.
func (p *poll) succeed(r *client.Response, newest *page, lines []byte) {
	st := &p.state
	sum, paged := cache.Sum(newest.lines), len(lines) > len(newest.lines)
	if r.URL != nil {
		validators := r.Validators()
		st.Stuck = reflect.DeepEqual(validators, st.Validators) && (st.Stuck || sum != st.PageSum)
		st.Validators, st.FullAt = validators, r.Finished
	}
	st.LastItemAt = newestDate(newest.outlines, r.Finished)
	p.markSuccess(r)
	// Older pages stay part of the current poll until the newest one changes.
	if p.History.Paged && sum == st.PageSum && !paged {
		if kept, ok := p.cachedItems(); ok {
			p.finish(kept, nil)
			return
		}
	}
	if sum != st.PageSum {
		st.BriefSum = 0
	}
	st.ItemsSum = p.cache.Replace(p.key+".items", lines)
	st.PageSum, st.PageSize = sum, len(newest.lines)
	if paged || !p.History.Known || sum != p.History.Sum {
		p.accept(newest, lines)
	}
	if newest.brief != nil && !paged {
		lines, p.brief = newest.brief, true
		st.BriefSum = p.cache.Replace(p.key+".brief", lines)
	}
	p.finish(lines, nil)
}

// accept makes the cached poll this reader's latest.
func (p *poll) accept(newest *page, lines []byte) {
	p.History.record(newest, p.state.PageSum)
	p.History.Paged = len(lines) > len(newest.lines)
	p.enqueue(lines)
}

func (p *poll) markSuccess(r *client.Response) {
	st := &p.state
	st.AskedAt, st.QueuedAt, st.ObservedAt = r.Started, r.Started, wire.Ceil(r.Finished)
	st.Failures, st.Error, st.Gone, st.Flood, st.MovedTo = 0, "", false, 0, ""
	if r.Status != http.StatusNotModified || r.Header.Get("Cache-Control") != "" {
		st.MaxAgeSeconds = int64(maxAge(r.Header) / time.Second)
	}
	if r.MovedTo != nil {
		st.MovedTo = diag.Inert(p.source.Secrets.Redact(r.MovedTo.String()))
		p.warn("moved permanently (HTTP %d) to %s; change its url in the registry and keep its id",
			r.MovedBy, st.MovedTo)
	}
}

// fail ends a poll with the items of the latest that succeeded.
func (p *poll) fail(r *client.Response, err error) {
	st := &p.state
	st.AskedAt = cmp.Or(r.Started, p.clock.Now())
	// The source that met the host's limit is first next time, unless it is always the one.
	if !errors.Is(err, client.ErrBusy) || st.Failures > 0 {
		st.QueuedAt = st.AskedAt
	}
	st.Failures++
	st.Error = diag.Inert(p.source.Secrets.Redact(err.Error()))
	st.Gone, st.MaxAgeSeconds = errors.Is(err, client.ErrGone), 0
	lines, _ := p.cachedItems()
	p.finish(lines, nil)
}
