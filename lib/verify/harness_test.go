package verify

import (
	"bytes"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// world is a publisher, its hosts and a consumer. It is made inside [synctest.Test],
// where they share a clock that only sleeping moves, and a network in memory.
type world struct {
	t    *testing.T
	site *sitetest.Site
	Options
	// hosts has a handler for each host name.
	hosts *http.ServeMux
	named int

	mu sync.Mutex
	// intercept may answer a request for a path in place of the site.
	intercept func(w http.ResponseWriter, r *http.Request, path string) bool
	requests  []string
}

func pins(kids ...string) (lines []string) {
	for _, kid := range kids {
		lines = append(lines, sitetest.Key(kid).Public.String())
	}
	return lines
}

// print polls, and writes the records to out as one batch.
func (w *world) print(out io.Writer) error {
	return FollowBatches(w.t.Context(), w.Options, math.MaxInt, func(all []Record) error {
		var text []byte
		for _, r := range all {
			text = append(append(text, r.Bytes...), '\n')
		}
		_, err := out.Write(text)
		return err
	})
}

// host returns the URL of a new host.
func (w *world) host(handler http.Handler) string {
	w.named++
	name := fmt.Sprintf("host%d.example.com", w.named)
	w.hosts.Handle(name+"/", handler)
	return "http://" + name
}

// serve returns the URL of a plain host for a site.
func (w *world) serve(s *sitetest.Site) string { return w.host(http.FileServer(http.Dir(s.Site))) }

func newWorld(t *testing.T, pageSize int) *world {
	time.Sleep(time.Until(time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC))) // past the dates of sitetest's items
	w := &world{t: t, site: sitetest.New(t, pageSize), hosts: http.NewServeMux()}
	home := w.host(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		path := strings.TrimPrefix(r.URL.Path, "/news/")
		w.mu.Lock()
		intercept, site := w.intercept, w.site.Site
		w.requests = append(w.requests, strings.TrimSuffix(filepath.Base(path), ".json"))
		w.mu.Unlock()
		if intercept != nil && intercept(rw, r, path) {
			return
		}
		if data, err := os.ReadFile(site.Path(path)); err == nil {
			serveFile(rw, r, data)
		} else {
			http.NotFound(rw, r)
		}
	}))
	w.Options = Options{
		Pins: pins("k1"), Location: home + "/news/", State: filepath.Join(t.TempDir(), "state"),
		Client: httptest.NewTestServer(t, w.hosts).Client(),
	}
	return w
}

// document is a signed file, taken apart.
type document = map[string]any

// resigned returns one of the site's files, changed and then signed by k1.
func (w *world) resigned(path string, change func(document)) string {
	w.t.Helper()
	raw, err := os.ReadFile(w.site.Site.Path(path))
	sitetest.Check(w.t, err)
	var d document
	sitetest.Check(w.t, json.Unmarshal(raw, &d))
	change(d)
	delete(d, "sig")
	delete(d, "kid")
	unsigned, err := json.Marshal(d)
	sitetest.Check(w.t, err)
	signed, err := wire.Sign(sitetest.Key("k1"), unsigned)
	sitetest.Check(w.t, err)
	return string(signed)
}

// resign replaces one of the site's files by what resigned makes of it.
func (w *world) resign(path string, change func(document)) {
	w.t.Helper()
	sitetest.WriteFiles(w.t, w.site.Site, map[string]string{path: w.resigned(path, change)})
}

// dated is a change that dates a document some time from now.
func dated(d time.Duration) func(document) {
	return func(doc document) { doc["generated_at"] = wire.Floor(time.Now().Add(d)).String() }
}

// rotate retires k1 for k2.
func (w *world) rotate() {
	w.t.Helper()
	w.site.UseKey("k2")
	sitetest.Check(w.t, w.site.Rotate(sitetest.Key("k1").Public, io.Discard))
}

func serveFile(w http.ResponseWriter, r *http.Request, data []byte) {
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func (w *world) set(intercept func(http.ResponseWriter, *http.Request, string) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.intercept = intercept
}

// answer makes the host give one path a fixed answer.
func (w *world) answer(path string, status int, body string) {
	w.set(func(rw http.ResponseWriter, _ *http.Request, asked string) bool {
		if asked == path {
			rw.WriteHeader(status)
			_, _ = io.WriteString(rw, body)
		}
		return asked == path
	})
}

// hourly moves the clock by one cadence and publishes n records.
func (w *world) hourly(n int) {
	time.Sleep(time.Hour)
	w.site.Add(n)
}

type outcome struct {
	status        diag.Status
	out, messages string
	requests      string // sorted
}

func (w *world) poll() outcome {
	var out, log strings.Builder
	w.Log = sitetest.Log(&log)
	err := w.print(&out)
	return outcome{diag.StatusOf(err), out.String(), fmt.Sprint(log.String(), err, diag.HintOf(err)), w.asked()}
}

// asked returns the names of the files that were requested since the last call, sorted.
func (w *world) asked() string {
	synctest.Wait() // for requests that a failed run left on their way
	w.mu.Lock()
	defer w.mu.Unlock()
	names := strings.Join(slices.Sorted(slices.Values(w.requests)), " ")
	w.requests = nil
	return names
}

// expect polls and checks the outcome. For requests, "*" is anything.
func (w *world) expect(status diag.Status, records int, requests, message string) outcome {
	w.t.Helper()
	o := w.poll()
	if n := strings.Count(o.out, "\n"); o.status != status || n != records || requests != "*" && o.requests != requests ||
		!strings.Contains(o.messages, message) {
		w.t.Fatalf("exit %d with %d records after requests %q; want %d, %d, %q and %q\n%s", o.status, n, o.requests, status,
			records, requests, message, o.messages)
	}
	return o
}
