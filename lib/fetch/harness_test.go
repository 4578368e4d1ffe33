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
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// server records the requests that its handler gets.
type server struct {
	URL      string
	mu       sync.Mutex
	handler  http.HandlerFunc
	requests []*http.Request
}

// servers has every host of the network that exists only in memory.
var servers = map[string]*server{}

func serve(_ *testing.T, handler http.HandlerFunc) *server {
	host := fmt.Sprintf("host%d.localhost", len(servers))
	servers[host] = &server{URL: "http://" + host, handler: handler}
	return servers[host]
}

// serveOnLoopback is for the tests of real connections.
func serveOnLoopback(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{handler: handler}
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	s.URL = listening.URL
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	handler := s.handler
	s.requests = append(s.requests, r)
	s.mu.Unlock()
	handler(w, r)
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
	now           time.Time
	// outbox is set if runs ask for it.
	outbox bool
	// network, if set, connects to servers on loopback, in real time.
	network client.Network
}

// at does some work when the clock has moved by d, which may be back. The clock then moves only by waiting.
func (c *curator) at(d time.Duration, work func(*testing.T)) {
	synctest.Test(c.T, func(t *testing.T) {
		time.Sleep(time.Until(c.now.Add(d)))
		work(t)
		c.now = time.Now()
	})
}

func memoryNetwork(t *testing.T) client.Network {
	all := httptest.NewTestServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		servers[r.Host].ServeHTTP(w, r)
	}))
	dial := all.Client().Transport.(*http.Transport).DialContext
	return func(t *http.Transport, _ *net.Dialer) { t.Proxy, t.DialContext = http.ProxyURL(nil), dial }
}

// newCurator names the sources s0, s1 and so on. After a line break, each URL may have more keys.
func newCurator(t *testing.T, urls ...string) *curator {
	c := &curator{T: t, dir: t.TempDir(), registry: "contact = 'https://example.org/me'\n"}
	c.Options = Options{Cache: filepath.Join(c.dir, "cache"), State: filepath.Join(c.dir, "state")}
	c.now = time.Date(2026, 1, 2, 3, 4, 5, 1, time.UTC)
	for i, entry := range urls {
		address, more, _ := strings.Cut(entry, "\n")
		c.registry += fmt.Sprintf("[[source]]\nid = 's%d'\nurl = '%s'\n%s\n", i, address, more)
	}
	return c
}

// fakeInternet makes public.example a public host that is really the server.
// Any other name resolves to the server's loopback address, guard and all.
func (c *curator) fakeInternet(s *server) {
	c.network = func(t *http.Transport, d *net.Dialer) {
		t.Proxy = http.ProxyURL(nil)
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			if address == "public.example:80" {
				return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(s.URL, "http://"))
			}
			return d.DialContext(ctx, network, strings.TrimPrefix(s.URL, "http://"))
		}
	}
}

func (c *curator) useProxy(s *server) {
	proxy, _ := url.Parse(s.URL)
	c.network = func(t *http.Transport, _ *net.Dialer) { t.Proxy = http.ProxyURL(proxy) }
}

type ending struct {
	err            error
	stdout, stderr string
	report         string
	items          []item.Item
	sources        []item.Report
	waiting        []string
}

func (o ending) titles() string {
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
func (c *curator) after(d time.Duration) ending {
	c.Helper()
	sitetest.WriteFiles(c.T, c.dir, map[string]string{"feeds.toml": c.registry})
	reg, err := registry.Load(filepath.Join(c.dir, "feeds.toml"))
	sitetest.Check(c.T, err)
	var stdout, stderr, report strings.Builder
	c.Report = &report
	c.Log = sitetest.Log(&stderr)
	var waiting []string
	fetch := func(network client.Network) {
		if r := (&run{Options: c.Options, network: network}); c.outbox {
			waiting, err = r.toOutbox(reg)
		} else {
			err = r.toStream(reg, &stdout)
		}
	}
	if c.network != nil {
		fetch(c.network)
	} else {
		c.at(d, func(t *testing.T) { fetch(memoryNetwork(t)) })
	}
	return ending{err, stdout.String(), stderr.String(), report.String(),
		decodeLines[item.Item](c.T, stdout.String()), decodeLines[item.Report](c.T, report.String()), waiting}
}

// asks moves the clock, runs, and checks how many requests the server got.
func (c *curator) asks(s *server, d time.Duration, want int) ending {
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
