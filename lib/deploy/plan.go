package deploy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// plan stages what the host should have, or says why it must be left alone.
func (r *run) plan(ctx context.Context) error {
	if err := r.Site.Check(); err != nil {
		return err
	}
	others, err := r.readSite()
	if err != nil {
		return r.Site.Damaged(err)
	}
	ours, err := r.statPages()
	if err != nil {
		return r.Site.Damaged(err)
	}
	if err := r.checkClock(); err != nil {
		return err
	}

	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if err := r.checkHead(s); err != nil {
		return err
	}
	first, err := r.firstUnsettled(ctx, s, ours)
	if err != nil {
		return err
	}
	if err := r.planPages(ctx, s, first); err != nil {
		return err
	}
	for _, path := range otherPaths {
		if data, ok := others[path]; ok {
			if err := r.stage(path, data, cacheBriefly, s.dir); err != nil {
				return err
			}
		}
	}
	if s.headFault != nil {
		r.damaged = append(r.damaged, wire.HeadPath)
	}
	if err := r.stage(wire.HeadPath, r.head.Raw, cacheNever, s.dir); err != nil {
		return err
	}
	r.contested = []*file{r.file(wire.HeadPath), r.file(wire.PagePath(r.head.LastPage))}
	if s.head != nil && s.head.LastPage < r.head.LastPage {
		r.contested = append(r.contested, r.file(wire.PagePath(s.head.LastPage)))
	}
	return nil
}

// checkHead makes the checks of the host's head that need no page.
func (r *run) checkHead(s *survey) error {
	theirs := s.head
	_, unknownKey := errors.AsType[wire.UnknownKidError](s.headFault)
	switch {
	case theirs == nil:
		return nil
	// A bad signature is taken for damage only if the head's records are the site's.
	case unknownKey, s.headFault != nil && (theirs.Count() == 0 || theirs.Count() > r.head.Count()),
		!site.Agree(theirs.Span, r.head.Span):
		return r.contradicted(s)
	case theirs.Count() > r.head.Count():
		return diag.Mark(fmt.Errorf("%s, with %s, does not extend the site at %s, which has %d",
			r.Site, diag.Count(r.head.Count(), "record"), r.Host, theirs.Count()), ErrAhead)
	// As for a consumer, a date in the future orders nothing, and a rotation outranks any date.
	case theirs.Count() == r.head.Count() && theirs.GeneratedAt.Sub(r.head.GeneratedAt) > 0 &&
		s.headFault == nil && !theirs.GeneratedAt.Ahead(time.Now()) && theirs.Signer.Kid == r.head.Signer.Kid:
		return diag.Mark(fmt.Errorf("the head at %s, dated %s, is newer than that of %s, dated %s",
			r.Host, theirs.GeneratedAt, r.Site, r.head.GeneratedAt), ErrAhead)
	}
	return nil
}

// contradicted reports a head at the host that is not from the site's history.
func (r *run) contradicted(s *survey) error {
	if s.headFault != nil {
		return diag.Mark(fmt.Errorf("%s at %s is not a head of this publication: %w", wire.HeadPath, r.Host, s.headFault),
			ErrOtherHistory)
	}
	return diag.Mark(fmt.Errorf("%s does not extend the site at %s, and consumers would find that history was rewritten",
		r.Site, r.Host), ErrOtherHistory)
}

// planPages verifies the site's pages from first on, and compares the host's.
func (r *run) planPages(ctx context.Context, s *survey, first int64) error {
	listed := s.pagesFrom(first)
	theirs, err := r.fetchPages(ctx, listed)
	if err != nil {
		return err
	}
	extends := s.head == nil
	route := site.Route{
		Store: r.Site, Head: r.head, From: site.Anywhere(first), Last: r.head.LastPage, Ring: r.ring, Audit: true,
	}
	err = site.Walk(route, site.NoWork, func(ours *site.Page, _ struct{}) error {
		r.Log.Progress("checking page", ours.Number, r.head.LastPage)
		r.pagesRead++
		if s.head != nil {
			if !site.Agree(ours.Span, s.head.Span) {
				return r.contradicted(s)
			}
			_, reached := ours.ChainAt(s.head.Count())
			extends = extends || reached
		}
		return r.planPage(ours, theirs)
	})
	if _, ours := errors.AsType[*site.PageError](err); ours {
		return r.Site.Damaged(err)
	} else if err != nil {
		return err
	} else if !extends {
		return r.contradicted(s)
	}

	// An interrupted deploy leaves pages that no head covers yet.
	for _, n := range s.pagesFrom(r.head.LastPage + 1) {
		if page, _ := readPage(theirs, n); page != nil {
			return r.lacks(n)
		}
	}
	// Only the host's last page can show that a head too damaged to parse was the site's.
	if s.head == nil && s.headFault != nil {
		if len(listed) == 0 {
			return r.contradicted(s)
		}
		if page, _ := readPage(theirs, slices.Max(listed)); page == nil {
			return r.contradicted(s)
		}
	}
	return nil
}

// readPage returns nil unless the file holds page n, with records that hash to
// its chain. It checks no signature.
func readPage(dir site.Dir, n int64) (*wire.Page, site.Document) {
	page, document, err := site.ReadUnverifiedAs(dir, wire.PagePath(n), wire.ParsePage)
	if err != nil || page.Number != n {
		return nil, document
	}
	return page, document
}

// planPage decides what becomes of the host's copy of a page.
func (r *run) planPage(ours *site.Page, dir site.Dir) error {
	path, data, cacheControl := wire.PagePath(ours.Number), ours.Raw, cacheNever
	if ours.Frozen {
		cacheControl = cacheForever
	}
	theirs, document := readPage(dir, ours.Number)
	_, signatureFault := r.ring.Verify(document.Object)
	switch {
	case !dir.Has(path), bytes.Equal(document.Raw, ours.Raw):
	// Accidents do not make chains that hold, so this is a history, whoever signed it.
	case theirs != nil && !slices.Contains(ours.Chains, theirs.Chain()):
		return r.lacks(ours.Number)
	case theirs == nil, signatureFault != nil:
		r.damaged = append(r.damaged, path)
	case theirs.Frozen && (!ours.Frozen || theirs.End() != ours.End()):
		return diag.Mark(fmt.Errorf("%s at %s was frozen at another record than in %s", path, r.Host, r.Site),
			ErrOtherHistory)
	case theirs.Frozen: // in another spelling, and a frozen page keeps its bytes
		data = document.Raw
	}
	return r.stage(path, data, cacheControl, dir)
}

func (r *run) lacks(page int64) error {
	return diag.Mark(fmt.Errorf("%s has records in %s that %s lacks", r.Host, wire.PagePath(page), r.Site), ErrOtherPage)
}
