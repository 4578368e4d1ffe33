//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
)

const countRecords = "jq .count public/rsas/feed.json"

// registry lists n sources, whose url is given by a function.
func registry(n int, url func(int) string) string {
	var b strings.Builder
	b.WriteString(`interval = "0s"` + "\n")
	for i := range n {
		fmt.Fprintf(&b, "[[source]]\nid = \"s%d\"\nurl = %q\n", i, url(i))
	}
	return b.String()
}

// TestPaging publishes feeds that have moved on by ten pages since their last poll.
func TestPaging(t *testing.T) {
	const hosts, pages, pageSize = 20, 10, 10
	b := newBench(t)
	port, sources := b.nginx(hosts), scaled(20)
	growth(fmt.Sprintf("rsas-publish, %d sources paging back %d pages", sources, pages), func(times int) string {
		for site := range sources * times {
			f := feed{site: site, items: pageSize, content: 3000}
			b.writeFeed(fmt.Sprintf("before/%d.xml", site), f)
			for page := range pages {
				b.writeFeed(fmt.Sprintf("after/%d-%d.xml", site, page), f)
				f.first, f.older = f.first+pageSize, fmt.Sprintf("%d-%d.xml", site, page)
			}
			b.writeFeed(fmt.Sprintf("after/%d.xml", site), f)
		}
		b.write("feeds.toml", registry(sources*times, func(n int) string {
			return fmt.Sprintf("http://%s:%d/now/%d.xml", host(n%hosts), port, n)
		}))
		s := b.race(3, job{fresh + "; ln -sfn before now; " + publish + "; ln -sfn after now", publish})
		records := sources * times * pages * pageSize
		b.want(countRecords, records+sources*times*pageSize)
		return fmt.Sprintf("%.2f s for %d records", s[0], records)
	})
}

// TestOutbox publishes a week of hourly runs that were kept while a later stage was failing.
func TestOutbox(t *testing.T) {
	const runs, pageSize, changeEvery = 7 * 24, 20, 12
	b := newBench(t)
	growth(fmt.Sprintf("rsas-publish, %d waiting runs of %d sources", runs, scaled(100)), func(times int) string {
		sources, records := scaled(100)*times, 0
		b.write("feeds.toml", registry(sources, func(n int) string { return fmt.Sprintf("feeds/%d.xml", n) }))
		b.sh(fresh)
		for run := range runs {
			for site := range sources {
				if run == 0 || (run+site)%changeEvery == 0 {
					first := (run + site%changeEvery) / changeEvery
					b.write(fmt.Sprintf("feeds/%d.xml", site), feed{site: site, first: first, items: pageSize}.text())
					records += map[bool]int{true: pageSize, false: 1}[run == 0]
				}
			}
			b.sh("rsas-fetch --site public --outbox feeds.toml > /dev/null")
		}
		size := b.number("du -sb cache/publications/*/outbox | cut -f 1")
		s := b.race(1, job{"", publish})
		b.want(countRecords, records)
		return fmt.Sprintf("%.1f s for %d records, from %.0f MB of outbox", s[0], records, size/1e6)
	})
}

// TestHeld times a run beside the held polls of a source, and the run that accepts them.
func TestHeld(t *testing.T) {
	const polls, flood = 20, 250
	b := newBench(t)
	growth(fmt.Sprintf("rsas-publish, %d held polls of %d items", polls, flood), func(times int) string {
		b.write("feeds.toml", registry(1, func(int) string { return "feed.xml" }))
		b.write("feed.xml", feed{items: 10}.text())
		b.sh(fresh + "; " + publish)
		for poll := range polls * times {
			b.write("feed.xml", feed{first: 10 + poll*flood, items: flood}.text())
			b.sh(publish)
		}
		s := b.race(1, job{"", publish}, job{"echo 'max_items = 250' >> feeds.toml", publish})
		b.want(countRecords, 10+polls*times*flood)
		return fmt.Sprintf("%.0f ms while they wait, %.1f s to publish them", s[0]*1e3, s[1])
	})
}

// TestQuiet compares unchanged runs of as many sources, with few items and with many.
func TestQuiet(t *testing.T) {
	b := newBench(t)
	sources, port := scaled(2000), b.nginx(250)
	var jobs []job
	for _, items := range []int{10, 500} {
		dir := fmt.Sprint("of-", items)
		for site := range 20 {
			b.writeFeed(fmt.Sprintf("%s/%d.xml", dir, site), feed{site: site, items: items})
		}
		b.write(dir+"/feeds.toml", registry(sources, func(n int) string {
			return fmt.Sprintf("http://%s:%d/%s/%d.xml?n=%d", host(n%250), port, dir, n%20, n)
		}))
		cd := "cd " + dir + "; "
		b.sh("sleep 1; " + cd + fresh + "; " + publish)
		b.want(cd+countRecords, sources*items)
		jobs = append(jobs, job{"", cd + "/usr/bin/time -f '%U %S' -o cpu " + publish})
	}
	s := b.race(5, jobs...)
	cpu := func(dir string) float64 { return b.number("awk '{print $1 + $2}' " + dir + "/cpu") }
	row(fmt.Sprintf("An unchanged run of %d sources", sources),
		"of 10 items: %.0f ms, %.2f s of CPU; of 500: %.0f ms (%.2f×), %.2f s of CPU",
		s[0]*1e3, cpu("of-10"), s[1]*1e3, s[1]/s[0], cpu("of-500"))
}

// TestFilters times a first publication with a top-level jq, and without.
func TestFilters(t *testing.T) {
	b := newBench(t)
	compare := func(items int) string {
		b.sh(`{ echo "jq = 'select(.link // \"\" | test(\"spam[.]example\") | not)'"; cat feeds.toml; } > filtered.toml`)
		s := b.race(3, job{fresh, "rsas-publish filtered.toml public k1.key"}, job{fresh, publish})
		b.want("rsas-fetch filtered.toml | wc -l", items)
		return fmt.Sprintf("%.2f s, and %.2f s without", s[0], s[1])
	}
	sources := scaled(61)
	growth(fmt.Sprintf("rsas-publish with a top-level jq, %d real-looking feeds", sources), func(times int) string {
		b.serveFeeds(realLooking(sources * times))
		return compare(sources * times * realItems / realFeeds)
	})
	sources = scaled(500)
	growth(fmt.Sprintf("The same, %d feeds of 2 short items", sources), func(times int) string {
		feeds := make([]feed, sources*times)
		for n := range feeds {
			feeds[n] = feed{site: n, items: 2}
		}
		b.serveFeeds(feeds)
		return compare(2 * len(feeds))
	})
}
