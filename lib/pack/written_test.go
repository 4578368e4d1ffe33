package pack_test

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// refused packs a heartbeat into s on the machine of another site, and reports
// whether it was taken for a restored backup.
func refused(t *testing.T, s, machine *sitetest.Site) bool {
	t.Helper()
	s.Cache = machine.Cache
	before := sitetest.Files(t, s.Site)
	err := s.Pack(wire.Heartbeat)
	if !errors.Is(err, pack.ErrRestored) {
		sitetest.Check(t, err)
	} else if !maps.Equal(before, sitetest.Files(t, s.Site)) {
		t.Error("the refused site changed")
	}
	return err != nil
}

// sibling makes another site with the same key and cache.
func sibling(t *testing.T, of *sitetest.Site) *sitetest.Site {
	s := sitetest.Unmade(t)
	s.Cache = of.Cache
	sitetest.Check(t, s.Init(50))
	return s
}

func TestABackupIsRefusedInAnyDirectory(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ atBackup, since, forked int }{
		"behind":                     {3, 2, 0},
		"empty":                      {0, 2, 0},
		"forked":                     {3, 2, 2},
		"forked far past":            {3, 2, 150},
		"forked far past from empty": {0, 2, 150},
	} {
		for _, staging := range []bool{false, true} {
			live := sitetest.New(t, 50)
			if staging {
				sibling(t, live)
			}
			live.Add(c.atBackup)
			backup := live.Clone()
			live.Add(c.since)
			if c.forked > 0 {
				backup.Publish(backup.Items(c.forked, "Other"))
			}
			if !refused(t, backup, live) || refused(t, live, live) {
				t.Errorf("%s, with a staging site %v: the wrong copy was refused", name, staging)
			}
			backup.Force = true
			backup.Add(0)
			backup.Force = false
			backup.Add(1)
		}
	}
}

func TestABackupFromBeforeARotationIsRefused(t *testing.T) {
	live := withRecords(t, 2)
	backup := live.Clone()
	live.UseKey("k2")
	sitetest.Check(t, live.Rotate(sitetest.Key("k1").Public, io.Discard))
	if !refused(t, backup, live) {
		t.Error("the retired key signed again")
	}
}

func TestTheMemoryFollowsTheCopyThatIsExtended(t *testing.T) {
	blue := sitetest.New(t, 50)
	sibling(t, blue).Publish(blue.Items(1, "Staged"))
	blue.Add(2)
	green := blue.Clone()
	green.Add(150) // on another machine
	if refused(t, green, blue) || !refused(t, blue, blue) {
		t.Error("the wrong copy was refused")
	}
}

func TestSitesUnderOneKeyAreKeptApart(t *testing.T) {
	t.Parallel()
	move := func(s *sitetest.Site) {
		sitetest.Check(t, os.Rename(string(s.Site), string(s.Site+"-moved")))
		s.Site += "-moved"
	}
	live := sitetest.New(t, 50)
	same, other := sibling(t, live), sibling(t, live)
	live.Add(5)
	move(other)
	same.Add(3) // the very records that live starts with
	other.Publish(other.Items(1, "Other"))
	for _, s := range []*sitetest.Site{same, other, live} {
		s.Add(1)
		move(s)
		s.Add(1)
	}
	sitetest.Check(t, os.RemoveAll(live.Cache))
	live.Add(1)
	other.Add(1)
}

func TestAnotherPublicationInTheDirectoryErasesNoMemory(t *testing.T) {
	live := withRecords(t, 1)
	backup := live.Clone()
	live.Add(1)
	sitetest.Check(t, os.RemoveAll(string(live.Site)))
	live.UseKey("unrelated")
	sitetest.Check(t, live.Init(3))
	if !refused(t, backup, live) {
		t.Error("the backup was extended")
	}
}

// The cache of 0.1.0 has fewer members, under another name.
func TestAnOlderCacheStillCounts(t *testing.T) {
	live := withRecords(t, 1)
	backup := live.Clone()
	files, _ := filepath.Glob(filepath.Join(live.Cache, "sites", "*", "written-*.json"))
	older := `{"first_key":"` + live.Key.Public.Value() + `","rotations":0,"count":2,"chain":"` +
		wire.Chain{1}.String() + `"}`
	sitetest.WriteFiles(t, filepath.Dir(files[0]), map[string]string{"written.json": older})
	sitetest.Check(t, os.Remove(files[0]))
	if !refused(t, backup, live) || !refused(t, live, live) {
		t.Error("a site that is behind was extended")
	}
}
