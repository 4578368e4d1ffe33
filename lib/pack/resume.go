package pack

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// resume makes the checks that need the lock, and returns the site as it stands,
// with any pages that an interrupted run left beyond the head. If consult is set it
// sees the index, a second time if the cache had to be rebuilt.
func (p *Publisher) resume(head *site.Head, consult func(*index.Index) error) (*update, error) {
	ring := head.Ring(wire.NewKeyring(head.Signer))
	u := &update{Publisher: p, key: head.Signer, head: *head.Head}
	u.head.GeneratedAt, u.head.Cadence = wire.Ceil(time.Now()), cmp.Or(p.Cadence, head.Cadence)
	sourcesLoaded := make(chan error) // a long list takes as long as the index does
	go func() { sourcesLoaded <- u.loadSources(ring) }()
	options := index.Options{Site: p.Site, Head: head, Cache: p.Cache, Ring: ring, Log: p.Log}
	err := index.Use(options, func(x *index.Index) (err error) {
		u.head.Span, u.head.LastPage, u.page = x.Recent, x.Last.Number, x.Last.Page
		if consult != nil {
			err = consult(x)
		}
		return err
	})
	if err := cmp.Or(err, <-sourcesLoaded); err != nil {
		return nil, err
	}
	if err := u.loadDiscovery(ring); err != nil {
		return nil, err
	}
	// A restored site is reported first, since forcing the clock would force that too.
	if err := u.checkMemory(); err != nil {
		return nil, err
	}
	if now := time.Now(); head.GeneratedAt.Ahead(now) && !p.Force {
		err := fmt.Errorf("the clock reads %s, but the site's head is dated %s", wire.Floor(now), head.GeneratedAt)
		return nil, diag.Mark(err, ErrClock)
	}
	if err := u.findWatermarks(head, ring); err != nil {
		return nil, p.Site.Damaged(err)
	}
	if u.page.Frozen {
		u.turnPage()
	}
	if n := u.head.Count() - head.Count(); n > 0 {
		p.Log.Notef("publishing %s that an interrupted run had written", diag.Count(n, "record"))
	}
	return u, nil
}

// findWatermarks reads the whole archive if its head or open page does not state
// "prev_observed_at". Both are then written with it, so that no later run has to.
func (u *update) findWatermarks(head *site.Head, ring *wire.Keyring) error {
	if u.head.Watermark.Known() && (u.page.Frozen || u.page.Watermark.Known()) {
		return nil
	}
	u.head.Span = wire.NewSpan(0, wire.Chain{})
	u.pageChanged = !u.page.Frozen
	route := site.Route{Store: u.Site, Head: head, Last: u.head.LastPage, Ring: ring}
	return site.Walk(route, site.NoWork, func(page *site.Page, _ struct{}) error {
		u.Log.Progress("reading record", page.End(), head.Count())
		u.head.Span, u.page = u.head.Slide(page.Span), page.Page
		return nil
	})
}
