package pack_test

import (
	"errors"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/folder"
	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// refused packs a heartbeat into s on the machine of another site, and reports
// whether it was taken for a restored backup.
func refused(t *testing.T, s, machine *sitetest.Site) bool {
	t.Helper()
	s.State = machine.State
	before := sitetest.Files(t, s.Site)
	err := s.Pack(wire.Heartbeat)
	if !errors.Is(err, pack.ErrRestored) {
		sitetest.Check(t, err)
	} else if !maps.Equal(before, sitetest.Files(t, s.Site)) {
		t.Error("the refused site changed")
	}
	return err != nil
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
		live := sitetest.New(t, 50)
		live.Add(c.atBackup)
		backup := live.Clone()
		live.Add(c.since)
		if c.forked > 0 {
			backup.Publish(backup.Items(c.forked, "Other"))
		}
		if !refused(t, backup, live) || refused(t, live, live) {
			t.Errorf("%s: the wrong copy was refused", name)
		}
		backup.Force = true
		sitetest.Check(t, backup.Set())
		backup.Force = false
		if refused(t, backup, live) || !refused(t, live, live) && c.forked > 0 {
			t.Errorf("%s: forcing did not settle which copy goes on", name)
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
	blue.Add(2)
	green := blue.Clone()
	green.Add(150) // on another machine
	if refused(t, green, blue) || !refused(t, blue, blue) {
		t.Error("the wrong copy was refused")
	}
}

func TestANewSiteUnderAKeyTakesTheOldOnesPlace(t *testing.T) {
	live, second := withRecords(t, 1), sitetest.Unmade(t)
	second.State = live.State
	var said strings.Builder
	second.Log = sitetest.Log(&said)
	sitetest.Check(t, second.Init(3))
	second.Add(2)
	if !strings.Contains(said.String(), "has published before") || !refused(t, live, second) {
		t.Errorf("the old site can be extended, or there was no warning: %s", &said)
	}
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

func TestTheMemoryIsTheLastHead(t *testing.T) {
	s := sitetest.New(t, 3)
	dir := folder.Of(s.State, s.Key.Public, nil)
	check := func(after string) {
		want := map[string]string{"head.json": sitetest.Files(t, s.Site)[wire.HeadPath]}
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 || !maps.Equal(sitetest.Files(t, dir), want) {
			t.Errorf("after %s: %v, %v", after, info, err)
		}
	}
	check("init")
	old := s.Key.Public
	s.UseKey("k2")
	sitetest.Check(t, s.Rotate(old, io.Discard))
	check("a rotation")

	var log strings.Builder
	s.Log = sitetest.Log(&log)
	sitetest.WriteFiles(t, dir, map[string]string{"head.json": "{"})
	s.Add(1)
	check("damage")
	if !strings.Contains(log.String(), "warning: a restored backup would go unnoticed") {
		t.Error(log.String())
	}
}
