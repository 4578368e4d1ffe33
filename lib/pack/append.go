package pack

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/internal/spool"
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
	outgrown, err := p.readBasis(head)
	if err != nil {
		return err
	}
	in := &input{offers: spool.New(inputInMemory), seen: make([]byte, 4<<20), repeated: map[identity.Handle]bool{}}
	defer in.offers.Close()
	if err := in.read(r, head.Signer, p.Log); err != nil {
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
		verdict, err = admit(in, x, outgrown(head, x.Last))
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
	addAccepted := func() error {
		return in.each(func(i int64, o *offer) error {
			if !verdict.accepted[i] {
				return nil
			}
			return u.add(wire.Record{Bytes: bytes.Clone(o.bytes), ObservedAt: wire.Floor(time.Unix(o.Observed, 0))})
		})
	}
	if err := u.write(addAccepted, u.stagePage, u.stageOthers, u.stageHead); err != nil {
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

// readBasis notes the archive that a run's records were minted against, and returns a test of whether a
// later one has other records. Their ids are then in doubt: another run may have given the same item another.
func (p *Publisher) readBasis(head *site.Head) (outgrown func(*site.Head, *site.Page) bool, err error) {
	// Minting sees the pages that an interrupted run left beyond the head.
	n := head.LastPage
	for p.Site.Has(wire.PagePath(n + 1)) {
		n++
	}
	lastPage, _ := site.Read(p.Site, wire.PagePath(n), wire.MaxPageBytes) // the index reports a damaged page
	var stated *site.Head
	if p.MintedAgainst != "" {
		raw, err := os.ReadFile(p.MintedAgainst)
		if err == nil {
			stated, err = site.DecodeHeadUnverified(raw)
		}
		if err != nil {
			return nil, diag.Hint(diag.Usage.Errorf("reading the head in %s: %w", p.MintedAgainst, err),
				"give a copy of %s that was taken before minting", p.Site.Path(wire.HeadPath))
		}
	}
	return func(later *site.Head, last *site.Page) bool {
		return !bytes.Equal(lastPage, last.Raw) || stated != nil && stated.Chain() != later.Chain()
	}, nil
}

// refreshIndex spares the next run the reading of pages that have just frozen.
// It is only a cache, so a failure here is left for that run to find.
func (p *Publisher) refreshIndex() {
	if head, err := site.ReadHeadUnverified(p.Site); err == nil && p.Cache != "" {
		options := index.Options{Site: p.Site, Head: head, Cache: p.Cache, Unverified: true, Log: p.Log}
		_ = index.Use(options, func(*index.Index) error { return nil })
	}
}
