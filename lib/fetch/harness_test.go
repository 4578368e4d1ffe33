package fetch

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// server records the requests that its handler gets.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	handler  http.HandlerFunc
	requests []*http.Request
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{handler: handler}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		handler := s.handler
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) answer(handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

// take returns the requests since it was last called.
func (s *server) take() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.requests
	s.requests = nil
	return taken
}

func feedOf(titles ...string) string {
	text := "<rss><channel>"
	for _, title := range titles {
		text += fmt.Sprintf("<item><title>%s</title><guid>%[1]s</guid></item>", title)
	}
	return text + "</channel></rss>"
}

// reply takes headers as "Name: value".
func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/xml")
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			w.Header().Set(name, value)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

var oneItem = reply(200, feedOf("a"))

// curator runs a registry again and again, by a clock that the test moves.
type curator struct {
	*testing.T
	Options
	dir, registry string
	time          fakeClock
}

// fakeClock moves only when it is set or waited for.
type fakeClock struct {
	mu  sync.Mutex
	now time.Time
}

func (c *fakeClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *fakeClock) WaitUntil(_ context.Context, t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.After(c.now) {
		c.now = t
	}
}

func (c *fakeClock) add(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
}

// newCurator names the sources s0, s1 and so on. After a line break, each URL may have more keys.
func newCurator(t *testing.T, urls ...string) *curator {
	c := &curator{T: t, dir: t.TempDir(), registry: "contact = 'https://example.org/me'\n"}
	c.Options = Options{Cache: filepath.Join(c.dir, "cache"), clock: &c.time}
	c.time.now = time.Date(2026, 1, 2, 3, 4, 5, 1, time.UTC)
	for i, entry := range urls {
		address, more, _ := strings.Cut(entry, "\n")
		c.registry += fmt.Sprintf("[[source]]\nid = 's%d'\nurl = '%s'\n%s\n", i, address, more)
	}
	return c
}

// fakeInternet makes public.example a public host that is really the server.
// Any other name resolves to the server's loopback address, guard and all.
func (c *curator) fakeInternet(s *server) {
	c.adjust = func(t *http.Transport, d *net.Dialer) {
		t.Proxy = http.ProxyURL(nil)
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			if address == "public.example:80" {
				return new(net.Dialer).DialContext(ctx, network, s.Listener.Addr().String())
			}
			return d.DialContext(ctx, network, s.Listener.Addr().String())
		}
	}
}

func (c *curator) useProxy(s *server) {
	proxy, _ := url.Parse(s.URL)
	c.adjust = func(t *http.Transport, _ *net.Dialer) { t.Proxy = http.ProxyURL(proxy) }
}

type outcome struct {
	err            error
	stdout, stderr string
	report         string
	items          []item.Item
	sources        []item.Report
}

func (o outcome) titles() string {
	var all []string
	for _, it := range o.items {
		all = append(all, it.Title)
	}
	return strings.Join(all, " ")
}

func decodeLines[T any](t *testing.T, text string) (all []T) {
	for line := range strings.Lines(text) {
		var v T
		sitetest.Check(t, json.Unmarshal([]byte(line), &v))
		all = append(all, v)
	}
	return all
}

// after moves the clock and runs.
func (c *curator) after(d time.Duration) outcome {
	c.Helper()
	c.time.add(d)
	sitetest.WriteFiles(c.T, c.dir, map[string]string{"feeds.toml": c.registry})
	reg, err := registry.Load(filepath.Join(c.dir, "feeds.toml"))
	sitetest.Check(c.T, err)
	var stdout, stderr, report strings.Builder
	c.Report = &report
	c.Log = sitetest.Log(&stderr)
	err = Run(reg, c.Options, &stdout)
	return outcome{err, stdout.String(), stderr.String(), report.String(),
		decodeLines[item.Item](c.T, stdout.String()), decodeLines[item.Report](c.T, report.String())}
}

// asks moves the clock, runs, and checks how many requests the server got.
func (c *curator) asks(s *server, d time.Duration, want int) outcome {
	c.Helper()
	o := c.after(d)
	if got := len(s.take()); got != want {
		c.Errorf("after %s: %d requests, want %d\n%s", d, got, want, o.stderr)
	}
	return o
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is missing from %q", want, text)
	}
}

func rss(body string) string { return "<rss><channel>" + body + "</channel></rss>" }
