package verify

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

func TestVanishedSiteGoesStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(2)
		w.expect(0, 2, "*", "")
		w.answer(wire.HeadPath, 404, "")
		time.Sleep(2 * time.Hour)
		w.expect(diag.Unavailable, 0, "feed", "HTTP 404")
		time.Sleep(2 * time.Hour)
		w.expect(diag.Stale, 0, "feed", "HTTP 404")

		// With a fresh head, a missing page is temporary at first, but not for ever.
		w.hourly(150)
		w.answer(wire.PagePath(1), 404, "")
		for range 4 {
			w.expect(diag.Unavailable, 0, "*", "00001.json")
			w.hourly(0)
		}
		w.expect(diag.Stale, 0, "*", "00001.json")
		w.set(nil)
		w.expect(0, 150, "*", "")
	})
}

func TestForceAndLongCadences(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.site.Cadence = 300 * 24 * time.Hour
		w.hourly(1)
		w.expect(0, 1, "*", "")
		w.hourly(1)
		w.expect(0, 0, "", "not polled")
		time.Sleep(23 * time.Hour)
		w.expect(0, 1, "feed", "")
		w.hourly(1)
		w.Force = true
		w.expect(0, 1, "feed", "")

		w.MaxAge, w.Since, w.State = time.Hour, Now, t.TempDir()
		w.set(func(rw http.ResponseWriter, _ *http.Request, _ string) bool {
			rw.Header().Set("Retry-After", "7200")
			rw.WriteHeader(http.StatusServiceUnavailable)
			return true
		})
		w.expect(diag.Unavailable, 0, "feed", "Retry-After")
		w.expect(diag.Unavailable, 0, "", "Retry-After")
	})
}

func TestSecretsInALocationGoOnlyToItsHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(2)
		w.set(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
			if seen := fmt.Sprint(r.URL, r.Header); strings.Contains(seen, "s3cret") || r.Referer() != "" {
				t.Errorf("the second host saw %s", seen)
			}
			return false
		})
		target := w.Location
		front := w.host(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			kind, path, _ := strings.Cut(r.URL.Path[1:], "/")
			if r.URL.RawQuery != "token=s3cret" {
				t.Errorf("the first host was asked for %s", r.URL)
			}
			rw.Header().Set("Location", map[string]string{
				"good": target + path, "broken": "http://u:s3cret@[bad/?" + r.URL.RawQuery, "loop": r.URL.String(),
			}[kind])
			rw.WriteHeader(http.StatusFound)
		}))
		host := strings.TrimPrefix(front, "http://")
		for place, want := range map[string]diag.Status{
			"http://u:s3cret@" + host + "/good/":   0,
			"http://u:s3cret@" + host + "/broken/": diag.Unavailable,
			"http://u:s3cret@" + host + "/loop/":   diag.Unavailable,
			"http://u:s3cret@" + host + "/none/":   diag.Unavailable,
			"ftp://u:s3cret@" + host + "/":         diag.Usage,
			"u:s3cret@" + host + "/":               diag.Usage,
		} {
			place += "?token=s3cret"
			for _, o := range []Options{{Location: place}, {Location: target, Extends: []string{place}}} {
				w.Location, w.Extends, w.State = o.Location, o.Extends, t.TempDir()
				got := w.poll()
				all := fmt.Sprint(got.messages, sitetest.Files(t, w.State))
				if got.status != want || strings.Contains(all, "s3cret") {
					t.Errorf("%s: exit %d: %.400s", place, got.status, all)
				}
			}
		}
	})
}

func TestANewLocationIsAskedAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(2)
		w.expect(0, 2, "*", "")
		w.site.Add(1)
		w.Location = w.host(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if tag := r.Header.Get("If-None-Match"); tag != "" {
				t.Errorf("one host was sent another's tag, %s", tag)
			}
			http.ServeFile(rw, r, w.site.Site.Path(r.URL.Path))
		}))
		w.expect(0, 1, "*", "")
	})
}
