//go:build bench

package bench

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// writeYear writes count unsigned records that were observed over the year up to
// now, and returns the position of the first from the last seven days. One in a
// hundred waited for a day.
func (b *bench) writeYear(name string, count int, now time.Time) (firstOfWeek int) {
	const day, year = 24 * time.Hour, 365 * 24 * time.Hour
	f, err := os.Create(b.path(name))
	sitetest.Check(b, err)
	out, w := bufio.NewWriter(f), newWriter(0)
	firstOfWeek = count
	for n := range count {
		observed := now.Add(-year / time.Duration(count) * time.Duration(count-n))
		if n%100 == 99 {
			observed = observed.Add(-day)
		}
		if !observed.Before(now.Add(-7 * day)) {
			firstOfWeek = min(firstOfWeek, n)
		}
		fmt.Fprintf(out, `{"rsas":"0.1","type":"record","id":"i%d","rev":1,"source":"s%d","link":"%s/%[1]d/%[4]s",`+
			`"title":"%s","summary":"%s","observed_at":"%s"}`+"\n",
			n, n%1000, w.site, w.slug(), w.text(50), w.text(240), wire.Floor(observed))
	}
	sitetest.Check(b, errors.Join(out.Flush(), f.Close()))
	return firstOfWeek
}

// TestRecent reads the last week of a year's archive, and checks a week-old citation.
// Each must come within two requests of the pages that hold that week.
func TestRecent(t *testing.T) {
	b := newBench(t)
	url := fmt.Sprintf("http://%s:%d/public", host(0), b.nginx(1))
	for _, count := range []int{scaled(100_000), scaled(1_000_000)} {
		now := time.Now().Truncate(time.Second)
		first := b.writeYear("records", count, now)
		b.sh(fresh + "; rsas-sign --key k1.key < records | rsas-pack --site public --key k1.key; rm records")
		b.sh(fmt.Sprintf("rsas-verify --pin k1.pub --since %d public | sed -n 1p > cited", first))
		pages := (count-1)/wire.DefaultPageSize - first/wire.DefaultPageSize + 1
		weekAgo := wire.Floor(now.Add(-7 * 24 * time.Hour))

		for _, c := range []struct {
			name, flags string
			lines       int
		}{
			{"Last week", fmt.Sprint("--since ", weekAgo), count - first},
			{"A week-old citation", "--find cited", 1},
		} {
			const flushLog = "sleep 0.3; "
			run := strings.Join([]string{watch("rsas-verify"), "--pin k1.pub", c.flags, url, "| wc -l > count"}, " ")
			s := b.race(3, job{flushLog + ": > access.log", run})
			b.want("cat count", c.lines)
			requests := int(b.number(flushLog + "wc -l < access.log"))
			row(fmt.Sprintf("%s, of %d records", c.name, count),
				"%d requests for a week of %s; %.1f MB of %.0f MB; %.0f ms; %s", requests, diag.Count(pages, "page"),
				b.number("awk '{bytes += $10} END {print bytes}' access.log")/1e6, b.number("du -sb public | cut -f 1")/1e6,
				s[0]*1e3, b.peak("verify"))
			if requests > pages+2 {
				t.Errorf("%s took %d requests", c.name, requests)
			}
		}
	}
}
