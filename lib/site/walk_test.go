package site_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// countingStore counts the files that are open.
type countingStore struct {
	site.Store
	open atomic.Int64
}

type countedFile struct {
	site.File
	store *countingStore
}

func (s *countingStore) Open(path string, limit int64) (site.File, error) {
	f, err := s.Store.Open(path, limit)
	if err != nil {
		return nil, err
	}
	s.open.Add(1)
	return countedFile{f, s}, nil
}

func (f countedFile) Close() error {
	f.store.open.Add(-1)
	return f.File.Close()
}

func TestWalkLeavesNoFileOpen(t *testing.T) {
	s := sitetest.New(t, 1)
	s.Add(40)
	head, err := site.ReadHeadUnverified(s.Site)
	sitetest.Check(t, err)
	errStop := errors.New("stop")
	for stopAt := range head.LastPage + 1 {
		store := &countingStore{Store: s.Site}
		err := site.WalkUnverified(site.Route{Store: store, Head: head, Last: head.LastPage},
			func(p *site.Page) (bool, error) { return p.Number == stopAt, nil },
			func(_ *site.Page, stop bool) error {
				if stop {
					return errStop
				}
				return nil
			})
		if open := store.open.Load(); !errors.Is(err, errStop) || open != 0 {
			t.Errorf("stopped at page %d with %d files open: %v", stopAt, open, err)
		}
	}
}
