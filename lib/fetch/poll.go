package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/wire"
)

// smallFeed is the size of document that may be parsed beside any other.
const smallFeed = 2 << 20

// poll is one source's turn in a run.
type poll struct {
	*run
	source *registry.Source
	key    string
	state  state

	report   item.Report
	warnings []string
	output   parcel
}

func (p *poll) warn(format string, args ...any) {
	p.warnings = append(p.warnings, p.source.Secrets.Redact(fmt.Sprintf(format, args...)))
}

// do leaves the source's lines in p.output, whether or not it is asked.
func (p *poll) do(ctx context.Context) {
	s := p.source
	p.report = item.Report{Type: "source", Source: wire.Source{ID: s.ID, Name: s.Name, FeedURL: s.FeedURL, Tags: s.Tags, Status: wire.Disabled}}
	if s.Disabled {
		return
	}
	p.key = cacheKey(s)
	done := false
	p.compute(func() {
		switch p.state = p.cache.state(p.key); {
		case ctx.Err() != nil:
			done = true
		case s.URL == nil:
			done = p.conclude(p.readFile())
		case !p.Force && !p.state.due(s.Interval, p.now()):
			if items, ok := p.cache.items(p.key, &p.state); ok || p.state.Failures > 0 {
				p.finish(items, "")
				done = true
			} else {
				p.state.Validators = validators{}
			}
		}
	})
	// A second round is for a 304 whose items have gone from the cache.
	for !done {
		p.client.get(ctx, s, p.state.Validators, func(r *response, err error) {
			p.compute(func() { done = ctx.Err() != nil || p.conclude(r, err) })
		})
	}
}

func (p *poll) readFile() (*response, error) {
	began := time.Now()
	r := &response{started: p.now()}
	f, err := os.Open(p.source.Path)
	if err == nil {
		defer f.Close()
		r.body, err = collect(f, -1, smallFeed)
	}
	r.finished, r.elapsed = p.now(), time.Since(began)
	return r, err
}

// conclude records the outcome of asking. It returns false to ask again.
func (p *poll) conclude(r *response, err error) bool {
	before, hasBefore := p.cache.items(p.key, &p.state)
	if errors.Is(err, errHeldBack) {
		p.finish(before, err.Error())
		return true
	}
	p.report.Polled, p.report.HTTPStatus, p.report.DurationMS = true, r.status, r.elapsed.Milliseconds()
	items := before
	switch {
	case err != nil:
	case r.body != nil:
		items, err = p.parse(r)
	case !hasBefore:
		p.state.Validators = validators{}
		return false
	}

	st := &p.state
	st.AskedAt = cmp.Or(r.started, p.now())
	if err != nil {
		items = before
		st.Failures, st.Error, st.Gone, st.MaxAgeSeconds = st.Failures+1, diag.Inert(p.source.Secrets.Redact(err.Error())), errors.Is(err, errGone), 0
	} else {
		if sum := checksum(items); !hasBefore || sum != st.ItemsSum || len(items) != len(before) {
			p.cache.write(p.key+".items", items)
			if st.ItemsSum = sum; disjoint(before, items) {
				st.GapAt = wire.Ceil(r.finished)
				p.warn("possible gap: no item is left from the previous poll, so some may have gone by unseen; shorten its interval")
			}
		}
		p.succeeded(r)
	}
	p.cache.writeJSON(p.key+".state", st)
	p.finish(items, "")
	return true
}

func (p *poll) succeeded(r *response) {
	st := &p.state
	st.Failures, st.Error, st.Gone, st.ObservedAt, st.MovedTo = 0, "", false, wire.Ceil(r.finished), ""
	if r.url == nil {
		return
	}
	if r.status != http.StatusNotModified {
		st.Validators = validators{URL: digest(r.url.String())}
	}
	if etag := r.header.Get("ETag"); etag != "" {
		st.Validators.ETag = []byte(etag)
	}
	if modified := r.header.Get("Last-Modified"); modified != "" {
		st.Validators.LastModified = modified
	}
	if r.status != http.StatusNotModified || r.header.Get("Cache-Control") != "" {
		st.MaxAgeSeconds = int64(maxAge(r.header) / time.Second)
	}
	if r.movedTo != nil {
		st.MovedTo = diag.Inert(p.source.Secrets.RedactURL(r.movedTo.String()))
		p.warn("moved permanently (HTTP %d) to %s; change its url in the registry and keep its id", r.movedBy, st.MovedTo)
	}
}

// parse returns a response's items, encoded.
func (p *poll) parse(r *response) ([]byte, error) {
	body := r.body
	defer body.Close()
	if r.header.Get("Content-Encoding") != "" {
		var err error
		if body, err = decompress(r); err != nil {
			return nil, err
		}
		defer body.Close()
	}
	if body.Size() > smallFeed {
		p.large.Lock()
		defer p.large.Unlock()
	}
	data, err := body.Take()
	if err != nil {
		return nil, err
	}
	document, err := feed.Parse(data, r.header.Get("Content-Type"), r.url)
	switch {
	case errors.Is(err, feed.ErrHTML) && (r.header.Get("Cf-Mitigated") != "" || challengePage.Match(data[:min(len(data), 2<<10)])):
		return nil, fmt.Errorf("%w: %w", err, errChallenge)
	case errors.Is(err, feed.ErrHTML):
		return nil, fmt.Errorf("%w; look up the site's feed address and change the url", err)
	case err != nil:
		return nil, err
	}
	return p.encode(document.Items)
}

func decompress(r *response) (*spool.Buffer, error) {
	in, err := r.body.Reader()
	if err != nil {
		return nil, err
	}
	inflated, err := inflate(in, r.header)
	var body *spool.Buffer
	if err == nil {
		body, err = collect(inflated, 4*in.Size(), smallFeed)
	}
	if err != nil {
		return nil, fmt.Errorf("decompressing: %w", err)
	}
	return body, nil
}

// finish fills in the report and the output. If the source was due but not
// asked, heldBack says why.
func (p *poll) finish(items []byte, heldBack string) {
	st, r := &p.state, &p.report
	r.Status, r.Error, r.MovedTo = wire.OK, cmp.Or(heldBack, st.Error), st.MovedTo
	r.LastSuccessAt, r.LastGapAt = st.ObservedAt, st.GapAt
	if p.source.URL != nil && !st.AskedAt.IsZero() {
		r.NextPollAt = wire.Ceil(st.dueAt(p.source.Interval))
	}
	lines, n, err := p.render(items)
	if err == nil {
		p.output, err = p.shelf.put(lines)
	}
	switch {
	case st.Gone:
		r.Status = wire.Gone
	case err != nil:
		r.Status, r.Error = wire.Failing, diag.Inert(p.source.Secrets.Redact(err.Error()))
	case st.Failures > 0 || st.ObservedAt.IsZero():
		r.Status = wire.Failing
	}
	if r.Items = n; r.Error != "" && !r.Polled && r.Error == st.Error {
		p.warn("%s (not asked again until %s)", r.Error, r.NextPollAt)
	} else if r.Error != "" {
		p.warn("%s", r.Error)
	}
}
