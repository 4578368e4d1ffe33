package verify

import (
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/release"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

func TestRequestsAreFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.hourly(100)
		got := w.expect(0, 100, "00000 00001 feed", "100 new records").out
		time.Sleep(50 * time.Minute)
		w.expect(0, 0, "", "next poll is due in 10m")

		time.Sleep(9 * time.Minute)
		w.set(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
			if r.Header.Get("If-None-Match") == "" || r.UserAgent() != "rsas-verify/"+release.Version ||
				r.Header.Get("Accept-Encoding") != "gzip" {
				t.Errorf("headers: %v", r.Header)
			}
			return false
		})
		start := time.Now()
		w.expect(0, 0, "feed", "0 new records")
		if waited := time.Since(start); waited != time.Minute {
			t.Errorf("waited %s for the cadence", waited)
		}
		w.set(nil)

		w.hourly(101)
		got += w.expect(0, 101, "00002 00003 00004 feed", "").out
		w.hourly(100)
		got += w.expect(0, 100, "feed", "").out
		w.hourly(120)
		got += w.expect(0, 120, "00006 00007 00008 feed", "").out
		if got != w.site.Records() {
			t.Error("what was delivered is not the archive")
		}
	})
}

func TestInterruptedCatchUpDownloadsPagesOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 20)
		w.hourly(310)
		w.answer(wire.PagePath(9), 500, "")
		first := w.expect(diag.Unavailable, 0, "*", "00009.json: HTTP 500")
		w.set(nil)
		if err := w.print(&dying{}); err == nil {
			t.Fatal("the delivery did not fail")
		}
		second := w.asked()
		third := w.expect(0, 310, "00015", "") // the open page; the head is not due
		for n := range int64(15) {
			name := strings.TrimSuffix(wire.PageName(n), ".json")
			if count := strings.Count(first.requests+second+third.requests, name); count != 1 && n != 9 {
				t.Errorf("page %d was requested %d times", n, count)
			}
		}
		if files := sitetest.Files(t, w.State); len(files) != 1 {
			t.Errorf("the state holds %d files", len(files))
		}
	})
}

func TestSpoiledDownloadsAreFetchedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, spoil := range []func(string) string{func(s string) string { return s[:400] },
			strings.NewReplacer("Item", "Fake").Replace} {
			w := newWorld(t, 20)
			w.hourly(150)
			page := spoil(sitetest.Files(t, w.site.Site)[wire.PagePath(1)])
			sitetest.WriteFiles(t, filepath.Join(w.State, "downloads"), map[string]string{wire.PagePath(1): page})
			w.expect(0, 150, "*", "")
		}
	})
}

func TestStaleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(2)
		time.Sleep(170 * time.Minute)
		w.expect(0, 2, "*", "")
		time.Sleep(20 * time.Minute)
		w.expect(diag.Stale, 0, "", "the head is 3h")
		time.Sleep(time.Hour)
		w.expect(diag.Stale, 0, "feed", "the head is 4h")
		w.MaxAge = 5 * time.Hour
		w.expect(0, 0, "", "")

		// A head from the future must not make the honest ones after it look old.
		w.hourly(1)
		w.answer(wire.HeadPath, 200, w.resigned(wire.HeadPath, dated(99*time.Hour)))
		w.expect(diag.Stale, 1, "feed", "in the future")
		w.set(nil)
		w.hourly(0)
		w.expect(0, 0, "feed", "")
	})
}

func TestRetryAfterOutlivesTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(2)
		w.set(func(rw http.ResponseWriter, _ *http.Request, _ string) bool {
			rw.Header().Set("Retry-After", "7200")
			rw.WriteHeader(http.StatusTooManyRequests)
			return true
		})
		w.Since = 1
		w.expect(diag.Unavailable, 0, "feed", "Retry-After")
		w.set(nil)
		time.Sleep(time.Hour)
		w.expect(diag.Unavailable, 0, "", "Retry-After")
		time.Sleep(61 * time.Minute)
		w.expect(0, 1, "feed", "")
	})
}

func TestRewrittenPastKeepsEvidence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, length := range []int{3, 130, 140, 400} {
			w := newWorld(t, 50)
			fork := w.site.Clone()
			w.hourly(130)
			w.expect(0, 130, "*", "")
			held := sitetest.Files(t, w.site.Site)
			time.Sleep(time.Hour)
			fork.Publish(fork.Items(length, "Other"))
			w.site = fork
			for range 2 {
				w.expect(diag.Rewritten, 0, "*", "evidence-130")
			}
			want := map[string]string{"held.json": held[wire.HeadPath],
				"offered.json": sitetest.Files(t, fork.Site)[wire.HeadPath]}
			if !maps.Equal(sitetest.Files(t, filepath.Join(w.State, "evidence-130")), want) {
				t.Errorf("fork of %d: the evidence is not the two heads", length)
			}
		}
	})
}

func TestDamagedStateIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(2)
		w.expect(0, 2, "*", "")
		good := sitetest.Files(t, w.State)[stateFile]
		for _, bad := range []string{"", "{}", good[:len(good)/2], strings.Replace(good, `"position":2`, `"position":1`, 1),
			strings.Replace(good, "Item", "Iten", 1)} {
			sitetest.WriteFiles(t, w.State, map[string]string{stateFile: bad})
			w.expect(diag.Failed, 0, "", "is damaged")
		}
		sitetest.WriteFiles(t, w.State, map[string]string{stateFile: strings.Replace(good, `"version":1`, `"version":2`, 1)})
		w.expect(diag.Failed, 0, "", "upgrade")
		sitetest.WriteFiles(t, w.State, map[string]string{stateFile: good})
		unlock, err := durable.Lock(w.State, nil)
		sitetest.Check(t, err)
		w.expect(diag.Unavailable, 0, "", "another run")
		unlock()

		other := sitetest.Unmade(t)
		other.UseKey("k9")
		sitetest.Check(t, other.Init(5))
		w.Pins, w.Location = pins("k9"), string(other.Site)
		w.expect(diag.Usage, 0, "", "another publication")
	})
}

