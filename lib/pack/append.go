package pack

import (
	"bytes"
	"cmp"
	"io"
	"os"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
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
	defer in.offers.Close()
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
	if now, _ := os.ReadFile(p.Site.Path(wire.HeadPath)); !bytes.Equal(now, head.Raw) { // another run came first
		head, err = p.readHead(head.Signer)
		if err != nil {
			return err
		}
	}
	var verdict *admission
	u, err := p.resume(head, func(x *index.Index) (err error) {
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
	before := u.head.Count()
	u.records = verdict.records(in)
	if err := p.write(u); err != nil {
		return err
	}
	if u.head.LastPage > head.LastPage {
		p.refreshIndex()
	}
	appended := u.head.Count() - before
	p.Log.Notef("appended %s, skipped %d; %s holds %d",
		diag.Count(appended, "record"), in.count-appended, p.Site, u.head.Count())
	return nil
}

// refreshIndex spares the next run the reading of pages that have just frozen.
// It is only a cache, so a failure here is left for that run to find.
func (p *Publisher) refreshIndex() {
	if head, err := site.ReadHeadUnverified(p.Site); err == nil && p.Cache != "" {
		_, _ = index.UseUnverified(index.Options{Site: p.Site, Head: head, Cache: p.Cache, Log: p.Log},
			func(*index.Index) (bool, error) { return true, nil })
	}
}
