package pack_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

func TestRefusalsLeaveTheSiteAlone(t *testing.T) {
	edit := func(path, old, replacement string) func(*sitetest.Site) {
		return func(s *sitetest.Site) {
			text := strings.Replace(sitetest.Files(t, s.Site)[path], old, replacement, 1)
			sitetest.WriteFiles(t, s.Site, map[string]string{path: text})
		}
	}
	remove := func(path string) func(*sitetest.Site) {
		return func(s *sitetest.Site) { sitetest.Check(t, os.Remove(s.Site.Path(path))) }
	}
	restore := func(meanwhile int) func(*sitetest.Site) {
		return func(s *sitetest.Site) {
			backup := s.Clone()
			s.Add(1)
			backup.Publish(backup.Items(meanwhile, "Other") + `{"source":"s","guid":"g0","title":"Item 0"}`)
			sitetest.Check(t, os.RemoveAll(string(s.Site)))
			sitetest.WriteFiles(t, s.Site, sitetest.Files(t, backup.Site))
		}
	}
	dateAhead := func(s *sitetest.Site) { when(t, wire.Floor(time.Now().Add(time.Hour)), func() { s.Add(0) }) }
	for _, c := range []struct {
		damage   func(*sitetest.Site)
		message  string
		cause    error
		forcible bool
	}{
		{restore(0), "holds 7 records, but this machine has signed 8", pack.ErrRestored, true},
		{restore(2), "does not hold the 8 records", pack.ErrRestored, true},
		{dateAhead, "the clock reads", pack.ErrClock, true},
		{func(s *sitetest.Site) { s.UseKey("k2") }, "wrong key", pack.ErrWrongKey, false},
		{remove(wire.PagePath(0)), "00000.json is missing", site.ErrDamaged, false},
		{remove(wire.PagePath(2)), "00002.json is missing", site.ErrDamaged, false},
		{remove(wire.DiscoveryPath), "rsas.json", pack.ErrDiscovery, false},
		{edit(wire.PagePath(0), "Item", "Edited"), "00000.json", site.ErrDamaged, false},
		{edit(wire.PagePath(1), `{"chain"`, `{ "chain"`), "reformatted", site.ErrDamaged, false},
		{edit(wire.HeadPath, "3600", "7200"), "is damaged: rsas/feed.json", site.ErrDamaged, false},
		{edit(wire.DiscoveryPath, "RSAS publication", "Defaced"), "signature does not match", pack.ErrDiscovery, false},
	} {
		site := withRecords(t, 7)
		c.damage(site)
		before := sitetest.Files(t, site.Site)
		err := site.Pack(wire.Heartbeat)
		if !errors.Is(err, c.cause) || !strings.Contains(err.Error(), c.message) || diag.StatusOf(err) != diag.Failed {
			t.Errorf("want %q, got %v (%s)", c.message, err, diag.HintOf(err))
		}
		if !maps.Equal(before, sitetest.Files(t, site.Site)) {
			t.Errorf("%s: the site changed", c.message)
		}
		site.Force = true
		if (site.Pack(wire.Heartbeat) == nil) != c.forcible {
			t.Errorf("%s: forcing should work: %v", c.message, c.forcible)
		}
	}
}

func TestOnlyTheNextRevisionIsAppended(t *testing.T) {
	record := func(id string, rev int, members string) string { return record(id, "s", rev, members) }
	site := sitetest.New(t, 2)
	var log strings.Builder
	site.Log = sitetest.Log(&log)
	for _, c := range []struct {
		input    string
		count    int
		warning  string
		rejected bool
	}{
		{record("a", 1, `"title":"1"`) + record("a", 2, `"title":"2"`) + record("a", 2, `"title":"2"`), 2, "", false},
		{record("a", 1, `"title":"1"`) + record("a", 2, `"title":"2"`), 2, "", false},
		{record("a", 2, `"title":"other"`), 2, "line 1: skipped revision 2 of a", false},
		{record("b", 2, `"title":"1"`) + record("c", 1, `"title":"1"`), 3, "as the next is 1", false},
		{record("d", 1, `"title":"1"`) + record("a", 2, `"withdrawn":true`), 3, "", true},
		{record("a", 3, `"withdrawn":true`), 4, "", false},
		{record("a", 4, `"title":"back"`), 4, "which is withdrawn", false},
	} {
		log.Reset()
		err := site.Pack(c.input)
		_, warning, _ := strings.Cut(log.String(), "warning: ")
		if (err != nil) != c.rejected || strings.Count(site.Records(), "\n") != c.count ||
			!strings.Contains(warning, c.warning) || c.warning == "" && warning != "" {
			t.Errorf("%s: %v\n%s", c.input, err, log.String())
		}
	}
}

func TestInitOverwritesNoRecord(t *testing.T) {
	for _, n := range []int{1, 7} {
		s := withRecords(t, n)
		s.Force = true
		sitetest.Check(t, os.Remove(s.Site.Path(wire.HeadPath)))
		if err := s.Init(3); err == nil || !strings.Contains(err.Error(), "pages but no head") {
			t.Errorf("over %d records: %v", n, err)
		}
	}
}

func TestAFileOverTheLimitIsNotWritten(t *testing.T) {
	s, dir := sitetest.New(t, 3), t.TempDir()
	line := `{"id":"%d","status":"ok","name":"` + strings.Repeat("n", wire.MaxPageBytes/2) + `"}` + "\n"
	sitetest.WriteFiles(t, dir, map[string]string{"report": fmt.Sprintf(line, 1) + fmt.Sprintf(line, 2)})
	err := s.Append(strings.NewReader(wire.Heartbeat), dir+"/report")
	if err == nil || !strings.Contains(err.Error(), "larger than the limit") || s.Site.Has(wire.SourcesPath) {
		t.Error(err)
	}
}

func TestLostDiscoveryIsRebuilt(t *testing.T) {
	site := withRecords(t, 7)
	want := sitetest.Files(t, site.Site)[wire.DiscoveryPath]
	sitetest.Check(t, os.Remove(site.Site.Path(wire.DiscoveryPath)))
	site.Title = "RSAS publication"
	site.Add(0)
	if sitetest.Files(t, site.Site)[wire.DiscoveryPath] != want {
		t.Error("the discovery document differs")
	}
}
