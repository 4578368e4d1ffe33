//go:build bench

package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// TestLatency fetches 10,000 feeds from hosts that are slow, or silent. nginx
// cannot delay a response, so the server is Go's.
func TestLatency(t *testing.T) {
	feeds, hosts := scaled(10_000), scaled(500)
	b := newBench(t)
	var bodies []string
	for n := range 99 {
		bodies = append(bodies, feed{site: n, items: 25, content: 2600}.text())
	}
	var lastAnswer atomic.Int64
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mode, name, _ := strings.Cut(r.URL.Path[1:], "/")
		n, _ := strconv.Atoi(name)
		if mode == "hang" && n%hosts == 0 {
			<-r.Context().Done()
			return
		}
		if mode != "quick" {
			time.Sleep(200 * time.Millisecond)
		}
		w.Header().Set("Content-Type", "application/xml")
		w.Header().Set("Content-Length", strconv.Itoa(len(bodies[n%len(bodies)])))
		_, _ = io.WriteString(w, bodies[n%len(bodies)])
		lastAnswer.Store(time.Now().UnixNano())
	})}
	defer server.Close()
	addresses := make([]net.Addr, hosts)
	for n := range hosts {
		l, err := net.Listen("tcp", host(n)+":0")
		sitetest.Check(t, err)
		addresses[n] = l.Addr()
		go func() { _ = server.Serve(l) }()
	}
	// fetch times a registry of every so many of the feeds.
	fetch := func(mode string, step int) float64 {
		var registry strings.Builder
		for n := 0; n < feeds; n += step {
			fmt.Fprintf(&registry, "[[source]]\nid = \"s%d\"\nurl = \"http://%s/%s/%[1]d\"\n", n, addresses[n%hosts], mode)
		}
		b.write("feeds.toml", registry.String())
		return b.race(1, job{"rm -rf cache", "{ " + watch("rsas-fetch feeds.toml") + " || true; } | wc -l > count"})[0]
	}
	name := fmt.Sprintf("Fetch %d feeds, ", feeds)
	row(name+"no latency", "%.1f s; %s", fetch("quick", 1), b.peak("fetch"))
	b.want("cat count", 25*feeds)
	slow := fetch("slow", 1)
	row(name+"200 ms of latency", "%.1f s; %s", slow, b.peak("fetch"))
	b.want("cat count", 25*feeds)

	hanging := fetch("hang", 1)
	rest, peak := hanging-time.Since(time.Unix(0, lastAnswer.Load())).Seconds(), b.peak("fetch")
	b.want("cat count", 25*(feeds-(feeds+hosts-1)/hosts))
	row(name+"200 ms, one host hanging", "%.1f s (%.2f×), the rest fetched by %.1f s; that host alone takes %.1f s; %s",
		hanging, hanging/slow, rest, fetch("hang", hosts), peak)
}
