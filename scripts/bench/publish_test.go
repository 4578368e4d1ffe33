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

// TestBacklog publishes the polls that were kept while a later stage was failing.
func TestBacklog(t *testing.T) {
	const polls, pageSize, step = 4, 20, 2 // polls of one source are at least a second apart
	b := newBench(t)
	sources := scaled(100)
	b.write("feeds.toml", registry(sources, func(n int) string { return fmt.Sprintf("feeds/%d.xml", n) }))
	growth(fmt.Sprintf("rsas-publish, %d unpublished polls of %d sources", polls, sources), func(times int) string {
		b.sh(fresh)
		for poll := range polls * times {
			for site := range sources {
				f := feed{site: site, first: poll * step, items: pageSize, content: 3000}
				b.write(fmt.Sprintf("feeds/%d.xml", site), f.text())
			}
			b.sh("rsas-fetch --site public feeds.toml > /dev/null")
		}
		size := b.number("du -sb cache | cut -f 1")
		s := b.race(1, job{"", publish}, job{"", publish})
		records := sources * (pageSize + (polls*times-1)*step)
		b.want(countRecords, records)
		return fmt.Sprintf("%.2f s for %d records, from %.0f MB of cache, and %.2f s for the next run",
			s[0], records, size/1e6, s[1])
	})
}

// TestFilters times an unchanged run with a top-level jq, and without.
func TestFilters(t *testing.T) {
	b := newBench(t)
	compare := func(items int) string {
		b.sh(`{ echo "jq = 'select(.link // \"\" | test(\"spam[.]example\") | not)'"; cat feeds.toml; } > filtered.toml`)
		b.sh(fresh + "; " + publish)
		s := b.race(3, job{"", "rsas-publish filtered.toml public k1.key"}, job{"", publish})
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
