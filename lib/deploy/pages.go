package deploy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// spotChecks is how many old pages are read for their date alone. It is small
// because copying a site, on either side, changes the date of every page.
const spotChecks = 3

// firstUnsettled returns the page from which the site and the host must be
// compared: the last one of the host's head, unless anything older is amiss.
func (r *run) firstUnsettled(ctx context.Context, ours []fs.FileInfo) (int64, error) {
	hasValidHead := r.theirHead != nil && r.headFault == nil
	if r.CheckAll || !hasValidHead {
		return 0, nil
	}
	first := min(r.theirHead.LastPage, r.head.LastPage)
	var resized, touched []int64
	changed := func(n int64) time.Time {
		return slices.MaxFunc([]time.Time{r.listed[n].ModTime, ours[n].ModTime()}, time.Time.Compare)
	}
	for n := range first {
		switch theirs, listed := r.listed[n]; {
		case !listed:
			return 0, nil
		case theirs.Size != ours[n].Size():
			resized = append(resized, n)
		case !changed(n).Before(r.deployed):
			touched = append(touched, n)
		}
	}
	slices.SortStableFunc(touched, func(a, b int64) int { return changed(b).Compare(changed(a)) })
	suspects := slices.Concat(resized, touched[:min(len(touched), spotChecks)])
	if err := r.fetchPages(ctx, suspects); err != nil || slices.ContainsFunc(suspects, r.isAmiss) {
		return 0, err
	}
	r.pagesRead = int64(len(suspects))
	return first, nil
}

// isAmiss is true unless the site and the host hold valid copies of one frozen page.
func (r *run) isAmiss(n int64) bool {
	ours, _, ourFault := site.ReadAs(r.Site, wire.PagePath(n), r.ring, wire.ParsePage)
	theirs, _, theirFault := site.ReadAs(r.fetched, wire.PagePath(n), r.ring, wire.ParsePage)
	return ourFault != nil || theirFault != nil || ours.Number != n || !theirs.Frozen || ours.Chain() != theirs.Chain()
}

// fetchPages downloads pages that the host has listed.
func (r *run) fetchPages(ctx context.Context, numbers []int64) error {
	var paths []string
	for _, n := range numbers {
		paths = append(paths, wire.PagePath(n))
	}
	if err := r.fetch(ctx, paths); err != nil {
		return err
	}
	if i := slices.IndexFunc(paths, r.hostLacks); i >= 0 {
		return r.disagrees(paths[i])
	}
	return nil
}

// planPages verifies the site's pages from first on, and compares the host's.
func (r *run) planPages(ctx context.Context, first int64) error {
	listed := slices.DeleteFunc(slices.Sorted(maps.Keys(r.listed)), func(n int64) bool { return n < first })
	if err := r.fetchPages(ctx, listed); err != nil {
		return err
	}
	extends := r.theirHead == nil
	route := site.Route{
		Store: r.Site, Head: r.head, From: site.Anywhere(first), Last: r.head.LastPage, Ring: r.ring, Audit: true,
	}
	err := site.Walk(route, site.NoWork, func(ours *site.Page, _ struct{}) error {
		r.Log.Progress("checking page", ours.Number, r.head.LastPage)
		r.pagesRead++
		if r.theirHead != nil {
			if !site.Agree(ours.Span, r.theirHead.Span) {
				return r.contradicted()
			}
			_, reached := ours.ChainAt(r.theirHead.Count())
			extends = extends || reached
		}
		return r.planPage(ours)
	})
	if _, ours := errors.AsType[*site.PageError](err); ours {
		return r.Site.Damaged(err)
	} else if err != nil {
		return err
	} else if !extends {
		return r.contradicted()
	}

	// An interrupted deploy leaves pages that no head covers yet.
	for _, n := range listed {
		if n > r.head.LastPage && r.theirPage(n).Page != nil {
			return r.lacks(n)
		}
	}
	// Only the host's last page can show that a head too damaged to parse was the site's.
	unreadable := r.theirHead == nil && r.headFault != nil
	if unreadable && (len(listed) == 0 || r.theirPage(slices.Max(listed)).Page == nil) {
		return r.contradicted()
	}
	return nil
}

// theirPage reads a fetched file, and checks no signature. Its Page is nil unless
// the file holds page n, with records that hash to its chain.
func (r *run) theirPage(n int64) site.Page {
	page, document, err := site.ReadUnverifiedAs(r.fetched, wire.PagePath(n), wire.ParsePage)
	if err != nil || page.Number != n {
		page = nil
	}
	return site.Page{Page: page, Document: document}
}

// planPage decides what becomes of the host's copy of a page.
func (r *run) planPage(ours *site.Page) error {
	path, theirs := wire.PagePath(ours.Number), r.theirPage(ours.Number)
	if !ours.Frozen {
		r.openPage = path
	}
	_, signatureFault := r.ring.Verify(theirs.Object)
	switch {
	case r.hostLacks(path), bytes.Equal(theirs.Raw, ours.Raw):
	// Accidents do not make chains that hold, so this is a history, whoever signed it.
	case theirs.Page != nil && !slices.Contains(ours.Chains, theirs.Chain()):
		return r.lacks(ours.Number)
	case theirs.Page == nil, signatureFault != nil:
		r.damaged[path] = true
	case theirs.Frozen && (!ours.Frozen || theirs.End() != ours.End()):
		return diag.Mark(fmt.Errorf("%s at %s was frozen at another record than in %s", path, r.Host, r.Site),
			ErrOtherHistory)
	case theirs.Frozen: // in another spelling, and a frozen page keeps its bytes
		return r.stage(path, theirs.Raw)
	}
	return r.stage(path, ours.Raw)
}

func (r *run) lacks(page int64) error {
	return diag.Mark(fmt.Errorf("%s has records in %s that %s lacks", r.Host, wire.PagePath(page), r.Site), ErrOtherPage)
}
