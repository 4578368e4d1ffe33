package site_test

import (
	"errors"
	"path"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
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

// crowdedStore fails pages 3 and 4 once, and from then on notes if two pages are asked for at once.
type crowdedStore struct {
	site.Store
	asked               [12]atomic.Int64
	opening, overlapped atomic.Int64
}

func (s *crowdedStore) Open(name string, limit int64) (site.File, error) {
	n, _ := wire.PageNumber(path.Base(name))
	if s.asked[n].Add(1) == 1 && (n == 3 || n == 4) && s.asked[3].Load() < 2 {
		return nil, site.ErrCrowded
	}
	if s.asked[3].Load() > 1 {
		s.overlapped.Add(s.opening.Add(1) - 1)
		defer s.opening.Add(-1)
		time.Sleep(time.Millisecond) // which gives another the chance to
	}
	return s.Store.Open(name, limit)
}

func TestWalkGoesOnSinglyWhenCrowded(t *testing.T) {
	s := sitetest.New(t, 1)
	s.Add(12)
	head, err := site.ReadHeadUnverified(s.Site)
	sitetest.Check(t, err)
	store, next := &crowdedStore{Store: s.Site}, int64(0)
	sitetest.Check(t, site.WalkUnverified(site.Route{Store: store, Head: head, Last: head.LastPage},
		func(p *site.Page) (int64, error) { return p.Number, nil },
		func(_ *site.Page, number int64) error {
			if number != next {
				t.Errorf("visited page %d in place of %d", number, next)
			}
			next++
			return nil
		}))
	if next != 12 || store.overlapped.Load() > 0 {
		t.Errorf("visited %d pages, and %d were opened together", next, store.overlapped.Load())
	}
}
