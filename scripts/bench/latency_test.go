//go:build bench

package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// TestLatency fetches 10,000 feeds from hosts that are slow, or silent. nginx
// cannot delay a response, so the server is Go's.
func TestLatency(t *testing.T) {
	const feeds, hosts = 10_000, 500
	b := newBench(t)
	var bodies []string
	for n := range 99 {
		bodies = append(bodies, feed{site: n, items: 25, content: 2600}.text())
	}
	var registry strings.Builder
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mode, name, _ := strings.Cut(r.URL.Path[1:], "/")
		n, _ := strconv.Atoi(name)
		if mode == "hang" && n%hosts == 0 {
			<-r.Context().Done()
		} else if mode != "quick" {
			time.Sleep(200 * time.Millisecond)
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(bodies[n%len(bodies)])))
		_, _ = io.WriteString(w, bodies[n%len(bodies)])
	})}
	defer server.Close()
	addresses := make([]net.Addr, hosts)
	for n := range hosts {
		l, err := net.Listen("tcp", host(n)+":0")
		sitetest.Check(t, err)
		addresses[n] = l.Addr()
		go func() { _ = server.Serve(l) }()
	}
	for n := range feeds {
		fmt.Fprintf(&registry, "[[source]]\nid = \"s%d\"\nurl = \"http://%s/MODE/%[1]d\"\n", n, addresses[n%hosts])
	}
	for _, mode := range [][2]string{{"quick", "no latency"}, {"slow", "200 ms of latency"}, {"hang", "200 ms, one host hanging"}} {
		b.write("feeds.toml", strings.ReplaceAll(registry.String(), "MODE", mode[0]))
		s := b.race(1, job{"rm -rf cache", watch("rsas-fetch feeds.toml") + " | wc -l > count"})
		row("Fetch 10,000 feeds, "+mode[1], "%.1f s, %s items; %s", s[0], b.sh("cat count"), b.peak("fetch"))
	}
}
