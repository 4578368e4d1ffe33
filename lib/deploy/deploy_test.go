package deploy_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/deploy"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

var page = wire.PagePath

// newSite has n records, in pages of two.
func newSite(t *testing.T, n int) *sitetest.Site {
	s := sitetest.New(t, 2)
	s.Add(n)
	return s
}

// with returns a copy of s with n more records.
func with(s *sitetest.Site, n int, title string) *sitetest.Site {
	c := s.Clone()
	c.Publish(c.Items(n, title))
	return c
}

// signedIn returns a copy of s whose head was signed a while from now.
func signedIn(t *testing.T, s *sitetest.Site, d time.Duration) *sitetest.Site {
	c, then := s.Clone(), time.Now().Add(d)
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(then))
		c.Add(0)
	})
	return c
}

func rotated(t *testing.T, s *sitetest.Site) *sitetest.Site {
	c := s.Clone()
	c.UseKey("k2")
	sitetest.Check(t, c.Rotate(s.Key.Public, io.Discard))
	return c
}

func fileOf(t *testing.T, s *sitetest.Site, path string) string {
	return sitetest.Files(t, s.Site)[path]
}

func TestDamageAtTheHostIsRepaired(t *testing.T) {
	early := newSite(t, 1)
	s := with(early, 12, "Item")
	clean := hostOf(t, s)
	for name, damage := range map[string]func(h *host){
		"an old page of the same size": func(h *host) { h.edit(page(1), "Item", "Itex") },
		"every page": func(h *host) {
			for n := range int64(7) {
				h.edit(page(n), "Item", "Itex")
			}
		},
		"a page's kid":         func(h *host) { h.edit(page(1), `"kid":"k1"`, `"kid":"kx"`) },
		"a page cut short":     func(h *host) { h.files[page(0)] = h.files[page(0)][:99] },
		"an empty page":        func(h *host) { h.files[page(5)] = "" },
		"a missing page":       func(h *host) { delete(h.files, page(2)) },
		"a misplaced page":     func(h *host) { h.put(page(1), h.files[page(2)]) },
		"an open old page":     func(h *host) { h.put(page(0), fileOf(t, early, page(0))) },
		"the open page":        func(h *host) { h.edit(page(6), "Item", "Itex") },
		"a missing head":       func(h *host) { delete(h.files, wire.HeadPath) },
		"a head cut short":     func(h *host) { h.put(wire.HeadPath, h.files[wire.HeadPath][:99]) },
		"a head's date":        func(h *host) { h.edit(wire.HeadPath, `"generated_at":"2`, `"generated_at":"1`) },
		"a same-sized landing": func(h *host) { h.edit(wire.LandingPath, "Item", "Itex") },
	} {
		h := clean.clone()
		damage(h)
		var want []string
		for path, text := range clean.files {
			if h.files[path] != text {
				want = append(want, path)
			}
		}
		err := h.deploy(s)
		if err != nil || !h.has(s) || len(h.sent) != len(want) {
			t.Errorf("%s: %v, sent %v, want %v", name, err, h.sent, want)
		}
	}
}

func TestCheckAllFindsDamageThatLeftNoTrace(t *testing.T) {
	s := newSite(t, 7)
	h := hostOf(t, s)
	h.files[page(1)] = strings.Replace(h.files[page(1)], "Item", "Itex", 1)
	sitetest.Check(t, h.deploy(s))
	if got := h.log.String(); !strings.Contains(got, "checked only the size of 3 older pages") {
		t.Error(got)
	}
	sitetest.Check(t, h.run(deploy.Options{Site: s.Site, CheckAll: true}))
	if got := h.log.String(); !h.has(s) || !strings.Contains(got, "replaced "+page(1)) || strings.Contains(got, "only") {
		t.Error(got)
	}
}

func TestAnotherHistoryIsLeftAlone(t *testing.T) {
	start := newSite(t, 3)
	ours, fork, longFork := with(start, 4, "Ours"), with(start, 4, "Fork"), with(start, 120, "Fork")
	stranger := sitetest.Unmade(t)
	stranger.UseKey("other")
	stranger.Key.Public.Kid = "k1"
	sitetest.Check(t, stranger.Init(2))
	without := func(h *host, path string) *host { delete(h.files, path); return h }
	holding := func(h *host, path, text string) *host { h.put(path, text); return h }

	for name, c := range map[string]struct {
		host *host
		site *sitetest.Site
		want error
	}{
		"more records":         {hostOf(t, ours), start, deploy.ErrAhead},
		"a later head":         {hostOf(t, signedIn(t, ours, time.Minute)), ours, deploy.ErrAhead},
		"a later key":          {hostOf(t, rotated(t, ours)), ours, deploy.ErrOtherHistory},
		"a fork":               {hostOf(t, fork), ours, deploy.ErrOtherHistory},
		"a fork long ago":      {hostOf(t, ours), longFork, deploy.ErrOtherHistory},
		"an empty publication": {hostOf(t, stranger), ours, deploy.ErrOtherHistory},
		"someone's feed.json":  {holding(newHost(t), wire.HeadPath, "{}"), ours, deploy.ErrOtherHistory},
		"a fork with no head":  {without(hostOf(t, fork), wire.HeadPath), ours, deploy.ErrOtherPage},
		"more, with no head":   {without(hostOf(t, with(ours, 1, "More")), wire.HeadPath), ours, deploy.ErrOtherPage},
		"a fork's old page":    {holding(hostOf(t, ours), page(1), fileOf(t, fork, page(1))), ours, deploy.ErrOtherPage},
		"a page past the head": {holding(hostOf(t, start), page(9), fileOf(t, longFork, page(9))), ours, deploy.ErrOtherPage},
	} {
		if err := c.host.deploy(c.site); !errors.Is(err, c.want) || len(c.host.sent) > 0 {
			t.Errorf("%s: %v, and sent %v", name, err, c.host.sent)
		}
	}
}

