//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
)

// TestScale compares an archive of 10,000 records with one of 1,000,000.
func TestScale(t *testing.T) {
	b := newBench(t)
	port := b.nginx(1)
	var runs, scripts, polls []job
	const rounds = 21 // enough to freeze a page, and so to rewrite part of the index
	for site, n := range []int{10_000, 1_000_000} {
		site := fmt.Sprint("site", site)
		b.writeItems("items", 0, n)
		s := b.race(1, job{"rsas-pack --init --key k1.key --cadence 1s --site " + site, "< items " + pack(site)})
		row(fmt.Sprintf("Mint, sign and pack %d new records", n), "%.1f s; %s", s[0], b.peak("mint", "sign", "pack"))

		next := fmt.Sprintf("i=$(cat %s.round 2>/dev/null || echo 0); echo $((i + 1)) > %[1]s.round; ", site)
		follow := fmt.Sprintf("rsas-verify --pin k1.pub --max-age 1d --since now --state %s.state http://%s:%d/%[1]s", site, host(0), port)
		b.sh(follow)
		runs = append(runs, job{next + "cp more.$i new", "< new " + pack(site)})
		polls = append(polls, job{"sleep 0.5", follow + " > delivered"})
		scripts = append(scripts, job{next + `jq -s '{version: "https://jsonfeed.org/version/1.1", items: map({id: .guid, title, summary})}' more.$i > feed.json`,
			"rsas-publish feeds.toml " + site + " k1.key"})
	}
	for i := range 2 * rounds {
		b.writeItems(fmt.Sprint("more.", i), 2e6+50*i, 2e6+50*(i+1))
	}
	b.write("feeds.toml", "[[source]]\nid = \"s0\"\nurl = \"feed.json\"\n")
	show := func(name string, s []float64) {
		row(name, "%.1f ms at 10,000, %.1f ms at 1,000,000 (%.2f×)", s[0]*1e3, s[1]*1e3, s[1]/s[0])
	}
	s := b.race(rounds, runs[0], runs[1], polls[0], polls[1])
	b.want("wc -l < delivered", 50)
	show("A run with 50 new items", s[:2])
	show("A follower's poll for them", s[2:])
	show("rsas-publish with 50 new items", b.race(rounds, scripts...))

	s = b.race(3, job{"rm -rf cache", watch("rsas-mint --site site1 < new")}, job{"", watch("rsas-verify --pin k1.pub --max-age 1d site1 > /dev/null")})
	row("Rebuild the cache at 1,000,000", "%.1f s; verifying takes %.1f s; %s; site %s MB, cache %s MB", s[0], s[1], b.peak("mint", "verify"),
		b.sh("du -sB MB site1 | tr -dc 0-9 | sed s/.$//"), b.sh("du -sB MB cache | tr -dc 0-9"))
}

// TestPaths times everything else that users call, at a usual size and at ten times that.
func TestPaths(t *testing.T) {
	b := newBench(t)
	paths := []struct {
		name string
		job
	}{
		{"--explain, 25,000 items", job{"", "rsas-mint --site public --explain < items"}},
		{"mint, 25,000 items with new guids", job{`sed 's/urn:item/urn:other/' items > moved`, "rsas-mint --site public < moved"}},
		{"mint, 5,000 items with one title and link, half of them held", job{"", "rsas-mint --site public < twins"}},
		{"verify --jq, 25,000 records", job{"", "rsas-verify --pin k1.pub --jq '{title, at: $position}' public"}},
		{"verify as a filter, 25,000 records", job{"rsas-verify --pin k1.pub public > signed", "rsas-verify --pin k1.pub < signed"}},
		{"verify --mirror, 25,000 records", job{"rm -rf mirror", "rsas-verify --pin k1.pub --mirror mirror public"}},
		{"pack --rotate, 25,000 records", job{"rm -rf copy k2.key; cp -R public copy; rsas-sign --new-key k2.key --kid k2", "rsas-pack --force --rotate k1.pub --site copy --key k2.key"}},
		{"--from-opml, 1,000 feeds", job{"", "rsas-fetch --from-opml feeds.opml"}},
		{"--check, 1,000 sources", job{"rsas-fetch --from-opml feeds.opml > feeds.toml", "rsas-fetch --check feeds.toml"}},
		{"fetch, a 2 MB podcast feed", job{"rm -rf cache/fetch", "rsas-fetch podcast.toml"}},
		{"the same with a jq", job{"", "rsas-fetch filtered.toml"}},
	}
	results := make([]string, len(paths))
	for _, scale := range []int{1, 10} {
		b.writeItems("items", 0, 25_000*scale)
		var opml, twins strings.Builder
		for n := range 1000 * scale {
			fmt.Fprintf(&opml, `<outline text="Folder"><outline text="Blog" xmlUrl="https://site%d.example/feed"/></outline>`, n)
		}
		for n := range 5000 * scale {
			fmt.Fprintf(&twins, `{"source":"twins","title":"Status","link":"https://example.org/status","summary":"Event %d"}`+"\n", n)
		}
		b.write("feeds.opml", "<opml><body>"+opml.String()+"</body></opml>")
		b.write("twins", twins.String())
		b.write("podcast.xml", feed{site: 1, items: 550 * scale, content: 2500}.text())
		b.write("podcast.toml", "[[source]]\nid = \"p\"\nurl = \"podcast.xml\"\n")
		b.sh(`{ cat podcast.toml; echo "jq = 'select(.title | test(\"q\"))'"; } > filtered.toml`)
		b.sh(fresh + "; { cat items; sed -n '1~2p' twins; } | " + pack("public"))
		for i, p := range paths {
			s := b.race(3, job{p.prepare, watch(p.run) + " > /dev/null"})
			results[i] += fmt.Sprintf("; %d×: %.0f ms, %s", scale, s[0]*1e3, b.peak(strings.TrimPrefix(strings.Fields(p.run)[0], "rsas-")))
		}
	}
	for i, p := range paths {
		row(p.name, "%s", results[i][2:])
	}

	var starts []string
	for _, command := range []string{"rsas-fetch --version", "rsas-mint --site public", "rsas-sign --key k1.key", "rsas-pack --site public --key k1.key", "rsas-verify --pin k1.pub"} {
		s := b.race(3, job{"", "for i in {1..50}; do " + command + " < /dev/null || true; done"})
		starts = append(starts, fmt.Sprintf("%s %.1f ms", strings.Fields(command)[0], s[0]*1e3/50))
	}
	row("Start-up on empty input", "%s", strings.Join(starts, ", "))
}
