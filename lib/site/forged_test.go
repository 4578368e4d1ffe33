package site_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

type members = map[string]any

// forge changes members of a site's file, or for nil removes them, and signs it again.
func forge(t *testing.T, s *sitetest.Site, path string, changes members) {
	t.Helper()
	var all members
	sitetest.Check(t, json.Unmarshal([]byte(sitetest.Files(t, s.Site)[path]), &all))
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(name string, v any) bool { return v == nil && name != "prev_archive" })
	data, err := json.Marshal(all)
	sitetest.Check(t, err)
	signed, err := wire.Sign(s.Key, data)
	sitetest.Check(t, err)
	sitetest.WriteFiles(t, s.Site, map[string]string{path: string(signed)})
}

// walk visits pages first to last, and returns the head and the last page visited.
func walk(t *testing.T, s *sitetest.Site, first, last int64) (head *site.Head, page *site.Page, err error) {
	t.Helper()
	ring := wire.NewKeyring(s.Key.Public)
	head, err = site.ReadHead(s.Site, ring)
	sitetest.Check(t, err)
	route := site.Route{Store: s.Site, Head: head, From: site.Anywhere(first), Last: last, Ring: ring, Audit: true}
	err = site.Walk(route, site.NoWork, func(p *site.Page, _ struct{}) error { page = p; return nil })
	return head, page, err
}

func TestWalkRefusesAForgedPage(t *testing.T) {
	base := sitetest.New(t, 3)
	base.Add(8)
	for fault, changes := range map[string]members{
		"holds page 1":     {"page": 1, "prev_archive": wire.PageName(0)},
		"does not fit":     {"first": 8},
		"prev_observed_at": {"prev_observed_at": "2020-01-01T00:00:00Z"}, // which only the head can show
	} {
		s := base.Clone()
		forge(t, s, wire.PagePath(2), changes)
		if _, _, err := walk(t, s, 2, 2); !strings.Contains(fmt.Sprint(err), fault) {
			t.Errorf("%v: %v", changes, err)
		}
	}
}

func TestAnOpenPageThatIsNotTheEndIsOld(t *testing.T) {
	s := sitetest.New(t, 3)
	s.Add(2)
	early := sitetest.Files(t, s.Site)
	s.Add(2)
	for _, stale := range [][]string{{wire.PagePath(0)}, {wire.PagePath(0), wire.HeadPath}} {
		for _, path := range stale {
			sitetest.WriteFiles(t, s.Site, map[string]string{path: early[path]})
		}
		// With the old head, the walk goes on to a page that a publisher left beyond it.
		if _, _, err := walk(t, s, 0, int64(len(stale)-1)); !errors.Is(err, diag.Unavailable) {
			t.Errorf("with an old copy of %s: %v", stale, err)
		}
	}
}

func TestARetiredKeyCannotHideEarlierRecords(t *testing.T) {
	s := sitetest.New(t, 3)
	s.Add(4)
	head, page, err := walk(t, s, 1, 1)
	sitetest.Check(t, err)
	observed := page.Records[0].ObservedAt.Std()
	if head.NoneBefore(page, observed) || !head.NoneBefore(page, observed.Add(time.Second)) {
		t.Error("the active key's page is misjudged")
	}
	head.FormerKeys = []keys.Public{page.Signer}
	if head.NoneBefore(page, observed.Add(time.Second)) {
		t.Error("a retired key's page is believed")
	}
}

func TestAWalkFromTheStartGivesOldPagesAWatermark(t *testing.T) {
	s := sitetest.New(t, 60)
	s.Add(165)
	for _, path := range []string{wire.PagePath(1), wire.PagePath(2), wire.HeadPath} {
		forge(t, s, path, members{"prev_observed_at": nil})
	}
	for first, known := range []bool{true, false} {
		if _, page, err := walk(t, s, int64(first), 2); err != nil || page.Watermark.Known() != known {
			t.Errorf("from page %d: %+v, %v", first, page.Watermark, err)
		}
	}
}

func TestReadAs(t *testing.T) {
	s := sitetest.New(t, 3)
	file := sitetest.Files(t, s.Site)[wire.DiscoveryPath]
	for text, want := range map[string]error{
		"\ufeff" + file: nil,
		strings.Replace(file, `"page_size":3`, `"page_size":4`, 1): wire.ErrBadSignature,
		file[:len(file)/2]: diag.Unavailable,
		"\ufeff\n<html>":   diag.Unavailable,
	} {
		sitetest.WriteFiles(t, s.Site, map[string]string{wire.DiscoveryPath: text})
		_, _, err := site.ReadAs(s.Site, wire.DiscoveryPath, wire.NewKeyring(s.Key.Public), wire.ParseDiscovery)
		if !errors.Is(err, want) {
			t.Errorf("%.30q gives %v, want %v", text, err, want)
		}
	}
}
