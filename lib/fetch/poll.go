package fetch

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/fetch/internal/outbox"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/wire"
)

// poll is one source's turn in a run.
type poll struct {
	*run
	source *registry.Source
	// name is that of the source's files.
	name string
	// into is where its items go, or nil if they are printed.
	into *outbox.Run

	// asked and accepted are parts of state, and saved is state as its file has it.
	state, saved state
	asked        *asked
	accepted     *accepted
	// unstored is the items of the accepted poll, until they are saved with the state.
	unstored *buffered

	// refusal says why the source may not be polled, and skipped why it was not, though it was due.
	refusal, skipped error
	// edited is set if its rules have changed, and owed while this run has yet to pass on its current items.
	edited, owed bool
	// staged is set if a poll has yet to be committed, and unkept is why one could not be written.
	staged bool
	unkept error

	report   item.Report
	warnings []string
	output   []batch
	done     chan struct{}
}

// newPoll loads a source's state, and drops the parts that no longer hold.
func (r *run) newPoll(s *registry.Source) *poll {
	p := &poll{run: r, source: s, done: make(chan struct{})}
	p.asked, p.accepted = &p.state.Asked, &p.state.Accepted
	request := requestDigest(s, p.wantsBrief())
	// A publication knows a source by its id. Any registry may share the cache, so that goes by the request.
	p.name = fileName(s.ID)
	if r.box == nil {
		p.name = cache.Name(request, r.folder)
	}
	if !s.Disabled {
		p.saved = r.states.Load[state](p.name + ".json")
	}
	p.state = p.saved
	p.state.mendTimes(time.Now())

	p.report = item.Report{Type: "source", ID: s.ID, Name: s.Name, Tags: s.Tags, Status: wire.Disabled}
	question, polledBefore := s.Question, r.box != nil && p.asked.Request == request
	if question == nil || polledBefore || r.publication.publishes(s.FeedURL) {
		question, p.report.FeedURL = nil, s.FeedURL
	}
	p.refusal = cmp.Or(s.Fault, question, r.publication.checkNotRenamed(s))
	if !p.active() {
		return p
	}

	if r.box != nil && p.noticeRestoredSite() || p.asked.Request != request {
		*p.asked = asked{Request: request}
	}
	p.edited = p.accepted.Rules != rulesDigest(s)
	p.owed = r.box == nil || p.edited
	if r.box == nil && p.edited && p.asked.Held != "" { // what was refused was not kept, so it is asked for again
		p.asked.At, p.asked.Digest, p.asked.FullAt = time.Time{}, 0, time.Time{}
	}
	return p
}

// noticeRestoredSite reports whether the site lacks a poll that has been taken from the outbox.
func (p *poll) noticeRestoredSite() bool {
	a := p.accepted
	if p.publication.drained {
		a.Taken = a.At
	}
	if !p.publication.isBefore(p.source.ID, a.Taken) {
		return false
	}
	a.At, a.Taken, a.Lost = wire.Time{}, wire.Time{}, true
	return true
}

// fileName returns a name that shows an id, and is safe on any file system.
func fileName(id string) string {
	plain := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, strings.ToLower(id))
	return plain[:min(len(plain), 40)] + "." + cache.Name(id)[:12]
}

func (p *poll) active() bool { return !p.source.Disabled && p.refusal == nil }

func (p *poll) save() {
	if p.unstored != nil {
		lines, _ := p.buffers.take(*p.unstored) // their checksum shows a fault
		p.states.Write(p.name+".ndjson", lines)
		p.unstored = nil
	}
	if !reflect.DeepEqual(&p.state, &p.saved) {
		p.states.Save(p.name+".json", &p.state)
		p.saved = p.state
	}
}

// do polls the source if it is due, and passes on what is owed. It calls
// admitted once the next source on the host may start.
func (p *poll) do(ctx context.Context, admitted func()) {
	if p.active() && (p.Force || p.asked.due(p.source, time.Now())) {
		p.ask(ctx, admitted)
	}
	admitted()
	if p.owed && !p.asked.SuccessAt.IsZero() {
		found := true
		p.compute(ctx, func() { found = p.passOnStored() })
		if !found && p.asked.Failures == 0 {
			p.asked.Digest, p.asked.FullAt = 0, time.Time{}
			p.ask(ctx, admitted)
		}
	}
}

// ask gets the feed, and any older pages that it takes to close a gap.
func (p *poll) ask(ctx context.Context, admitted func()) {
	var paging *pager
	if p.source.URL == nil {
		p.compute(ctx, func() { paging = p.receive(p.readFile()) })
	} else {
		request := client.Request{Source: p.source, URL: p.source.URL, Admitted: admitted}
		if p.conditional() {
			request.Known = p.asked.Validators
		}
		p.client.Get(ctx, request, func(r *client.Response, err error) {
			p.compute(ctx, func() { paging = p.receive(r, err) })
		})
	}
	if paging != nil {
		paging.readOlderPages(ctx)
	}
}

func (p *poll) wantedInFull() bool { return p.Force || p.asked.dueInFull(p.source, time.Now()) }

