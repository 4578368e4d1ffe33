package verify

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

func TestOtherCopies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			ours, theirs int
			forked       bool
			want         diag.Status
		}{
			{0, 0, false, 0}, {3, 0, false, 0}, {150, 1, false, 0},
			{0, 3, false, diag.Unavailable}, {1, 150, false, diag.Unavailable},
			{1, 1, true, diag.Rewritten}, {150, 1, true, diag.Rewritten}, {1, 150, true, diag.Rewritten},
		} {
			w := newWorld(t, 40)
			w.hourly(5)
			shared := 0
			if !c.forked {
				shared = min(c.ours, c.theirs)
				w.site.Add(shared)
			}
			other := w.site.Clone()
			if c.theirs > shared {
				other.Publish(other.Items(c.theirs-shared, "Other"))
			}
			w.site.Add(c.ours - shared)
			for _, place := range []string{string(other.Site), w.serve(other)} {
				w.State, w.Since, w.Extends = t.TempDir(), Now, []string{w.serve(w.site), place}
				if o := w.poll(); o.status != c.want {
					t.Errorf("%+v: exit %d: %s", c, o.status, o.messages)
				}
				kept, _ := filepath.Glob(filepath.Join(w.State, "evidence-*"))
				if c.forked && (len(kept) != 1 ||
					sitetest.Files(t, kept[0])[heldFile] != sitetest.Files(t, other.Site)[wire.HeadPath] ||
					sitetest.Files(t, kept[0])[offeredFile] != sitetest.Files(t, w.site.Site)[wire.HeadPath]) {
					t.Errorf("%+v: the evidence is not the two heads: %v", c, kept)
				}
			}
		}
	})
}

func TestCopyFarBehindCostsPagesOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 100)
		w.hourly(5)
		w.Extends, w.Since = []string{w.serve(w.site.Clone())}, Now
		w.hourly(150)
		w.expect(0, 0, "00000 00001 feed", "")
		w.expect(0, 0, "", "not polled")
		w.hourly(1)
		w.expect(0, 1, "feed", "")
	})
}

func TestCopyOutOfReachHidesNoFork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 40)
		fork := w.site.Clone()
		fork.Publish(fork.Items(1, "Other"))
		w.hourly(1)
		w.Extends = []string{w.serve(w.site) + "/moved/"}
		w.expect(diag.Unavailable, 0, "*", "comparing with "+w.Extends[0])
		w.Extends = append(w.Extends, w.serve(fork))
		w.expect(diag.Rewritten, 0, "*", "")
	})
}

func TestOneForkLeavesOneEvidenceDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 40)
		temp, fork, second := t.TempDir(), w.site.Clone(), w.site.Clone()
		t.Setenv("TMPDIR", temp)
		count := func(want int) {
			t.Helper()
			w.expect(diag.Rewritten, 0, "*", filepath.Join(temp, "rsas-evidence-"))
			if kept, _ := os.ReadDir(temp); len(kept) != want {
				t.Fatalf("%d directories, want %d", len(kept), want)
			}
		}
		w.State, w.Extends = "", []string{string(fork.Site)}
		for range 3 {
			w.hourly(1)
			fork.Publish(fork.Items(1, "Other"))
			count(1)
		}
		// A saved head is known by what it holds, not by its name. Another of the same length is another fork.
		second.Publish(second.Items(3, "Third"))
		for i, s := range []*sitetest.Site{fork, fork, second, second} {
			w.Extends = []string{s.Clone().Site.Path(wire.HeadPath)}
			count(2 + i/2)
		}
	})
}
