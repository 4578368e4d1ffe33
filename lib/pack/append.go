package pack

import (
	"cmp"
	"io"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Append adds signed records to the site and refreshes its head. If reportPath
// is set, that file is read once the input has ended, and updates the sources.
func (p *Publisher) Append(r io.Reader, reportPath string) error {
	if err := cmp.Or(p.Site.Check(), p.checkSettings()); err != nil {
		return err
	}
	head, err := p.readHead(p.Signer.Public())
	if err != nil {
		return err
	}
	basis, err := p.readBasis(head)
	if err != nil {
		return err
	}
	in := newInput()
	defer in.close()
	if err := p.readInput(in, r, head.Signer); err != nil {
		return err
	}
	var report *item.Listing
	if reportPath != "" {
		report, err = item.ReadReport(reportPath)
		if err != nil {
			return err
		}
	}

	unlock, err := sitewrite.Lock(p.Site, p.Log)
	if err != nil {
		return err
	}
	defer unlock()
	var verdict *admission
	u, err := p.resume(head.Signer, func(x *index.Index, head *site.Head) (err error) {
		verdict, err = admit(in, x, basis.outgrown(head, x.Last))
		return err
	})
	if err != nil {
		return err
	}
	verdict.warn(p.Log)
	if report != nil {
		u.mergeReport(report)
	}
	before := *u.head
	u.pages = u.extend(verdict.records(in))
	if err := p.write(u); err != nil {
		return err
	}
	if u.head.LastPage > before.LastPage {
		p.refreshIndex()
	}
	appended := u.head.Count() - before.Count()
	p.Log.Notef("appended %s, skipped %d; %s holds %d",
		diag.Count(appended, "record"), in.count-appended, p.Site, u.head.Count())
	return nil
}

// resume makes the checks that need the lock, and returns the site as it
// stands, with any pages that an interrupted run left beyond the head. It lets
// consult see the index, a second time if the cache had to be rebuilt.
func (p *Publisher) resume(key keys.Public, consult func(*index.Index, *site.Head) error) (*update, error) {
	head, err := p.readHead(key)
	if err != nil {
		return nil, err
	}
	ring := head.Ring(wire.NewKeyring(head.Signer))
	options := index.Options{Site: p.Site, Head: head, Cache: p.Cache, Ring: ring, Log: p.Log}
	u, err := index.Use(options, func(x *index.Index) (*update, error) {
		next := &wire.Head{Span: x.Recent, Cadence: head.Cadence, LastPage: x.Last.Number, FormerKeys: head.FormerKeys}
		return p.newUpdate(next, head.Signer, x.Last.Page), consult(x, head)
	})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(p.loadDiscovery(u, ring), p.loadSources(u, ring)); err != nil {
		return nil, err
	}
	// A restored site is reported first, since forcing the clock would force that too.
	if err := p.checkWritten(u); err != nil {
		return nil, err
	}
	if err := p.checkClock(u, head.Head); err != nil {
		return nil, err
	}
	if n := u.head.Count() - head.Count(); n > 0 {
		p.Log.Notef("publishing %s that an interrupted run had written", diag.Count(n, "record"))
	}
	return u, nil
}

// refreshIndex spares the next run the reading of pages that have just frozen.
// It is only a cache, so a failure here is left for that run to find.
func (p *Publisher) refreshIndex() {
	if head, err := site.ReadHeadUnverified(p.Site); err == nil && p.Cache != "" {
		_, _ = index.UseUnverified(index.Options{Site: p.Site, Head: head, Cache: p.Cache, Log: p.Log},
			func(*index.Index) (bool, error) { return true, nil })
	}
}
