//go:build bench

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

const publish = "rsas-publish feeds.toml public k1.key"

// serveFeeds writes feeds, and a registry of them as nginx serves them. It returns their URLs.
func (b *bench) serveFeeds(feeds []feed) []string {
	return b.serve(len(feeds), func(n int) string { return feeds[n].text() })
}

func (b *bench) serve(feeds int, text func(n int) string) (urls []string) {
	hosts := min(feeds, 250)
	port := b.nginx(hosts)
	for n := range feeds {
		b.writeServed(fmt.Sprintf("feeds/%d.xml", n), text(n))
		urls = append(urls, fmt.Sprintf("http://%s:%d/feeds/%d.xml", host(n%hosts), port, n))
	}
	b.write("feeds.toml", registry(len(urls), func(n int) string { return urls[n] }))
	return urls
}

func (b *bench) writeFeed(name string, f feed) { b.writeServed(name, f.text()) }

// writeServed also writes the gzip that nginx sends: a host's compressing is not our work.
func (b *bench) writeServed(name, text string) {
	b.write(name, text)
	b.write(name+".gz", gzipped(text))
}

// TestPeers publishes real-looking feeds, first anew and then unchanged.
func TestPeers(t *testing.T) {
	b := newBench(t)
	feeds := realLooking(scaled(realFeeds))
	b.comparePeers(b.serveFeeds(feeds))
	items := len(feeds) * realItems / realFeeds
	b.want("rsas-verify --pin k1.pub public | wc -l", items)
	b.want("cat sfeed/* | wc -l", items)
}

// TestRealFeeds does the same with the real feeds in $CORPUS, each served as often as it takes to have as many.
func TestRealFeeds(t *testing.T) {
	if os.Getenv("CORPUS") == "" {
		t.Skip("CORPUS is not set")
	}
	b := newBench(t)
	files := strings.Split(b.sh(`find "$CORPUS"/identity/{real,long} -name '*.xml' | sort`), "\n")
	b.comparePeers(b.serve(scaled(realFeeds), func(n int) string {
		text, err := os.ReadFile(files[n%len(files)])
		sitetest.Check(t, err)
		return string(text)
	}))
}

func (b *bench) comparePeers(urls []string) {
	var sfeedrc strings.Builder
	for n, url := range urls {
		fmt.Fprintf(&sfeedrc, "feed s%d %s\n", n, url)
	}
	b.write("sfeedrc", "sfeedpath=$PWD/sfeed\nmaxjobs=16\nfeeds() {\n"+sfeedrc.String()+"}\n")
	b.write("urls", strings.Join(urls, "\n")+"\n")
	b.write("newsboat.conf", "reload-threads 16\n")
	b.sh(`sed 's|http://[^/]*/||' feeds.toml > files.toml`) // for profiling without nginx
	row("Workload", "%d feeds, %.1f MB, %.1f MB as gzip; %s in legacy charsets; the largest %.1f MB",
		len(urls), b.number("cat feeds/*.xml | wc -c")/1e6, b.number("cat feeds/*.gz | wc -c")/1e6,
		b.sh(`head -qn 1 feeds/*.xml | grep -Evic "utf-8|^<[^?]" || true`),
		b.number("stat -c %s feeds/* | sort -n | tail -1")/1e6)

	const sfeed = "sfeed_update sfeedrc"
	const newsboat = "newsboat -C newsboat.conf -u urls -c newsboat.db -x reload"
	compare := func(name string, before ...string) {
		s := b.race(3, job{before[0], publish}, job{before[1], sfeed})
		s = append(s, b.race(1, job{before[2], newsboat})...)
		row(name, "rsas-publish %.2f s; sfeed_update %.1f s (%.1f×), newsboat %.1f s (%.1f×)",
			s[0], s[1], s[1]/s[0], s[2], s[2]/s[0])
		row("The same, by stage", "%s", b.stages(job{before[0], publish}))
	}
	compare("First publication", fresh, "rm -rf sfeed", "rm -f newsboat.db")
	compare("Every feed unchanged", "", "", "")
	b.want("sleep 0.3; : > access.log; "+publish+`; sleep 0.3; grep -c '" 304 ' access.log`, len(urls))
	row("Published", "%s records; sfeed_update has %s", b.sh(countRecords), b.sh("cat sfeed/* | wc -l"))
}
