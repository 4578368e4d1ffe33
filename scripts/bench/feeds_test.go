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

const fresh = "rm -rf cache public; rsas-pack --init --site public --key k1.key"

// TestPeers publishes 1,000 feeds, first anew and then unchanged.
func TestPeers(t *testing.T) {
	const feeds, hosts = 1000, 250
	b := newBench(t)
	port := b.nginx(hosts)
	registry, sfeedrc, urls, size := `interval = "0s"`+"\n", "", "", 0
	for n := range feeds {
		text, url := usualFeed(n), fmt.Sprintf("http://%s:%d/feeds/%d.xml", host(n%hosts), port, n)
		b.write(fmt.Sprintf("feeds/%d.xml", n), text)
		registry += fmt.Sprintf("[[source]]\nid = \"s%d\"\nurl = %q\n", n, url)
		sfeedrc += fmt.Sprintf("feed s%d %s\n", n, url)
		urls, size = urls+url+"\n", size+len(text)
	}
	b.write("feeds.toml", registry)
	b.write("sfeedrc", "sfeedpath=$PWD/sfeed\nmaxjobs=16\nfeeds() {\n"+sfeedrc+"}\n")
	b.write("urls", urls)
	b.write("newsboat.conf", "reload-threads 16\n")
	ours := watch("rsas-fetch feeds.toml") + " | " + pack("public")
	const sfeed, newsboat, script = "sfeed_update sfeedrc", "newsboat -C newsboat.conf -u urls -c newsboat.db -x reload", "rsas-publish feeds.toml public k1.key"
	show := func(name string, s []float64) {
		row(name, "%.2f s; sfeed_update %.1f s (%.1f×), newsboat %.1f s (%.1f×); rsas-publish %.2f s; %s",
			s[0], s[1], s[1]/s[0], s[2], s[2]/s[0], s[3], b.peak("fetch", "mint", "sign", "pack"))
		b.want("rsas-verify --pin k1.pub public | wc -l", feeds*25)
		b.want("cat sfeed/* | wc -l", feeds*25)
	}
	show(fmt.Sprintf("First publication, %d MB", size/1e6),
		b.race(3, job{fresh, ours}, job{"rm -rf sfeed", sfeed}, job{"rm -f newsboat.db", newsboat}, job{fresh, script}))
	show("Every feed unchanged", b.race(3, job{"", ours}, job{"", sfeed}, job{"", newsboat}, job{"", script}))
	b.want("sleep 0.3; : > access.log; "+ours+`; sleep 0.3; grep -c '" 304 ' access.log`, feeds)
}

// TestLatency fetches 10,000 feeds from hosts that are slow, or silent. nginx
// cannot delay a response, so the server is Go's.
func TestLatency(t *testing.T) {
	const feeds, hosts = 10_000, 500
	b := newBench(t)
	var bodies []string
	for n := range 99 {
		bodies = append(bodies, usualFeed(n))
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
