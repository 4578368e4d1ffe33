package pack

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// offer is a verified record from the input. Only what admission needs is kept
// in parsed form, since a run may bring a million.
type offer struct {
	bytes     []byte
	line, rev int64
	handle    identity.Handle
	withdrawn bool
}

// reparse reads a record that has been parsed before.
func reparse(record []byte) wire.Record {
	o, _ := wire.SplitObject(record)
	r, _ := wire.ParseRecord(o)
	return r
}

// Append adds signed records to the site and refreshes its head. If reportPath
// is set, that file is read once the input has ended, and updates the sources.
func (p *Publisher) Append(in io.Reader, reportPath string) error {
	if err := cmp.Or(p.Site.Check(), p.Site.Exclude("cache", p.Cache)); err != nil {
		return err
	}
	head, err := p.readHead(p.Signer.Public())
	if err != nil {
		return err
	}
	offers, err := p.readOffers(in, head.Signer)
	if err != nil {
		return err
	}
	var report *item.Listing
	if reportPath != "" {
		if report, err = item.ReadReport(reportPath); err != nil {
			return err
		}
	}

	unlock, err := sitewrite.Lock(p.Site, p.Log)
	if err != nil {
		return err
	}
	defer unlock()
	u, a, err := p.resume(head.Signer, offers)
	if err != nil {
		return err
	}
	for _, warning := range a.warnings {
		p.Log.Warnf("%s", warning)
	}
	u.extend(a.last, a.accepted)
	if report != nil {
		u.updateSources(report)
	}
	if err := p.write(u); err != nil {
		return err
	}
	if u.head.LastPage > a.last.Number {
		p.refreshIndex()
	}
	p.Log.Notef("appended %s, skipped %d; %s holds %d", diag.Count(len(a.accepted), "record"),
		len(offers)-len(a.accepted), p.Site, u.head.Count())
	return nil
}

func (p *Publisher) readOffers(in io.Reader, key keys.Public) ([]offer, error) {
	ring := wire.NewKeyring(key)
	var offers []offer
	alive := false
	type batch struct {
		offers []offer
		lines  int
	}
	err := ndjson.Process(in, func(lines []ndjson.Line) (batch, error) {
		b := batch{make([]offer, 0, len(lines)), len(lines)}
		objects, faults := ring.VerifyLines(ndjson.Texts(lines))
		now := p.now()
		for i, line := range lines {
			// Another signer, or one behind a filter that added a member, may have signed the heartbeat.
			if wire.IsHeartbeat(objects[i]) || faults[i] == nil && objects[i].Text("type") == "heartbeat" {
				continue
			}
			if faults[i] != nil {
				return batch{}, line.Wrap(explainFault(faults[i], key))
			}
			r, err := wire.ParseRecord(objects[i])
			if err != nil {
				return batch{}, diag.Mark(line.Wrap(err), ErrNotRecord)
			}
			if r.ObservedAt.Ahead(now) {
				return batch{}, diag.Hint(line.Wrap(fmt.Errorf("observed at %s, which is in the future: the clock reads %s", r.ObservedAt, wire.Floor(now))),
					"set the clock of this machine, or of the one that fetched; nothing was written")
			}
			b.offers = append(b.offers, offer{r.Bytes, line.Number, r.Rev, identity.HandleOf(r.ID), r.Withdrawn})
		}
		return b, nil
	}, func(b batch) error {
		offers, alive = append(offers, b.offers...), alive || b.lines > 0
		p.Log.Progress("checking record", int64(len(offers)), 0)
		return nil
	})
	if err == nil && !alive {
		err = errNoInput
	}
	return offers, err
}

func explainFault(err error, key keys.Public) error {
	if unknown, ok := errors.AsType[wire.UnknownKidError](err); ok {
		return diag.Mark(fmt.Errorf("signed by key %q, but the site's key is %q", unknown.Kid, key.Kid), ErrOtherSigner)
	}
	switch {
	case errors.Is(err, wire.ErrUnsigned):
		return diag.Mark(err, ErrUnsigned)
	case errors.Is(err, wire.ErrBadSignature):
		return diag.Mark(err, ErrOtherSigner)
	}
	return diag.Hint(err, "give one signed JSON object a line; nothing was written")
}

// admission is which offers the archive can take, and where it now ends.
type admission struct {
	accepted [][]byte
	warnings []string
	last     *site.Page
	recent   wire.Span
}

