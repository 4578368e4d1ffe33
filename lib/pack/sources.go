package pack

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// loadSources reads the site's sources document into u, if it has one, and mends
// the times that a clock wrote while it was ahead.
func (u *update) loadSources(ring *wire.Keyring) (err error) {
	u.sources, _, err = site.ReadAs(u.Site, wire.SourcesPath, ring, wire.ParseSources)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return diag.Mark(diag.Failed.Errorf("the site %s is damaged: %w", u.Site, err), ErrSources)
	}
	now := u.head.GeneratedAt
	if u.sources.GeneratedAt.Ahead(now.Std()) {
		u.sources.GeneratedAt = now
	}
	forgetFuture(u.sources.Sources, now)
	return nil
}

// mergeReport brings the list up to date. What only the site remembers, after
// a cache was deleted, is kept.
func (u *update) mergeReport(report *item.Listing) {
	now, all := u.head.GeneratedAt, report.Sources
	forgetFuture(all, now)
	reported := make(map[string]int, len(all))
	for i := range all {
		reported[all[i].ID] = i
	}
	for _, was := range cmp.Or(u.sources, new(wire.Sources)).Sources {
		if i, ok := reported[was.ID]; ok {
			s := &all[i]
			s.LastSuccessAt = wire.Later(s.LastSuccessAt, was.LastSuccessAt)
			s.LastGapAt = wire.Later(s.LastGapAt, was.LastGapAt)
			s.LastItemAt = cmp.Or(s.LastItemAt, was.LastItemAt)
			continue
		}
		if report.Complete {
			was.Status, was.Held = wire.Removed, 0
		}
		all = append(all, was)
	}
	slices.SortFunc(all, func(a, b wire.Source) int { return cmp.Compare(a.ID, b.ID) })
	u.sources = &wire.Sources{GeneratedAt: now, Sources: all}
}

// forgetFuture forgets a success or an item that is dated ahead. A gap must
// not be forgotten, and cannot have been later than now.
func forgetFuture(sources []wire.Source, now wire.Time) {
	for i := range sources {
		s := &sources[i]
		if s.LastSuccessAt.Ahead(now.Std()) {
			s.LastSuccessAt = wire.Time{}
		}
		if s.LastItemAt.Ahead(now.Std()) {
			s.LastItemAt = wire.Time{}
		}
		if s.LastGapAt.Ahead(now.Std()) {
			s.LastGapAt = now
		}
	}
}
