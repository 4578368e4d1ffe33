package verify

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

const watermark = "prev_observed_at"

// hour returns a time in the world's past.
func hour(n int) time.Time { return time.Date(2026, 1, 1, n, 0, 0, 0, time.UTC) }

func record(id string, rev, observed int, more string) string {
	return fmt.Sprintf(`{"rsas":"0.1","type":"record","id":%q,"rev":%d,"source":"s","observed_at":"%s"%s}`+"\n",
		id, rev, wire.Floor(hour(observed)), more)
}

// observe publishes a record for each position from first up to end, observed in the hour that at gives.
func (w *world) observe(first, end int, at func(position int) int) {
	w.t.Helper()
	var records strings.Builder
	for n := first; n < end; n++ {
		records.WriteString(record(fmt.Sprint("i", n), 1, at(n), ""))
	}
	sitetest.Check(w.t, w.site.Pack(records.String()))
}

func inOrder(position int) int { return position }

func without(d document) { delete(d, watermark) }

func stating(n int) func(document) {
	return func(d document) { d[watermark] = wire.Floor(hour(n)).String() }
}

func TestSinceATimeIsExact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(5, 6))
		for round := range 6 {
			w := newWorld(t, []int{7, 60, 130}[round%3])
			observed := make([]int, 150+random.IntN(150))
			for n := range observed {
				observed[n] = n / 3
				if random.IntN(20) == 0 { // a poll that waited, or a clock that was ahead
					observed[n] += random.IntN(60) - 45
				}
			}
			w.observe(0, len(observed), func(n int) int { return observed[n] })
			all := slices.Collect(strings.Lines(w.site.Records()))
			for path := range sitetest.Files(t, w.site.Site) {
				if round >= 3 && strings.HasSuffix(path, ".json") && random.IntN(4) == 0 {
					w.resign(path, without)
				}
			}
			w.State = ""
			for since := -50; since < 130; since += 1 + random.IntN(9) {
				first := slices.IndexFunc(observed, func(at int) bool { return at >= since })
				if first < 0 {
					first = len(all)
				}
				w.SinceTime = hour(since)
				if o := w.expect(0, len(all)-first, "*", ""); o.out != strings.Join(all[first:], "") {
					t.Fatalf("round %d, since hour %d: the wrong records", round, since)
				}
			}
		}
	})
}

func TestSinceATimeAsksForLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.observe(0, 520, inOrder)
		w.State = ""
		for since, requests := range map[int]string{
			900: "feed", 520: "feed", 420: "feed",
			419: "00008 00009 00010 feed", 400: "00008 00009 00010 feed", 399: "00007 00008 00009 00010 feed",
			310: "00006 00007 00008 00009 00010 feed",
		} {
			w.SinceTime = hour(since)
			w.expect(0, max(520-since, 0), requests, "")
		}
		w.SinceTime = hour(399).Add(time.Millisecond)
		w.expect(0, 120, "00008 00009 00010 feed", "")

		// The head makes up for a page only if it holds all of that page's records.
		w.answer(wire.PagePath(9), 404, "")
		w.expect(0, 120, "*", "took its records from the head")
		w.SinceTime = hour(310)
		for _, page := range []int64{6, 8} {
			w.answer(wire.PagePath(page), 404, "")
			w.expect(diag.Unavailable, 0, "*", wire.PageName(page))
		}
		w.set(nil)

		// Only an empty state takes the time.
		w.State = t.TempDir()
		w.expect(0, 210, "00006 00007 00008 00009 00010 feed", "210 new records")
		time.Sleep(time.Hour)
		w.observe(520, 521, func(int) int { return 0 })
		w.expect(0, 1, "feed", "")
	})
}

func TestADistantTimeIsNotReachedAPageAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pages = 300
		w := newWorld(t, 2)
		w.observe(0, 2*pages, inOrder)
		w.State = ""
		w.set(func(http.ResponseWriter, *http.Request, string) bool {
			time.Sleep(time.Second)
			return false
		})
		for _, first := range []int{0, 1, 8, 9, 10, 57, 200, 201, 202} {
			w.SinceTime = hour(2 * first)
			start := time.Now()
			o := w.expect(0, 2*(pages-first), "*", "")
			requests, took := len(strings.Fields(o.requests)), time.Since(start)
			if requests > pages-first+2 || took > 140*time.Second {
				t.Errorf("from page %d: %d requests in %v", first, requests, took)
			}
		}

		// A page that is not needed may be missing, even if it was looked at.
		w.SinceTime = hour(2 * 190)
		w.set(func(rw http.ResponseWriter, r *http.Request, path string) bool {
			missing := path < wire.PagePath(190)
			if missing {
				http.NotFound(rw, r)
			}
			return missing
		})
		w.expect(0, 220, "*", "")
	})
}

func TestFindInPagesWithoutWatermarks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.observe(0, 500, func(n int) int {
			if n/50 == 4 { // a poll that waited
				return 0
			}
			return n
		})
		for page := range int64(10) {
			w.resign(wire.PagePath(page), without)
		}
		all := strings.Split(w.site.Records(), "\n")
		for position, requests := range map[int]string{360: "00006 00007 00008 00009 feed", 170: "*", 210: "*", 0: "*"} {
			got, err := Find(t.Context(), w.Options, []byte(all[position]))
			sitetest.Check(t, err)
			if asked := w.asked(); got.Position != int64(position) || asked != requests && requests != "*" {
				t.Errorf("record %d: got %+v after %s", position, got, asked)
			}
		}
	})
}

func TestCurrentSinceATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.observe(0, 300, inOrder)
		sitetest.Check(t, w.site.Pack(record("i3", 2, 300, "")+record("i150", 2, 300, "")+
			record("i151", 2, 300, `,"withdrawn":true`)))
		w.State, w.Current, w.SinceTime = "", true, hour(149)
		got := collect(t, w.Options)
		if len(got) != 151 || got[0].Position != 149 || got[1].Position != 152 || got[149].ID != "i3" {
			t.Errorf("%d records, from position %d", len(got), got[0].Position)
		}
	})
}

func TestAWatermarkCannotHideARecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.observe(0, 320, inOrder)
		w.rotate()
		w.Pins, w.State, w.SinceTime = pins("k2"), "", hour(160)

		// A thief of the old key, at the host, says that nothing before page 4 is recent.
		w.answer(wire.PagePath(4), 200, w.resigned(wire.PagePath(4), stating(0)))
		w.expect(diag.Failed, 0, "*", watermark)
		cited := strings.Split(w.site.Records(), "\n")[170]
		if _, err := Find(t.Context(), w.Options, []byte(cited)); err == nil || errors.Is(err, ErrNotInArchive) {
			t.Errorf("a forged watermark made Find say: %v", err)
		}
		w.set(nil)
		w.expect(0, 160, "*", "")
	})
}

func TestFollowerChecksWatermarksAgainstItsHead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			added int
			path  string
		}{{30, wire.HeadPath}, {100, wire.HeadPath}, {200, wire.PagePath(3)}} {
			for _, keeps := range []string{"state", "mirror", "saved head"} {
				w := newWorld(t, 50)
				w.observe(0, 170, func(n int) int { return max(n, 1000*(1-n)) }) // the first is the latest of all
				switch keeps {
				case "mirror":
					w.State, w.Mirror = "", filepath.Join(t.TempDir(), "mirror")
				case "saved head":
					w.State, w.Extends = "", []string{w.site.Clone().Site.Path(wire.HeadPath)}
				}
				w.Since = Now
				w.expect(0, 0, "*", "")
				time.Sleep(time.Hour)
				w.observe(170, 170+c.added, inOrder)
				// From here on the publisher leaves the first record out, and is consistent about it.
				for page := int64(3); page*50 < int64(170+c.added); page++ {
					w.resign(wire.PagePath(page), stating(int(page*50-1)))
				}
				w.resign(wire.HeadPath, stating(69+c.added))
				w.expect(diag.Failed, 0, "*", watermark)
			}
		}
	})
}

func TestMirrorChecksTheFirstWatermarkAgainstAllItHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.observe(0, 270, func(n int) int { return max(n, 1000*(1-n)) })
		for page := range int64(6) {
			w.resign(wire.PagePath(page), without)
		}
		w.resign(wire.HeadPath, without)
		w.Mirror = filepath.Join(t.TempDir(), "mirror")
		w.expect(0, 270, "*", "")
		time.Sleep(time.Hour)
		w.resign(wire.HeadPath, stating(169))
		w.expect(diag.Failed, 0, "*", watermark)
		w.resign(wire.HeadPath, stating(1000))
		w.expect(0, 0, "feed rsas sources", "")
	})
}

func TestFind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 50)
		w.observe(0, 400, inOrder)
		w.rotate()
		w.Pins = pins("k2")
		sitetest.Check(t, w.site.Pack(record("i260", 2, 400, `,"title":"Better"`)+record("i261", 2, 400, "")+
			record("i261", 3, 10, `,"withdrawn":true`)))
		all := strings.Split(w.site.Records(), "\n")
		const pages = "00005 00006 00007 00008 feed"
		for _, c := range []struct {
			position, latest int64
			status, requests string
		}{
			{259, 259, "current", pages}, {260, 400, "revised", pages}, {261, 402, "withdrawn", pages},
			{400, 400, "current", "feed"}, {401, 402, "withdrawn", "feed"}, {402, 402, "withdrawn", "*"},
		} {
			respelled := strings.NewReplacer(`,"`, ",\r\n  \"", `"i`, `"\u0069`).Replace(all[c.position])
			got, err := Find(t.Context(), w.Options, []byte(respelled))
			sitetest.Check(t, err)
			if requests := w.asked(); got.Position != c.position || got.Status != c.status ||
				string(got.Latest.Bytes) != all[c.latest] || requests != c.requests && c.requests != "*" {
				t.Errorf("%+v: got %+v after %s", c, got, requests)
			}
		}

		sign := func(kid, unsigned string) string {
			signed, err := wire.Sign(sitetest.Key(kid), []byte(unsigned))
			sitetest.Check(t, err)
			return string(signed)
		}
		for cited, message := range map[string]string{
			sign("k1", record("i259", 1, 259, `,"title":"Planted"`)): "not in the archive",
			sign("k2", record("new", 1, 900, "")):                    "not in the archive",
			sign("k9", record("i259", 1, 259, "")):                   "not pinned",
			sign("k2", record("i259", 0, 259, "")):                   "not valid",
			strings.Replace(all[259], "i259", "i258", 1):             "does not match",
			all[259] + all[260]:                                      "not valid", "": "not valid",
		} {
			got, err := Find(t.Context(), w.Options, []byte(cited))
			if got != nil || diag.StatusOf(err) != diag.Failed || !strings.Contains(err.Error(), message) {
				t.Errorf("%s: %v", cited, err)
			}
			if requests := w.asked(); message == "does not match" && requests != "feed" {
				t.Errorf("an altered record cost the requests %s", requests)
			}
		}

		time.Sleep(4 * time.Hour)
		if got, err := Find(t.Context(), w.Options, []byte(all[400])); got == nil || !errors.Is(err, ErrStale) {
			t.Errorf("from a stale site: %v, %v", got, err)
		}
	})
}
