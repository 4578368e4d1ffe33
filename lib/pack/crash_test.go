package pack_test

import (
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// meddler is a signer that does something else before each document.
type meddler struct {
	pack.Signer
	before func() error
}

func (m meddler) Sign(document wire.SigningInput) ([]byte, error) {
	if err := m.before(); err != nil {
		return nil, err
	}
	return m.Signer.Sign(document)
}

// losing returns what makes a commit stop at a file: its staged copy disappears.
// What had been staged by then is in *left, as a killed process would leave it.
func losing(t *testing.T, s *sitetest.Site, name string, left *map[string]string) func() error {
	return func() error {
		*left = sitetest.Files(t, s.Site)
		maps.DeleteFunc(*left, func(name, _ string) bool { return !strings.HasSuffix(name, ".rsas-tmp") })
		_ = os.Remove(s.Site.Path(path.Dir(name) + "/." + path.Base(name) + ".rsas-tmp"))
		return nil
	}
}

// atEveryStep stops a change at each signature, and then at each of the files, which are
// to be replaced in that order. Each time it checks the site, runs the change again, and
// compares the result with an undisturbed run's.
func atEveryStep(t *testing.T, start func() *sitetest.Site, change func(*sitetest.Site) error, order ...string) {
	clean, signatures := start(), 0
	clean.Signer = meddler{clean.Signer, func() error { signatures++; return nil }}
	sitetest.Check(t, change(clean))
	wantRecords, wantFiles := clean.Records(), slices.Sorted(maps.Keys(sitetest.Files(t, clean.Site)))

	for step := range signatures + len(order) {
		s, left := start(), map[string]string{}
		sitetest.Check(t, os.MkdirAll(string(s.Site), 0o777))
		before, signer, replaced := sitetest.Files(t, s.Site), s.Signer, max(step-signatures, 0)
		if step < signatures {
			s.Signer = meddler{signer, failingAfter(step)}
		} else {
			s.Signer = meddler{signer, losing(t, s, order[replaced], &left)}
		}
		if change(s) == nil {
			t.Fatalf("step %d failed unnoticed", step)
		}
		crashed := sitetest.Files(t, s.Site)
		changed := maps.Clone(crashed)
		maps.DeleteFunc(changed, func(name, text string) bool { return before[name] == text })
		if got := slices.Sorted(maps.Keys(changed)); !slices.Equal(got, slices.Sorted(slices.Values(order[:replaced]))) {
			t.Fatalf("step %d changed %v", step, got)
		}
		if _, err := sitetest.Audit(s.Site, sitetest.Key("k1").Public, s.Key.Public); err != nil && len(before) > 0 {
			t.Fatalf("after step %d: %v", step, err)
		}

		sitetest.WriteFiles(t, s.Site, left)
		s.Signer = signer
		sitetest.Check(t, change(s))
		after := sitetest.Files(t, s.Site)
		if got := slices.Sorted(maps.Keys(after)); !slices.Equal(got, wantFiles) || s.Records() != wantRecords {
			t.Fatalf("after step %d the site has %v and\n%s", step, got, s.Records())
		}
		for name, text := range crashed {
			if wire.LooksFrozen([]byte(text)) && strings.HasSuffix(name, ".json") && after[name] != text {
				t.Fatalf("after step %d the frozen page %s changed", step, name)
			}
		}
	}
}

func failingAfter(calls int) func() error {
	return func() error {
		calls--
		if calls < 0 {
			return errors.New("the signer is down")
		}
		return nil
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
	dir := t.TempDir()
	sitetest.WriteFiles(t, dir, map[string]string{"report": `{"id":"s","status":"ok"}`})
	atEveryStep(t, base.Clone,
		func(s *sitetest.Site) error { return s.Append(signed(t, s, s.Mint(items, false)), dir+"/report") },
		wire.PagePath(1), wire.PagePath(2), wire.PagePath(3), wire.SourcesPath, wire.LandingPath)
}

func TestCrashInInit(t *testing.T) {
	t.Parallel()
	unmade := func() *sitetest.Site { return sitetest.Unmade(t) }
	atEveryStep(t, unmade, func(s *sitetest.Site) error { return s.Init(3) },
		wire.PagePath(0), wire.DiscoveryPath, wire.SpecPath, wire.LandingPath)
}

func TestCrashInRotate(t *testing.T) {
	t.Parallel()
	// The site has pages beyond its head, from an append that died.
	base := withRecords(t, 4)
	report(t, base, wire.Source{ID: "s", Status: wire.OK})
	head := sitetest.Files(t, base.Site)[wire.HeadPath]
	base.Add(4)
	sitetest.WriteFiles(t, base.Site, map[string]string{wire.HeadPath: head})
	withNewKey := func() *sitetest.Site {
		s := base.Clone()
		s.UseKey("k2")
		return s
	}
	atEveryStep(t, withNewKey, func(s *sitetest.Site) error { return s.Rotate(base.Key.Public, io.Discard) },
		wire.HeadPath, wire.SourcesPath)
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
