//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// writer invents text. $SEED changes all of it.
type writer struct {
	*rand.Rand
	words []string
}

func newWriter(stream int) *writer {
	seed, _ := strconv.ParseUint(os.Getenv("SEED"), 10, 64)
	w := &writer{Rand: rand.New(rand.NewPCG(seed, uint64(stream)))}
	for range 300 {
		word := make([]rune, 2+w.IntN(8))
		for i := range word {
			if word[i] = 'a' + w.Int32N(26); w.IntN(150) == 0 {
				word[i] = []rune("é’ü—")[w.IntN(4)]
			}
		}
		w.words = append(w.words, string(word))
	}
	return w
}

func (w *writer) text(size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(w.words[w.IntN(len(w.words))] + " ")
	}
	return strings.TrimSpace(b.String())
}

func (w *writer) markup(size int) string {
	var b strings.Builder
	for b.Len() < size {
		fmt.Fprintf(&b, `<p>%s <a href="https://example.org/%s">%s</a> &amp; <em>%s</em>.</p>`+"\n", w.text(170), w.text(1), w.text(12), w.text(60))
	}
	return b.String()
}

func dateOf(n int) time.Time {
	return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n) * 7 * time.Second)
}

// feedText returns feed n: two in three are RSS with CDATA, the rest Atom with escaped HTML.
func feedText(n, items, contentSize int) string {
	w := newWriter(n)
	var b strings.Builder
	atom := n%3 == 0
	if b.WriteString(`<?xml version="1.0" encoding="UTF-8"?>` + "\n"); atom {
		fmt.Fprintf(&b, `<feed xmlns="http://www.w3.org/2005/Atom"><title>%s</title><id>urn:feed:%d</id>`+"\n", w.text(20), n)
	} else {
		fmt.Fprintf(&b, `<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:dc="http://purl.org/dc/elements/1.1/">`+
			"<channel><title>%s</title><link>https://site%d.example/</link>\n", w.text(20), n)
	}
	for i := range items {
		link, date := fmt.Sprintf("https://site%d.example/%d/%s", n, i, strings.ReplaceAll(w.text(25), " ", "-")), dateOf(w.IntN(1e6))
		if atom {
			fmt.Fprintf(&b, `<entry><title>%s</title><link href="%s"/><id>urn:%d:%d</id><updated>%s</updated><author><name>%s</name></author>`+
				`<summary type="html">%s</summary><content type="html">%s</content></entry>`+"\n",
				w.text(50), link, n, i, date.Format(time.RFC3339), w.text(12), html.EscapeString(w.markup(300)), html.EscapeString(w.markup(contentSize)))
		} else {
			fmt.Fprintf(&b, `<item><title>%s</title><link>%s</link><guid isPermaLink="false">%d-%d</guid><pubDate>%s</pubDate>`+
				`<dc:creator>%s</dc:creator><category>%s</category><description><![CDATA[%s]]></description><content:encoded><![CDATA[%s]]></content:encoded></item>`+"\n",
				w.text(50), link, n, i, date.Format(time.RFC1123Z), w.text(12), w.text(8), w.markup(300), w.markup(contentSize))
		}
	}
	if atom {
		return b.String() + "</feed>\n"
	}
	return b.String() + "</channel></rss>\n"
}

// usualFeed has 25 items, in about 92 KB.
func usualFeed(n int) string { return feedText(n, 25, 2800) }

// writeItems writes item lines from first up to end, over 1,000 sources. Their records have about 770 bytes.
func writeItems(t *testing.T, path string, first, end int) {
	f, err := os.Create(path)
	sitetest.Check(t, err)
	defer f.Close()
	out, w := bufio.NewWriter(f), newWriter(-1-first)
	for n := first; n < end; n++ {
		source := (n - first) * 1000 / max(end-first, 1000)
		fmt.Fprintf(out, `{"source":"s%d","feed_url":"https://site%[1]d.example/feed.xml","guid":"urn:item:%d","link":"https://site%[1]d.example/%[2]d/%s",`+
			`"title":%q,"summary":%q,"published_at":%q}`+"\n", source, n, strings.ReplaceAll(w.text(25), " ", "-"), w.text(55), w.text(275), dateOf(n).Format(time.RFC3339))
	}
	sitetest.Check(t, out.Flush())
}
