package deploy

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// spotChecks is how many old pages are read for their date alone. It is small
// because copying a site, on either side, changes the date of every page.
const spotChecks = 3

// survey is what the host holds.
type survey struct {
	pages map[int64]Entry
	// listedHead is the zero value if the host has no head.
	listedHead Entry
	// head is nil if it is missing or does not parse. headFault says why the one
	// that the host has is not a valid head of this publication.
	head      *site.Head
	headFault error
	// dir holds the head, and the other files that are not pages.
	dir site.Dir
}

func (r *run) survey(ctx context.Context) (*survey, error) {
	entries, err := r.Host.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list %s: %w", r.Host, err)
	}
	s := &survey{pages: make(map[int64]Entry, len(entries))}
	for _, e := range entries {
		if n, ok := wire.PageNumber(path.Base(e.Path)); ok && e.Path == wire.PagePath(n) {
			s.pages[n] = e
		} else if e.Path == wire.HeadPath {
			s.listedHead = e
		}
	}
	s.dir, err = r.fetch(ctx, append([]string{wire.HeadPath}, otherPaths...))
	if err != nil {
		return nil, err
	}
	if listed := s.listedHead.Path != ""; listed != s.dir.Has(wire.HeadPath) {
		return nil, r.disagrees(wire.HeadPath)
	} else if !listed {
		return s, nil
	}
	s.head, s.headFault = site.ReadHeadUnverified(s.dir)
	if s.headFault == nil {
		_, s.headFault = site.DecodeHead(s.head.Raw, r.ring)
	}
	return s, nil
}

// fetchPages downloads pages that the host has listed.
func (r *run) fetchPages(ctx context.Context, numbers []int64) (site.Dir, error) {
	paths := pagePaths(numbers)
	dir, err := r.fetch(ctx, paths)
	if err != nil {
		return "", err
	}
	for _, path := range paths {
		if !dir.Has(path) {
			return "", r.disagrees(path)
		}
	}
	return dir, nil
}

func (r *run) disagrees(path string) error {
	return fmt.Errorf("%s lists one thing for %s and serves another; it is failing, or being written to", r.Host, path)
}

// pagesFrom returns the numbers of the host's pages from first on, in order.
func (s *survey) pagesFrom(first int64) []int64 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.pages)), func(n int64) bool { return n < first })
}

// firstUnsettled returns the page from which the site and the host must be
// compared: the last one of the host's head, unless anything older is amiss.
func (r *run) firstUnsettled(ctx context.Context, s *survey, ours []fs.FileInfo) (int64, error) {
	if r.CheckAll || !s.hasValidHead() {
		return 0, nil
	}
	first := min(s.head.LastPage, r.head.LastPage)
	var resized, touched []int64
	changed := func(n int64) time.Time {
		return slices.MaxFunc([]time.Time{s.pages[n].ModTime, ours[n].ModTime()}, time.Time.Compare)
	}
	for n := range first {
		theirs, listed := s.pages[n]
		switch {
		case !listed:
			return 0, nil
		case theirs.Size != ours[n].Size():
			resized = append(resized, n)
		case !changed(n).Before(s.listedHead.ModTime): // since the last deploy
			touched = append(touched, n)
		}
	}
	slices.SortStableFunc(touched, func(a, b int64) int { return changed(b).Compare(changed(a)) })
	suspects := slices.Concat(resized, touched[:min(len(touched), spotChecks)])

	dir, err := r.fetchPages(ctx, suspects)
	if err != nil {
		return 0, err
	}
	for _, n := range suspects {
		if !r.isSameFrozenPage(dir, n) {
			return 0, nil
		}
	}
	r.pagesRead = int64(len(suspects))
	return first, nil
}

// isSameFrozenPage reports whether the site and dir hold valid copies of one page.
func (r *run) isSameFrozenPage(dir site.Dir, n int64) bool {
	ours, _, ourFault := site.ReadAs(r.Site, wire.PagePath(n), r.ring, wire.ParsePage)
	theirs, _, theirFault := site.ReadAs(dir, wire.PagePath(n), r.ring, wire.ParsePage)
	return ourFault == nil && theirFault == nil && ours.Number == n && theirs.Frozen && ours.Chain() == theirs.Chain()
}

func (s *survey) hasValidHead() bool { return s.head != nil && s.headFault == nil }
