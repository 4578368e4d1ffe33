package fetch

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/outbox"
	"github.com/rsas-feed/rsas/lib/wire"
)

// told is what the curator has been told of a source, and is still so.
type told struct {
	Refused  bool `json:"refused,omitzero"`
	Down     bool `json:"down,omitzero"`
	Gone     bool `json:"gone,omitzero"`
	Held     bool `json:"held,omitzero"`
	Moved    bool `json:"moved,omitzero"`
	SetAside bool `json:"set_aside,omitzero"`
}

// tell says what needs the curator.
func (p *poll) tell(format string, args ...any) {
	p.warnings = append(p.warnings, p.source.Secrets.Redact(fmt.Sprintf(format, args...)))
}

// warn says what a quiet run leaves out.
func (p *poll) warn(format string, args ...any) {
	if !p.Quiet {
		p.tell(format, args...)
	}
}

// tellOnce tells of something on the run where it becomes true, and only warns of it after that.
func (p *poll) tellOnce(told *bool, text string) {
	if *told {
		p.warn("%s", text)
	} else {
		p.tell("%s", text)
	}
	*told = true
}

// track is [poll.tellOnce] for as long as there is a text, and forgets it when there is none.
func (p *poll) track(told *bool, text string) {
	if text == "" {
		*told = false
	} else {
		p.tellOnce(told, text)
	}
}

func (p *poll) flagGap(at wire.Time, format string, args ...any) {
	// A clock that is behind would date the gap before one that the site has, and so hide it.
	if lastSuccess := p.publication.lastSuccess(p.source.ID); lastSuccess.Ahead(time.Now()) {
		at = wire.Ceil(lastSuccess.Std().Add(time.Second))
	}
	p.accepted.GapAt = wire.Later(p.accepted.GapAt, at)
	p.tell("possible gap: "+format, args...)
}

// alive reports whether the source shows that polling works. One that is held does, if its polls are kept.
func (p *poll) alive() bool {
	onlyHeld := p.active() && p.asked.Held != "" && p.asked.Failures == 0
	return p.report.Status == wire.OK || onlyHeld && p.box != nil
}

// finish fills in the report, says what there is to say, and saves the state.
func (p *poll) finish() {
	defer close(p.done)
	if p.source.Disabled {
		return
	}
	defer p.save()
	r, told := &p.report, &p.state.Told
	r.Status, r.Held = wire.Failing, p.accepted.Held
	if p.refusal != nil {
		r.Error = p.inert(p.refusal.Error())
		p.tellOnce(&told.Refused, r.Error)
		return
	}
	told.Refused = false

	a, result := p.asked, p.accepted.Outcome
	r.LastSuccessAt, r.LastGapAt, r.MovedTo = a.SuccessAt, p.accepted.GapAt, a.MovedTo
	if !p.accepted.LastItemAt.Ahead(time.Now()) {
		r.LastItemAt = p.accepted.LastItemAt
	}
	r.Items, r.Dropped, r.SetAside = result.Items, result.Dropped, result.SetAside
	p.reportNextPoll()

	fault := a.Error
	if err := cmp.Or(p.unkept, p.skipped); err != nil {
		fault = p.inert(err.Error())
	}
	r.Error = cmp.Or(fault, a.Held)
	if result.OverLimit {
		r.Error = cmp.Or(r.Error, result.Error)
	}
	switch {
	case a.Status == http.StatusGone:
		r.Status = wire.Gone
	case r.Error == "":
		r.Status = wire.OK
	}
	p.sayHealth(fault)
	p.sayHeld()
	p.sayFilters(result)
	moved := ""
	if a.MovedTo != "" {
		moved = "moved permanently to " + a.MovedTo + "; change its url in the registry and keep its id"
	}
	p.track(&told.Moved, moved)
}

func (p *poll) reportNextPoll() {
	if p.source.URL == nil || p.asked.At.IsZero() {
		return
	}
	dueAt, byMaxAge := p.asked.dueAt(p.source)
	p.report.NextPollAt = wire.Ceil(dueAt)
	if !byMaxAge {
		return
	}
	p.report.DelayedBy = "Cache-Control: max-age"
	if !p.report.Polled && time.Since(p.asked.At) >= p.source.Interval {
		p.warn("not asked until %s, because of the host's %s; an interval on this source would win",
			p.report.NextPollAt, p.report.DelayedBy)
	}
}

// sayHealth tells of a source that is gone, has had no success for a day, or is back. The fault is "" if it answers.
func (p *poll) sayHealth(fault string) {
	a, told := p.asked, &p.state.Told
	if fault == "" {
		if told.Down || told.Gone {
			p.tell("is back")
		}
		told.Down, told.Gone = false, false
		return
	}
	a.FailingSince = cmp.Or(a.FailingSince, wire.Floor(time.Now()))
	lastSuccess := cmp.Or(a.SuccessAt, p.publication.lastSuccess(p.source.ID), a.FailingSince)
	if !p.report.Polled && fault == a.Error {
		fault += fmt.Sprintf(" (not asked again until %s)", p.report.NextPollAt)
	}
	switch {
	case a.Status == http.StatusGone:
		p.tellOnce(&told.Gone, fault)
	case time.Since(lastSuccess.Std()) >= day:
		p.tellOnce(&told.Down, fmt.Sprintf("no success since %s: %s", lastSuccess, fault))
	default:
		p.warn("%s", fault)
	}
}

func (p *poll) sayHeld() {
	const advice = "to look, run: %s; to publish, give this source the line: accept = %s"
	told, reason := &p.state.Told.Held, p.asked.Held
	*told = *told && reason != ""
	var held []outbox.Entry
	if p.accepted.Held > 0 {
		held = p.shelf(heldShelf).Polls()
	}
	if len(held) == 0 {
		if reason != "" {
			p.tellOnce(told, fmt.Sprintf("refused, because %s; "+advice, reason, "rsas-fetch URL", p.asked.HeldSince))
		}
		return
	}
	look := fmt.Sprintf("jq -c '{observed_at, title, link}' %s/*.ndjson", diag.ShellWord(string(p.shelf(heldShelf))))
	count, latest := diag.Count(len(held), "poll"), held[len(held)-1].Time
	if reason == "" {
		p.warn("%s still held; "+advice, count, look, latest)
	} else {
		p.tellOnce(told, fmt.Sprintf("%s held, because %s; "+advice, count, reason, look, latest))
	}
}

func (p *poll) sayFilters(result outcome) {
	aside := ""
	if result.SetAside > 0 {
		aside = fmt.Sprintf("set aside %s until the filter is mended: %s", diag.Count(result.SetAside, "item"), result.Error)
	}
	p.track(&p.state.Told.SetAside, aside)
	if result.Items == 0 && result.Dropped > 0 {
		p.warn("its jq dropped every item (%d); check the filter, if that is not meant", result.Dropped)
	}
}