func TestSince(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 7)
		w.hourly(215)
		w.State = ""
		all := slices.Collect(strings.Lines(w.site.Records()))
		for since := range 216 {
			w.Since = int64(since)
			if o := w.expect(0, 215-since, "*", ""); o.out != strings.Join(all[since:], "") {
				t.Fatalf("since %d starts with %.60q", since, o.out)
			}
		}
		w.Since = 216
		w.expect(diag.Unavailable, 0, "feed", "only 215 records")

		w.State, w.Since = t.TempDir(), Now
		w.expect(0, 0, "feed", "")
		w.hourly(2)
		w.expect(0, 2, "feed", "")
	})
}

func TestRotation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 3)
		w.hourly(4)
		w.expect(0, 4, "*", "")
		w.site.Add(1)
		w.rotate()
		w.hourly(2)
		w.expect(diag.Failed, 0, "feed", `obtain key "k2" out of band`)
		w.Pins = pins("k2")
		w.expect(0, 3, "feed", "")
	})
}

func TestMirrorLetsGoOfAHeadFromTheFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 40)
		w.Mirror, w.State = filepath.Join(t.TempDir(), "mirror"), ""
		w.hourly(1)
		w.answer(wire.HeadPath, 200, w.resigned(wire.HeadPath, dated(365*24*time.Hour)))
		w.expect(diag.Stale, 1, "*", "in the future")
		w.set(nil)
		w.hourly(0)
		w.poll()
		if !maps.Equal(sitetest.Files(t, w.Mirror), sitetest.Files(t, w.site.Site)) {
			t.Error("the mirror differs from the site")
		}
	})
}

func TestMirror(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 40)
		w.Mirror = filepath.Join(t.TempDir(), "mirror")
		same := func() {
			t.Helper()
			if !maps.Equal(sitetest.Files(t, w.Mirror), sitetest.Files(t, w.site.Site)) {
				t.Fatal("the mirror differs from the site")
			}
		}
		w.hourly(90)
		w.expect(0, 90, "00000 00001 00002 feed rsas sources", "")
		same()
		time.Sleep(time.Hour)
		w.expect(0, 0, "feed", "")
		w.hourly(0) // a new head, but no new record, so no page is needed
		w.expect(0, 0, "feed rsas sources", "")
		same()
		old := sitetest.Files(t, w.site.Site)

		w.hourly(35)
		w.answer(wire.PagePath(2), 200, old[wire.PagePath(2)])
		w.expect(diag.Unavailable, 0, "*", "an old copy")
		if !maps.Equal(sitetest.Files(t, w.Mirror), old) {
			t.Fatal("a failed run changed the mirror")
		}
		w.set(nil)
		w.expect(0, 35, "*", "")
		same()

		// Without a state the mirror is audited, mended, and never taken back.
		w.State = ""
		sitetest.WriteFiles(t, w.Mirror,
			map[string]string{wire.PagePath(0): strings.Replace(old[wire.PagePath(0)], "Item", "Iten", 1)})
		w.expect(0, 125, "*", "")
		same()
		sitetest.Check(t, os.Remove(site.Dir(w.Mirror).Path(wire.PagePath(1))))
		w.expect(0, 125, "*", "")
		same()
		w.expect(0, 125, "feed", "")
		sitetest.WriteFiles(t, w.Mirror, map[string]string{wire.PagePath(3): `{"chain":`})
		w.expect(0, 125, "00003 feed rsas sources", "")
		same()
		w.answer(wire.HeadPath, 200, old[wire.HeadPath])
		w.expect(0, 90, "feed", "")
		same()

		w.site.Site = site.Dir(w.Mirror)
		w.site.Add(1)
		if strings.Count(w.site.Records(), "\n") != 126 {
			t.Error("the mirror cannot be published from")
		}
	})
}

func TestExtends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 40)
		w.State, w.Since = "", Now
		saved := func(s *sitetest.Site) string { return s.Clone().Site.Path(wire.HeadPath) }
		w.hourly(5)
		fork, early := w.site.Clone(), saved(w.site)
		fork.Publish(fork.Items(1, "Other"))
		w.hourly(200)
		ahead := w.site.Clone()
		ahead.Add(1)

		w.Extends = []string{early}
		w.expect(0, 0, "*", "")
		w.Extends = []string{early, saved(ahead)}
		w.expect(diag.Unavailable, 0, "*", "does not extend")
		t.Setenv("TMPDIR", t.TempDir())
		w.Extends = []string{saved(ahead), saved(fork), early}
		w.expect(diag.Rewritten, 0, "*", "rsas-evidence-")
	})
}

func TestContactIsInUserAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.Contact = "https://example.org/me"
		w.set(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
			if r.UserAgent() != "rsas-verify/"+release.Version+" (+https://example.org/me)" {
				t.Errorf("User-Agent is %q", r.UserAgent())
			}
			return false
		})
		w.expect(0, 0, "00000 feed", "")
	})
}

func TestSlowResponsesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		for _, drips := range []bool{false, true} {
			w.set(func(rw http.ResponseWriter, r *http.Request, _ string) bool {
				for r.Context().Err() == nil {
					time.Sleep(time.Second)
					if drips {
						_, _ = io.WriteString(rw, " ")
						rw.(http.Flusher).Flush()
					}
				}
				return true
			})
			w.expect(diag.Unavailable, 0, "*", "too slow")
			time.Sleep(time.Second) // for the handler to notice
		}
	})
}
