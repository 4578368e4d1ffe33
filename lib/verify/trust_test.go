package verify

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// rebuild writes a whole site of the given signed records, in pages of the given
// sizes, with none of the checks or habits of a publisher.
func (w *world) rebuild(records []string, sizes ...int) {
	w.t.Helper()
	write := func(path string, input wire.SigningInput, err error) {
		sitetest.Check(w.t, err)
		sitetest.WriteFiles(w.t, w.site.Site, map[string]string{path: string(input.Sign(sitetest.Key("k1")))})
	}
	all := wire.NewSpan(0, wire.Chain{})
	for _, r := range records {
		all.Append(wire.Record{Bytes: []byte(r)})
	}
	first := int64(0)
	for n, size := range sizes {
		page := wire.Page{Span: all.Cut(first, first+int64(size)), Number: int64(n), Frozen: true}
		input, err := page.SigningInput("k1")
		write(wire.PagePath(page.Number), input, err)
		first = page.End()
	}
	head := wire.Head{
		Span: all.Cut(first-wire.HeadRecords, first), GeneratedAt: wire.Floor(time.Now()), Cadence: time.Hour,
		LastPage: int64(len(sizes) - 1),
	}
	input, err := head.SigningInput("k1")
	write(wire.HeadPath, input, err)
}

func TestRecordsInPagesAreChecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.observe(0, 250, inOrder)
		records := strings.Fields(w.site.Records())
		records[60] = strings.Replace(records[60], `"i60"`, `"fake"`, 1) // far from the head's hundred
		w.rebuild(records, 50, 50, 50, 50, 50)
		w.expect(diag.Failed, 0, "*", "record at position 60: the signature does not match")
		w.SinceTime = hour(55)
		w.expect(diag.Failed, 0, "*", "record at position 60: the signature does not match")
	})
}

func TestPagesOfSeveralSizes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.observe(0, 300, inOrder)
		w.rebuild(strings.Fields(w.site.Records()), 150, 110, 10, 10, 10, 10)
		w.State, w.Since = "", 140
		w.expect(0, 160, "*", "")
		w.Since, w.SinceTime = 0, hour(140)
		w.expect(0, 160, "*", "")
	})
}

func TestMirrorRefusesWhatARetiredKeyAdds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.hourly(3)
		thief := w.site.Clone()
		thief.Publish(thief.Items(1, "Planted"))
		stolen := sitetest.Files(t, thief.Site)
		w.rotate()
		w.Pins, w.State, w.Mirror = pins("k2"), "", filepath.Join(t.TempDir(), "mirror")

		w.answer(wire.PagePath(0), 200, stolen[wire.PagePath(0)])
		w.expect(diag.Failed, 0, "*", "beyond the head")
		w.answer(wire.DiscoveryPath, 200, stolen[wire.DiscoveryPath])
		w.expect(diag.Unavailable, 0, "*", "before the key was rotated")
		for path, text := range sitetest.Files(t, w.Mirror) {
			if text != "" {
				t.Errorf("the mirror has %s", path)
			}
		}

		// Nor does an old head of the same length take the mirror back, however it is dated.
		w.set(nil)
		w.expect(0, 3, "*", "")
		time.Sleep(time.Hour)
		w.Pins = pins("k1", "k2")
		w.answer(wire.HeadPath, 200, w.resigned(wire.HeadPath, func(d document) {
			dated(0)(d)
			delete(d, "former_keys")
		}))
		w.poll()
		if !maps.Equal(sitetest.Files(t, w.Mirror), sitetest.Files(t, w.site.Site)) {
			t.Error("the mirror differs from the site")
		}
	})
}

func TestRecordsBeyondTheHeadWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.hourly(3)
		early := sitetest.Files(t, w.site.Site)
		w.hourly(2)
		w.answer(wire.HeadPath, 200, early[wire.HeadPath])
		w.State, w.Mirror = "", filepath.Join(t.TempDir(), "mirror")
		w.expect(0, 3, "*", "")

		// The mirror has the longer page, and a cache's shorter one does not replace it.
		longer := sitetest.Files(t, w.Mirror)[wire.PagePath(0)]
		sitetest.Check(t, os.Remove(filepath.Join(w.Mirror, wire.HeadPath)))
		sitetest.WriteFiles(t, w.site.Site, early)
		w.expect(0, 3, "*", "")
		if sitetest.Files(t, w.Mirror)[wire.PagePath(0)] != longer {
			t.Error("the mirror's page was cut short")
		}
	})
}

func TestMirrorKeepsTheNewestSources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.Mirror = filepath.Join(t.TempDir(), "mirror")
		w.list("k1", `{"id":"old","status":"ok"}`)
		cached := w.intercept
		w.hourly(1)
		w.list("k1", `{"id":"new","status":"ok"}`)
		w.expect(0, 1, "*", "")
		w.hourly(1)
		w.set(cached)
		w.expect(0, 1, "*", "")
		if list := sitetest.Files(t, w.Mirror)[wire.SourcesPath]; !strings.Contains(list, `"new"`) {
			t.Errorf("the mirror's list is %s", list)
		}
	})
}

func TestHeadsOfARetiredKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		fork := w.site.Clone()
		fork.Publish(fork.Items(3, "Planted"))
		w.hourly(3)
		cached, longer := w.site.Clone(), w.site.Clone()
		longer.Add(1)
		w.rotate()
		w.Pins, w.Force = pins("k1", "k2"), true
		w.expect(0, 3, "*", "")
		for other, want := range map[*sitetest.Site]diag.Status{cached: 0, longer: diag.Failed, fork: diag.Failed} {
			w.answer(wire.HeadPath, 200, sitetest.Files(t, other.Site)[wire.HeadPath])
			w.expect(want, 0, "feed", "")
		}

		// A thief could have made a saved head, so it cannot convict the publisher of two histories.
		w.set(nil)
		w.Extends = []string{fork.Site.Path(wire.HeadPath)}
		w.Pins = pins("k2")
		w.expect(diag.Failed, 0, "*", "a thief of the old key")
		w.Pins = pins("k1", "k2")
		w.expect(diag.Rewritten, 0, "*", "")
	})
}

func TestHeldHeadIsNotGoneByOnceUnpinned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.hourly(3)
		honest := w.site.Clone()
		w.site.Add(1) // as a thief of the key could
		w.expect(0, 4, "*", "")
		w.site = honest
		w.rotate()
		w.Pins = pins("k2")
		w.expect(diag.Unavailable, 0, "feed", "does not extend")
	})
}

func TestHeadsAreOrderedByDatesThatCanBeBelieved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.hourly(1)
		w.expect(0, 1, "*", "")
		w.Force = true
		w.answer(wire.HeadPath, 200, w.resigned(wire.HeadPath, dated(-9*time.Hour)))
		w.expect(0, 0, "feed", "0s old")

		// A head from the future does not become fresh when its date comes round.
		w.answer(wire.HeadPath, 200, w.resigned(wire.HeadPath, dated(20*time.Minute)))
		w.expect(diag.Stale, 0, "feed", "in the future")
		time.Sleep(30 * time.Minute)
		w.Force = false
		w.expect(diag.Stale, 0, "", "when it arrived")
	})
}

func TestAPageProvesAForkOnlyByTheCurrentKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, want := range []diag.Status{diag.Rewritten, diag.Unavailable} {
			w := newWorld(t, 50)
			w.hourly(110)
			fork := w.site.Clone()
			fork.Publish(fork.Items(40, "Other"))
			w.hourly(20)
			w.expect(0, 130, "*", "")
			if want == diag.Unavailable {
				w.rotate()
				w.Pins = pins("k2")
			}
			w.hourly(200)
			sitetest.WriteFiles(t, w.site.Site,
				map[string]string{wire.PagePath(2): sitetest.Files(t, fork.Site)[wire.PagePath(2)]})
			w.answer(wire.PagePath(3), 404, "")
			w.expect(want, 0, "*", "")
		}
	})
}
