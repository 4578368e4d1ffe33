package pack_test

import (
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// atEveryOperation runs a change once for each file operation in it, which
// fails as on a full disk, or is where the process dies. Then it checks the
// site, runs the change again, and compares the result with an undisturbed run's.
func atEveryOperation(t *testing.T, start func() *sitetest.Site, change func(*sitetest.Site) error) {
	pins := sitetest.Key("k1").Public
	clean := start()
	sitetest.Check(t, change(clean))
	wantRecords, wantFiles := clean.Records(), slices.Sorted(maps.Keys(sitetest.Files(t, clean.Site)))

	for _, dies := range []bool{false, true} {
		for at := 0; ; at++ {
			site := start()
			var before map[string]string
			if site.Site.Has(wire.HeadPath) {
				before = sitetest.Files(t, site.Site)
			}
			var mu sync.Mutex
			count, where := 0, ""
			site.Fault = func(op, path string) error {
				mu.Lock()
				defer mu.Unlock()
				count++
				if count == at+1 {
					where = op + " " + path
				} else if count <= at || !dies {
					return nil
				}
				return syscall.ENOSPC
			}
			err := change(site)
			if where == "" {
				if at < 15 {
					t.Errorf("only %d operations", at)
				}
				break
			}
			if err == nil {
				t.Fatalf("%s failed unnoticed", where)
			}

			crashed := sitetest.Files(t, site.Site)
			_, err = sitetest.Audit(site.Site, pins, sitetest.Key("k2").Public)
			if err != nil && (before != nil || site.Site.Has(wire.HeadPath)) {
				t.Fatalf("after %s: %v", where, err)
			}
			site.Fault = nil
			// An init that fails after its last rename has made the site.
			if err := change(site); err != nil && (before != nil || crashed[wire.HeadPath] == "") {
				t.Fatalf("running again after %s: %v", where, err)
			}
			after := sitetest.Files(t, site.Site)
			got := slices.Sorted(maps.Keys(after))
			if !slices.Equal(got, wantFiles) || site.Records() != wantRecords {
				t.Fatalf("after %s the site has %v and\n%s", where, got, site.Records())
			}
			for _, earlier := range []map[string]string{before, crashed} {
				for name, text := range earlier {
					if wire.LooksFrozen([]byte(text)) && strings.HasSuffix(name, ".json") && after[name] != text {
						t.Fatalf("after %s the frozen page %s changed", where, name)
					}
				}
			}
		}
	}
}

func withRecords(t *testing.T, n int) *sitetest.Site {
	site := sitetest.New(t, 3)
	site.Add(n)
	return site
}

func TestCrashInAppend(t *testing.T) {
	t.Parallel()
	base := withRecords(t, 4)
	items := base.Items(7, "New")
	atEveryOperation(t, base.Clone, func(s *sitetest.Site) error { return s.Pack(s.Mint(items, false)) })
}

func TestCrashInInit(t *testing.T) {
	t.Parallel()
	unmade := func() *sitetest.Site { return sitetest.Unmade(t) }
	atEveryOperation(t, unmade, func(s *sitetest.Site) error { return s.Init(3) })
}

func TestCrashInRotate(t *testing.T) {
	t.Parallel()
	// The site has pages beyond its head, from an append that died.
	base := withRecords(t, 4)
	head := sitetest.Files(t, base.Site)[wire.HeadPath]
	base.Add(4)
	sitetest.WriteFiles(t, base.Site, map[string]string{wire.HeadPath: head})
	atEveryOperation(t, base.Clone, func(s *sitetest.Site) error {
		s.UseKey("k2")
		return s.Rotate(sitetest.Key("k1").Public, io.Discard)
	})
}

// After a crash the feed may have moved on. What was written must still be
// published, and must not be minted again under another id.
func TestRollForwardWithOtherInput(t *testing.T) {
	site := withRecords(t, 1)
	head := sitetest.Files(t, site.Site)[wire.HeadPath]
	items := site.Items(4, "Draft")
	site.Publish(items)
	sitetest.WriteFiles(t, site.Site, map[string]string{wire.HeadPath: head})
	first, _, _ := strings.Cut(items, "\n")
	site.Publish(strings.Replace(first, "Draft", "Final", 1))
	records := site.Records()
	if strings.Count(records, `"rev":1`) != 5 || strings.Count(records, `"rev":2`) != 1 {
		t.Errorf("the archive holds\n%s", records)
	}
}
