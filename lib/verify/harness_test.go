package verify

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// world is a publisher, a host and a consumer that share one clock.
type world struct {
	t    *testing.T
	site *sitetest.Site
	Options
	// Output says how poll prints. Its Deliver is set for each poll, unless a test has set it.
	Output
	clock time.Time
	slept time.Duration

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

// print polls, and writes what is delivered to out.
func (w *world) print(out io.Writer) error {
	output := w.Output
	if output.Deliver == nil {
		output.Deliver = writeTo(out)
	}
	return Print(w.t.Context(), w.Options, output)
}

func writeTo(out io.Writer) func(Text) error {
	return func(text Text) error {
		in, err := text.Reader()
		if err == nil {
			_, err = io.Copy(out, in)
		}
		return err
	}
}

func (w *world) jq(program string) {
	w.t.Helper()
	var err error
	w.JQ, err = CompileJQ(program)
	sitetest.Check(w.t, err)
}

// serve returns the URL of a plain host for a site.
func serve(t *testing.T, s *sitetest.Site) string {
	server := httptest.NewServer(http.FileServer(http.Dir(s.Site)))
	t.Cleanup(server.Close)
	return server.URL
}

func newWorld(t *testing.T, pageSize int) *world {
	w := &world{t: t, site: sitetest.Unmade(t), clock: time.Now()}
	w.site.Now = func() time.Time { return w.clock }
	sitetest.Check(t, w.site.Init(pageSize))
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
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
	t.Cleanup(server.Close)
	w.Options = Options{
		Pins: pins("k1"), Location: server.URL + "/news/", State: filepath.Join(t.TempDir(), "state"),
		now: w.site.Now,
		after: func(d time.Duration) <-chan time.Time {
			w.clock, w.slept = w.clock.Add(d), w.slept+d
			return time.After(0)
		},
	}
	return w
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
	w.clock = w.clock.Add(time.Hour)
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
	w.mu.Lock()
	defer w.mu.Unlock()
	requests := strings.Join(slices.Sorted(slices.Values(w.requests)), " ")
	w.requests = nil
	return outcome{diag.StatusOf(err), out.String(), fmt.Sprint(log.String(), err, diag.HintOf(err)), requests}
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
