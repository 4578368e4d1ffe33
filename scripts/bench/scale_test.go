//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/diag"
)

// TestScale builds archives of 10,000, 300,000 and 1,000,000 records, and compares the first with the last.
func TestScale(t *testing.T) {
	b := newBench(t)
	port := b.nginx(1)
	// Each site is in a directory of its own, with its key.
	build := func(dir string, n int) {
		b.writeItems("items", 0, n)
		s := b.race(1, job{
			"mkdir " + dir + "; cd " + dir + `; rsas-sign --new-key k1.key > k1.pub
				rsas-pack --init --key k1.key --cadence 1s --site public`,
			"cd " + dir + "; < ../items " + pipeline + "; mv peak.* ..",
		})
		row(fmt.Sprintf("Mint, sign and pack %d new records", n), "%.1f s; %s", s[0], b.peak("mint", "sign", "pack"))
		b.want("jq .count "+dir+"/public/rsas/feed.json", n)
	}
	small, large := scaled(10_000), scaled(1_000_000)
	build("small", small)
	build("medium", scaled(300_000))
	b.sh("rm -r medium")
	build("large", large)

	const rounds = 21 // enough to freeze a page, and so to rewrite part of the index
	for i := range 2 * rounds {
		b.writeItems(fmt.Sprint("more.", i), 2e6+50*i, 2e6+50*(i+1))
	}
	var runs, scripts, polls []job
	for _, dir := range []string{"small", "large"} {
		cd := "cd " + dir + "; "
		next := cd + "i=$(cat round 2>/dev/null || echo 0); echo $((i + 1)) > round; "
		follow := cd + "rsas-verify --pin k1.pub --max-age 1d --force --since now --state state " +
			fmt.Sprintf("http://%s:%d/%s/public", host(0), port, dir)
		b.sh(follow)
		b.write(dir+"/feeds.toml", "[[source]]\nid = \"s0\"\nurl = \"feed.json\"\n")
		runs = append(runs, job{next + "cp ../more.$i new", cd + "< new " + pipeline})
		polls = append(polls, job{"sleep 0.5", follow + " > delivered"})
		scripts = append(scripts, job{next + `jq -s '{version: "https://jsonfeed.org/version/1.1",
			items: map({id: .guid, title, summary})}' ../more.$i > feed.json`, cd + publish})
	}
	show := func(name string, s []float64) {
		row(name, "%.1f ms at %d, %.1f ms at %d (%.2f×)", s[0]*1e3, small, s[1]*1e3, large, s[1]/s[0])
	}
	s := b.race(rounds, runs[0], runs[1], polls[0], polls[1])
	b.want("wc -l < large/delivered", 50)
	show("A run with 50 new items", s[:2])
	show("A follower's poll for them", s[2:])
	show("rsas-publish with 50 new items", b.race(rounds, scripts...))

	s = b.race(1, job{"rm -rf cache", watch("rsas-mint --site large/public < large/new")},
		job{"", watch("rsas-verify --pin large/k1.pub --max-age 1d large/public | wc -l > count")})
	b.want("cat count", large+2*rounds*50)
	row(fmt.Sprint("Rebuild the cache at ", large), "%.1f s; verifying takes %.1f s; %s; site %.0f MB, cache %.0f MB",
		s[0], s[1], b.peak("mint", "verify"),
		b.number("du -sb large/public | cut -f 1")/1e6, b.number("du -sb cache | cut -f 1")/1e6)
}

// TestLargeFeed fetches one feed near the limit of size.
func TestLargeFeed(t *testing.T) {
	b := newBench(t)
	size := scaled(61e6)
	b.write("feeds.toml", fmt.Sprintf("[[source]]\nid = \"s\"\nurl = \"http://%s:%d/feed.xml\"\n", host(0), b.nginx(1)))
	measure := func(name, text string, items int) {
		b.write("feed.xml", text)
		s := b.race(1, job{"rm -rf cache", watch("rsas-fetch feeds.toml") + " | wc -l > count"})
		row(fmt.Sprintf("Fetch one feed of %.0f MB, %s", float64(len(text))/1e6, name), "%.1f s; %s", s[0], b.peak("fetch"))
		b.want("cat count", items)
	}
	for _, legacy := range []bool{false, true} {
		f := feed{items: 100, content: 5000}
		isLegacy := func() bool { return !strings.Contains(f.text()[:50], "utf-8") }
		for isLegacy() != legacy || legacy && newWriter(f.site).code != "ru" { // which doubles as UTF-8
			f.site++
		}
		f.items = size * f.items / len(f.text())
		measure(map[bool]string{false: "in UTF-8", true: "in windows-1251"}[legacy], f.text(), f.items)
	}
	for _, items := range []int{1, 1000} {
		var text strings.Builder
		for n := range items {
			fmt.Fprintf(&text, "<item><guid>%d</guid><description>%s</description></item>", n, strings.Repeat("&", size/items))
		}
		measure("all & in "+diag.Count(items, "item"), "<rss><channel>"+text.String()+"</channel></rss>", items)
	}
}

// TestDeploy sends one new record to a local directory that holds 20 pages, and to one that holds 2,000.
func TestDeploy(t *testing.T) {
	const pageSize, rounds = 100, 5
	b := newBench(t)
	for n := range rounds {
		b.writeItems(fmt.Sprint("more.", n), 2e6+n, 2e6+n+1)
	}
	for _, pages := range []int{20, scaled(2000)} {
		b.writeItems("items", 0, pages*pageSize)
		const deploy = "RCLONE_CONFIG=/dev/null rsas-deploy public remote"
		first := b.race(1, job{
			fmt.Sprint(fresh, " --page-size ", pageSize, "; rm -rf remote; mkdir remote; echo 0 > round; < items ",
				pipeline), deploy,
		})
		s := b.race(rounds,
			job{"i=$(cat round); echo $((i + 1)) > round; sleep 1; < more.$i " + pipeline, deploy},
			job{"", "RCLONE_CONFIG=/dev/null rclone lsjson -R remote > /dev/null"})
		b.want("rsas-verify --pin k1.pub remote | wc -l", pages*pageSize+rounds)
		row(fmt.Sprintf("Deploy one new record at %d pages of %d", pages, pageSize),
			"%.0f ms; one listing takes %.0f ms; the first deploy took %.1f s", s[0]*1e3, s[1]*1e3, first[0])
	}
}
