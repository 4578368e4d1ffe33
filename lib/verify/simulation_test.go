package verify

import (
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// dying takes some bytes and then fails, as a consumer that crashes mid-batch.
type dying struct {
	strings.Builder
	room int
}

func (d *dying) Write(p []byte) (int, error) {
	n := min(len(p), d.room-d.Len())
	d.Builder.Write(p[:n])
	if n < len(p) {
		return n, errors.New("crashed")
	}
	return n, nil
}

// TestSimulation follows a publisher that crashes and rotates its key, through a
// cache that serves each file from a different moment, with a consumer that
// crashes before and after delivery.
func TestSimulation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		steps := 1500
		if testing.Short() {
			steps = 200
		}
		random := rand.New(rand.NewPCG(1, 2))
		w := newWorld(t, 17)
		w.Pins = pins("k1", "k2")
		history := []map[string]string{sitetest.Files(t, w.site.Site)}
		var handled string // as a handler would keep it that drops repeats
		seen := map[string]int{}

		for step := range steps {
			time.Sleep(time.Duration(random.IntN(50)) * time.Minute)
			if step == steps/2 {
				w.rotate()
			}
			if random.IntN(5) == 0 {
				w.site.Add([]int{0, 0, 0, 1, 1, 2, 3, 5, 9, 17, 0, 1, 2, 0, 1, 120}[random.IntN(16)])
				files := sitetest.Files(t, w.site.Site)
				if last := history[len(history)-1]; random.IntN(8) == 0 && step < steps/2 { // it died before writing the head
					files[wire.HeadPath], w.site.Force = last[wire.HeadPath], true
					sitetest.WriteFiles(t, w.site.Site, map[string]string{wire.HeadPath: last[wire.HeadPath]})
				}
				history = append(history[max(len(history)-4, 0):], files)
				continue
			}

			salt, moments := random.Uint64(), history
			w.set(func(rw http.ResponseWriter, r *http.Request, path string) bool {
				n, _ := wire.PageNumber(strings.TrimPrefix(path, wire.ArchiveDir+"/"))
				luck := rand.New(rand.NewPCG(salt, uint64(n)+uint64(len(path))<<32))
				text, exists := moments[max(len(moments)-1-luck.IntN(8)/3*luck.IntN(3), 0)][path]
				switch fault := luck.IntN(60); {
				case !exists || fault == 0:
					http.NotFound(rw, r)
				case fault < 4:
					serveFile(rw, r, []byte([]string{"", "<html>Deploying</html>", text[:len(text)/2]}[fault-1]))
				default:
					serveFile(rw, r, []byte(text))
				}
				return true
			})
			sitetest.Check(t, os.MkdirAll(w.State, 0o777))
			before := sitetest.Files(t, w.State)[stateFile]
			out, crash := &dying{room: 1 << 30}, random.IntN(10)
			if crash == 0 {
				out.room = random.IntN(2000)
			}
			err := w.print(out)
			status, text := diag.StatusOf(err), out.String()
			if status == diag.Rewritten || status == diag.Usage || status == diag.Failed &&
				!strings.Contains(err.Error(), "crashed") {
				t.Fatalf("step %d: %v", step, err)
			}
			seen[strconv.Itoa(int(status))]++

			// A batch starts exactly where the last one that was confirmed ended.
			if status == 0 || status == diag.Stale {
				if crash == 1 && before != "" { // it died before saving its state
					sitetest.WriteFiles(t, w.State, map[string]string{stateFile: before})
					seen["repeat"] += min(len(text), 1)
				} else {
					handled += text
				}
			} else if status == diag.Unavailable && text != "" {
				t.Fatalf("step %d: records with a temporary failure", step)
			}
		}

		w.set(nil)
		w.hourly(0)
		handled += w.poll().out
		if handled != w.site.Records() {
			t.Errorf("%d records were handled, which are not the archive's %d", strings.Count(handled, "\n"),
				strings.Count(w.site.Records(), "\n"))
		}
		if !testing.Short() && min(seen["0"], seen["1"], seen["3"], seen["4"], seen["repeat"]) == 0 {
			t.Errorf("some outcome never occurred: %v", seen)
		}
	})
}

// TestMutations changes every byte of a site in turn.
func TestMutations(t *testing.T) {
	site := sitetest.New(t, 2)
	site.Add(2)
	site.UseKey("k2")
	sitetest.Check(t, site.Rotate(sitetest.Key("k1").Public, io.Discard))
	site.Add(1)
	want, files := site.Records(), sitetest.Files(t, site.Site)
	random := rand.New(rand.NewPCG(3, 4))
	w := world{t: t, Options: Options{Pins: pins("k2"), Location: string(site.Site)}}
	for _, path := range []string{wire.HeadPath, wire.PagePath(0), wire.PagePath(1)} {
		file, err := os.OpenFile(site.Site.Path(path), os.O_WRONLY, 0)
		sitetest.Check(t, err)
		for at, original := range []byte(files[path]) {
			_, err := file.WriteAt([]byte{original ^ 1<<random.IntN(8)}, int64(at))
			sitetest.Check(t, err)
			var out strings.Builder
			err = w.print(&out)
			// A page that no longer parses may be made up for from the head.
			if err == nil && (out.String() != want || path == wire.HeadPath) || err != nil && out.Len() > 0 {
				t.Fatalf("%s, byte %d: %v\n%s", path, at, err, out.String())
			}
			_, err = file.WriteAt([]byte{original}, int64(at))
			sitetest.Check(t, err)
		}
		sitetest.Check(t, file.Close())
	}
}

func FuzzDecodeHead(f *testing.F) {
	published := sitetest.New(f, 2)
	published.Add(3)
	good := sitetest.Files(f, published.Site)[wire.HeadPath]
	f.Add([]byte(good))
	f.Fuzz(func(t *testing.T, data []byte) {
		if head, err := site.DecodeHeadUnverified(data); err == nil &&
			len(head.Records) != int(min(head.Count(), wire.HeadRecords)) {
			t.Errorf("%d records for a count of %d", len(head.Records), head.Count())
		}
		if head, err := site.DecodeHead(data, wire.NewKeyring(published.Key.Public)); err == nil && head.Count() != 3 {
			t.Errorf("verified a head with a count of %d", head.Count())
		}
	})
}