// resume makes the checks that need the lock, and returns the site as it
// stands, with any pages that an interrupted run left beyond the head.
func (p *Publisher) resume(key keys.Public, offers []offer) (*update, admission, error) {
	head, err := p.readHead(key)
	if err == nil {
		err = p.checkClock(head)
	}
	if err != nil {
		return nil, admission{}, err
	}
	ring := head.Ring(wire.NewKeyring(head.Signer))
	a, err := index.Use(index.Options{Site: p.Site, Head: head, Cache: p.Cache, Ring: ring, Log: p.Log},
		func(x *index.Index) (admission, error) { return admit(x, offers) })
	if err != nil {
		return nil, a, err
	}
	if n := a.recent.End() - head.Count(); n > 0 {
		p.Log.Notef("publishing %s that an interrupted run had written", diag.Count(n, "record"))
	}
	u := p.newUpdate(&wire.Head{Span: a.recent, Cadence: head.Cadence, LastPage: a.last.Number, FormerKeys: head.FormerKeys}, head.Signer)
	return u, a, cmp.Or(p.checkWritten(u), p.loadNotices(u, ring, a.last))
}

func admit(x *index.Index, offers []offer) (admission, error) {
	a := admission{last: x.Last, recent: x.Recent, accepted: make([][]byte, 0, len(offers))}
	taken := make(map[identity.Handle]*offer, len(offers))
	for i := range offers {
		o := &offers[i]
		var latest wire.Record
		if before := taken[o.handle]; before != nil {
			latest = reparse(before.bytes)
		} else if known := x.Item(o.handle); known != nil {
			latest = *known.Latest()
		}
		if o.rev == latest.Rev+1 && !latest.Withdrawn && (latest.Rev == 0 && !o.withdrawn || latest.Source == reparse(o.bytes).Source) {
			a.accepted, taken[o.handle] = append(a.accepted, o.bytes), o
			continue
		}
		r := reparse(o.bytes)
		switch {
		case o.withdrawn && !latest.Withdrawn:
			return a, diag.Mark(fmt.Errorf("line %d: the withdrawal of %s is revision %d, but the archive is at revision %d",
				o.line, r.ID, r.Rev, latest.Rev), ErrLateWithdrawal)
		case o.rev < latest.Rev, o.rev == latest.Rev && r.SameContent(&latest):
		case latest.Withdrawn:
			a.warnings = append(a.warnings, fmt.Sprintf("line %d: skipped revision %d of %s, which is withdrawn", o.line, r.Rev, r.ID))
		case o.rev == latest.Rev+1:
			a.warnings = append(a.warnings, fmt.Sprintf("line %d: skipped %s, whose id belongs to source %q", o.line, r.ID, latest.Source))
		default:
			a.warnings = append(a.warnings, fmt.Sprintf("line %d: skipped revision %d of %s, as the next is %d; mint it again", o.line, r.Rev, r.ID, latest.Rev+1))
		}
	}
	return a, nil
}

// extend lays records out in pages after the last one.
func (u *update) extend(last *site.Page, records [][]byte) {
	page := &wire.Page{Span: last.Cut(0, last.End()), Number: last.Number, Frozen: last.Frozen}
	for len(records) > 0 {
		if page.Frozen {
			page = &wire.Page{Span: wire.NewSpan(page.End(), page.Chain()), Number: page.Number + 1}
		}
		n := min(len(records), max(u.discovery.PageSize-len(page.Records), 0))
		page.Records = slices.Grow(page.Records, n)
		for _, r := range records[:n] {
			page.Append(wire.Record{Bytes: r})
		}
		page.Frozen, records = len(page.Records) >= u.discovery.PageSize, records[n:]
		u.pages, u.head.Span, u.head.LastPage = append(u.pages, page), u.head.Slide(page.Span), page.Number
	}
	for i, r := range u.head.Records { // the landing page shows these
		if r.ID == "" {
			u.head.Records[i] = reparse(r.Bytes)
		}
	}
}

// refreshIndex spares the next run the reading of pages that have just frozen.
// It is only a cache, so a failure here is left for that run to find.
func (p *Publisher) refreshIndex() {
	if head, err := site.ReadHeadUnverified(p.Site); err == nil && p.Cache != "" {
		_, _ = index.UseUnverified(index.Options{Site: p.Site, Head: head, Cache: p.Cache, Log: p.Log},
			func(*index.Index) (bool, error) { return true, nil })
	}
}