func (p *poll) gapIsOpen() bool { return len(p.accepted.BeforeGap) > 0 && p.asked.Held == "" }

func (p *poll) conditional() bool { return !p.wantedInFull() && !p.asked.Stuck && !p.gapIsOpen() }

// receive ends the poll, unless it returns a pager to go on with.
func (p *poll) receive(r *client.Response, err error) (paging *pager) {
	if errors.Is(err, client.ErrHeldBack) && r.Status != http.StatusTooManyRequests {
		p.skipped = err
		return nil
	}
	p.report.Polled, p.report.HTTPStatus, p.report.DurationMS = true, r.Status, r.Elapsed.Milliseconds()
	switch {
	case err != nil:
	case r.Body != nil:
		err = p.read(r, func(newest *page) (err error) {
			paging, err = p.take(r, newest)
			return err
		})
	case p.asked.FullAt.IsZero():
		err = errors.New("HTTP 304 Not Modified, to a condition in the source's own headers")
	default:
		p.confirmDate(r)
		p.succeed(r)
	}
	if err != nil {
		p.fail(r, err)
	}
	return paging
}

// take deals with the feed's newest page, unless it returns a pager to go on with.
func (p *poll) take(r *client.Response, newest *page) (*pager, error) {
	if newest.digest == p.asked.Digest && !p.gapIsOpen() {
		if p.wantedInFull() {
			p.asked.FullAt = r.Finished
			p.owed = p.owed || p.asked.Held == ""
		}
		p.confirmDate(r)
		p.remember(r, newest)
		return nil, nil
	}
	before := p.recall(newest)
	if before.doubt(newest) == nil && (before.leavesGap || p.gapIsOpen()) {
		return p.newPager(r, newest, before)
	}
	return nil, p.settle(r, newest, before)
}

// confirmDate passes on an unchanged poll once more when its newest date has held for a while.
// Until then, minting cannot tell a bulletin that is repeated from one that each build stamps anew.
func (p *poll) confirmDate(r *client.Response) {
	confirmedAt := p.accepted.LastItemAt.Std().Add(item.LongestBuild)
	if p.asked.Held == "" && !p.asked.SuccessAt.Std().After(confirmedAt) && r.Finished.After(confirmedAt) {
		p.owed = true
	}
}

// settle holds or accepts a poll that changed. Only then does the source's state move on.
func (p *poll) settle(r *client.Response, all *page, before *baseline) (err error) {
	at, doubt := wire.Ceil(r.Finished), before.doubt(all)
	if doubt != nil && !p.acceptsLatest(at) {
		err = p.hold(all.Items, at, doubt)
	} else {
		err = p.flow(all, at, before, doubt == nil)
	}
	if err != nil {
		return err
	}
	p.asked.FullAt = r.Finished
	p.remember(r, all)
	return nil
}

// flow accepts a poll, and so ends any hold.
func (p *poll) flow(all *page, at wire.Time, before *baseline, usual bool) error {
	refusedIsGone := p.box == nil && p.asked.Held != "" && usual && !p.edited
	if err := p.accept(all, at, p.into); err != nil {
		return err
	}
	if refusedIsGone {
		p.flagGap(at, "the feed no longer has the poll that was refused, and only an outbox keeps one")
	}
	p.accepted.Most = max(p.accepted.Most, before.most)
	p.asked.Held, p.asked.HeldSince = "", wire.Time{}
	return nil
}

// remember ends a poll that got a document.
func (p *poll) remember(r *client.Response, document *page) {
	a := p.asked
	if r.URL != nil {
		validators := r.Validators()
		a.Stuck = reflect.DeepEqual(validators, a.Validators) && (a.Stuck || document.digest != a.Digest)
		a.Validators = validators
	}
	a.Digest, a.Title = document.digest, document.Title
	p.succeed(r)
}

func (p *poll) succeed(r *client.Response) {
	a := p.asked
	a.At, a.QueuedAt = r.Started, r.Started
	a.Failures, a.Status, a.Error, a.FailingSince, a.MovedTo = 0, 0, "", wire.Time{}, ""
	if a.Held == "" {
		a.SuccessAt = wire.Ceil(r.Finished)
	}
	if r.Status != http.StatusNotModified || r.Header.Get("Cache-Control") != "" {
		a.MaxAgeSeconds = int64(maxAge(r.Header) / time.Second)
	}
	if r.MovedTo != nil {
		a.MovedTo = p.inert(r.MovedTo.String())
	}
}

func (p *poll) fail(r *client.Response, err error) {
	if errors.Is(err, errCannotKeep) { // which is not the host's fault, so it is asked again at once
		p.unkept = err
		return
	}
	a := p.asked
	a.At = cmp.Or(r.Started, time.Now())
	// The source that met the host's limit is first next time, unless it is always the one.
	if !errors.Is(err, client.ErrBusy) || a.Failures > 0 {
		a.QueuedAt = a.At
	}
	a.Failures++
	a.Status, a.Error, a.MaxAgeSeconds = r.Status, p.inert(err.Error()), 0
}

// inert returns a text that is safe to show and to store.
func (p *poll) inert(text string) string { return diag.Inert(p.source.Secrets.Redact(text)) }