func TestHeadsThatADateDoesNotOrder(t *testing.T) {
	s := newSite(t, 3)
	future := signedIn(t, s, 365*24*time.Hour)
	if err := newHost(t).deploy(future); err == nil || !strings.Contains(err.Error(), "the clock reads") {
		t.Errorf("a head from next year: %v", err)
	}
	h := hostOf(t, s)
	h.put(wire.HeadPath, fileOf(t, future, wire.HeadPath))
	if err := h.deploy(s); err != nil || !h.has(s) {
		t.Errorf("over a head from next year: %v", err)
	}
	h, next := hostOf(t, signedIn(t, s, time.Minute)), rotated(t, s)
	if err := h.deploy(next); err != nil || !h.has(next) {
		t.Errorf("a new key over a later head: %v", err)
	}
}

func TestDamageInTheSiteIsNeverSent(t *testing.T) {
	clean := newSite(t, 7)
	for _, path := range []string{page(0), page(3), wire.HeadPath, wire.DiscoveryPath} {
		s, h := clean.Clone(), hostOf(t, clean)
		delete(h.files, page(0))
		damaged := strings.Replace(fileOf(t, s, path), `"title":"`, `"title":"x`, 1)
		sitetest.WriteFiles(t, s.Site, map[string]string{path: damaged})
		if err := h.deploy(s); err == nil || !strings.Contains(err.Error(), "damaged: "+path) || len(h.sent) > 0 {
			t.Errorf("%s: %v, and sent %v", path, err, h.sent)
		}
	}
}

func TestRespelledAndLinkedFiles(t *testing.T) {
	s := newSite(t, 5)
	canonical := hostOf(t, s)
	frozen := canonical.files[page(0)]
	s.Add(2)
	elsewhere := t.TempDir()
	for path, text := range sitetest.Files(t, s.Site) {
		if strings.HasSuffix(path, ".json") {
			respelled := bytes.NewBufferString("\ufeff")
			sitetest.Check(t, json.Indent(respelled, []byte(strings.ReplaceAll(text, "archive/", `archive\/`)), "", "\t"))
			sitetest.WriteFiles(t, elsewhere, map[string]string{path: respelled.String()})
			sitetest.Check(t, errors.Join(os.Remove(s.Site.Path(path)), os.Symlink(elsewhere+"/"+path, s.Site.Path(path))))
		}
	}
	if !hostOf(t, s).has(s) {
		t.Error("an empty host did not get the site")
	}
	sitetest.Check(t, canonical.run(deploy.Options{Site: s.Site, CheckAll: true}))
	if got, err := canonical.records(); got != s.Records() || canonical.files[page(0)] != frozen {
		t.Errorf("over the canonical spelling: %v, and sent %v", err, canonical.sent)
	}
}

func TestWorkDoesNotGrowWithTheArchive(t *testing.T) {
	var work [][2]int
	for _, pages := range []int{5, 50} {
		s := newSite(t, 2*pages+1)
		h := hostOf(t, s)
		s.Add(1)
		// A run that read an old page of the site would fail.
		for n := range int64(pages) {
			sitetest.WriteFiles(t, s.Site, map[string]string{page(n): strings.Repeat("x", len(h.files[page(n)]))})
		}
		sitetest.Check(t, h.deploy(s))
		work = append(work, [2]int{len(h.fetched), len(h.sent)})
	}
	if work[0] != work[1] {
		t.Errorf("files fetched and sent: %v", work)
	}
}

func TestHostFailsAtEveryRequest(t *testing.T) {
	old := newSite(t, 3)
	start, s := hostOf(t, old), with(old, 4, "New")
	for at := 0; ; at++ {
		h, requests := start.clone(), 0
		h.before = func() error {
			requests++
			if requests > at {
				return errors.New("down")
			}
			return nil
		}
		failure := h.deploy(s)
		if got, err := h.records(); got != old.Records() && got != s.Records() {
			t.Fatalf("after %d requests: %v", at, err)
		}
		if failure == nil {
			if requests > at {
				t.Error("a run succeeded without reading back")
			}
			return
		}
		h.before = func() error { return nil }
		if err := h.deploy(s); err != nil || !h.has(s) {
			t.Fatalf("resuming after %d requests: %v", at, err)
		}
	}
}

// TestTwoMachines runs the whole of one deploy before each request of another.
func TestTwoMachines(t *testing.T) {
	old := newSite(t, 3)
	start, slow, fast := hostOf(t, old), with(old, 4, "Slow"), with(old, 2, "Fast")
	for _, conditions := range []bool{true, false} {
		fastWins := 0
		for at := 1; ; at++ {
			h, requests := start.clone(), 0
			h.conditions = conditions
			var fastErr error
			h.before = func() error {
				requests++
				if requests == at {
					other := h.clone()
					fastErr = other.deploy(fast)
					maps.Copy(h.files, other.files)
				}
				return nil
			}
			slowErr := h.deploy(slow)
			if at > requests {
				break
			}
			winner := slow
			if fastErr == nil {
				winner = fast
				fastWins++
			}
			if (slowErr == nil) == (fastErr == nil) || h.files[wire.HeadPath] != fileOf(t, winner, wire.HeadPath) {
				t.Errorf("request %d: the slow one got %v, and the fast one %v", at, slowErr, fastErr)
			}
			if conditions && !h.has(winner) {
				t.Errorf("request %d: the host has a mixture: %v", at, slices.Sorted(maps.Keys(h.files)))
			}
		}
		if fastWins < 4 {
			t.Errorf("the fast machine won %d times", fastWins)
		}
	}
}
