package pack

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// loadSources reads the site's sources document into u, if it has one.
func (p *Publisher) loadSources(u *update, ring *wire.Keyring) (err error) {
	u.sources, _, err = site.ReadAs(p.Site, wire.SourcesPath, ring, wire.ParseSources)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return diag.Mark(diag.Failed.Errorf("the site %s is damaged: %w", p.Site, err), ErrSources)
	}
	return nil
}

// mergeReport brings the list up to date. What only the site remembers, after
// a cache was deleted, is kept.
func (u *update) mergeReport(report *item.Listing) {
	now := u.head.GeneratedAt
	all := map[string]wire.Source{}
	for _, s := range cmp.Or(u.sources, new(wire.Sources)).Sources {
		if report.Complete {
			s.Status = wire.Removed
		}
		all[s.ID] = s
	}
	for _, s := range report.Sources {
		was := all[s.ID]
		if was.LastGapAt.Ahead(now.Std()) { // the report may know when it really was
			was.LastGapAt = cmp.Or(s.LastGapAt, was.LastGapAt)
		}
		s, was = withoutFuture(s, now), withoutFuture(was, now)
		s.LastSuccessAt = wire.Later(s.LastSuccessAt, was.LastSuccessAt)
		s.LastGapAt = wire.Later(s.LastGapAt, was.LastGapAt)
		s.LastItemAt = cmp.Or(s.LastItemAt, was.LastItemAt)
		all[s.ID] = s
	}
	byID := func(a, b wire.Source) int { return cmp.Compare(a.ID, b.ID) }
	u.sources = &wire.Sources{GeneratedAt: now, Sources: slices.SortedFunc(maps.Values(all), byID)}
}

// healSources mends the times that a clock wrote while it was ahead.
func (u *update) healSources() {
	now := u.head.GeneratedAt
	if u.sources.GeneratedAt.Ahead(now.Std()) {
		u.sources.GeneratedAt = now
	}
	for i, s := range u.sources.Sources {
		u.sources.Sources[i] = withoutFuture(s, now)
	}
}

// withoutFuture forgets a success or an item that is dated ahead. A gap must
// not be forgotten, and cannot have been later than now.
func withoutFuture(s wire.Source, now wire.Time) wire.Source {
	if s.LastSuccessAt.Ahead(now.Std()) {
		s.LastSuccessAt = wire.Time{}
	}
	if s.LastItemAt.Ahead(now.Std()) {
		s.LastItemAt = wire.Time{}
	}
	if s.LastGapAt.Ahead(now.Std()) {
		s.LastGapAt = now
	}
	return s
}
