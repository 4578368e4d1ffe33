//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"html"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// The size of a capture of real feeds, in 26 languages.
const realFeeds, realItems, realBytes = 609, 15_655, 73e6

// feed describes a document to invent.
type feed struct {
	// site decides its language, format and charset.
	site int
	// Its items are numbered from first, and listed newest first.
	first, items int
	// content is the mean size of an item's full text, or 0 if it has only a summary.
	content int
	// older is the address of the page before it, if there is one.
	older string
}

// realLooking returns n feeds which, if n is realFeeds, have realItems in about
// realBytes. Most are small, and a few have hundreds of items or very long ones.
func realLooking(n int) []feed {
	const bareItem = 840 // the mean size of an item without its full text
	r := newRand(-1)
	counts, lengths := make([]float64, n), make([]float64, n)
	sum := 0.0
	for i := range n {
		counts[i] = 2 + math.Exp(2.7+0.9*min(r.NormFloat64(), 3.3))
		sum += counts[i]
		if r.IntN(100) < 55 {
			lengths[i] = math.Exp(0.8 * min(r.NormFloat64(), 2.5))
		}
	}
	feeds, items := make([]feed, n), n*realItems/realFeeds
	before, upTo, weight := 0, 0.0, 1e-9
	for i := range feeds {
		upTo += counts[i]
		feeds[i] = feed{site: i, items: int(math.Round(upTo/sum*float64(items))) - before}
		before += feeds[i].items
		weight += lengths[i] * float64(feeds[i].items)
	}
	for i := range feeds {
		feeds[i].content = int(lengths[i] / weight * float64(items) * (realBytes/realItems - bareItem))
	}
	return feeds
}

func dateOf(n int) time.Time {
	return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n) * 7 * time.Second)
}

// text returns the document. One in four is Atom and the rest RSS, with HTML in
// CDATA or escaped. One in three is in its language's legacy charset, if any.
func (f feed) text() string {
	w := newWriter(f.site)
	charset, atom := "utf-8", w.IntN(4) == 0
	if w.IntN(3) == 0 {
		charset = w.legacy
	}
	wrap := func(markup string) string { return "<![CDATA[" + markup + "]]>" }
	if atom || w.IntN(5) == 0 {
		wrap = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	}
	var b strings.Builder
	fmt.Fprintf(&b, `<?xml version="1.0" encoding="%s"?>`+"\n", charset)
	paging, end := "link", "</feed>\n"
	if atom {
		fmt.Fprintf(&b, `<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="%s"><title>%s</title><id>%s/</id>`+"\n",
			w.code, w.text(20), w.site)
	} else {
		paging, end = "atom:link", "</channel></rss>\n"
		fmt.Fprintf(&b, `<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/" `+
			`xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:atom="http://www.w3.org/2005/Atom">`+
			"\n<channel><title>%s</title><link>%s/</link><language>%s</language>\n", w.text(20), w.site, w.code)
	}
	if f.older != "" {
		fmt.Fprintf(&b, `<%s rel="next" href="%s"/>`+"\n", paging, html.EscapeString(f.older))
	}
	for n := f.first + f.items - 1; n >= f.first; n-- {
		w.Rand = newRand(f.site<<32 + n + 1e6) // so that an item is the same on every page
		if atom {
			f.atomEntry(&b, w, n, wrap)
		} else {
			f.rssItem(&b, w, n, wrap)
		}
	}
	e, err := htmlindex.Get(charset)
	if err != nil {
		panic(err)
	}
	text, _ := encoding.HTMLEscapeUnsupported(e.NewEncoder()).String(b.String() + end)
	return text
}

func (f feed) fullText(w *writer) string { return w.markup(f.content/2 + w.IntN(f.content)) }

func (f feed) atomEntry(b *strings.Builder, w *writer, n int, wrap func(string) string) {
	fmt.Fprintf(b, "<entry>\n\t<title>%s</title>\n\t"+`<link rel="alternate" type="text/html" href="%s/%d/%s"/>`+
		"\n\t<id>%[2]s/?p=%[3]d</id>\n\t<published>%[5]s</published>\n\t<updated>%[5]s</updated>\n\t"+
		`<author><name>%s</name></author><category term="%s"/>`+"\n\t"+`<summary type="html">%s</summary>`+"\n",
		w.text(55), w.site, n, w.slug(), dateOf(100*n+f.site).Format(time.RFC3339), w.topics[n%3], w.topics[3+n%7],
		wrap(w.markup(100+w.IntN(600))))
	if f.content > 0 {
		fmt.Fprintf(b, "\t"+`<content type="html">%s</content>`+"\n", wrap(f.fullText(w)))
	}
	b.WriteString("</entry>\n")
}

func (f feed) rssItem(b *strings.Builder, w *writer, n int, wrap func(string) string) {
	fmt.Fprintf(b, "<item>\n\t<title>%s</title>\n\t<link>%s/%d/%s/</link>\n\t"+
		`<guid isPermaLink="false">%[2]s/?p=%[3]d</guid>`+"\n\t<pubDate>%[5]s</pubDate>\n\t"+
		"<dc:creator>%s</dc:creator>\n\t<category>%s</category>\n\t<description>%s</description>\n",
		w.text(55), w.site, n, w.slug(), dateOf(100*n+f.site).Format(time.RFC1123Z), wrap(w.topics[n%3]),
		wrap(w.topics[3+n%7]), wrap(w.markup(100+w.IntN(600))))
	if f.content > 0 {
		fmt.Fprintf(b, "\t<content:encoded>%s</content:encoded>\n", wrap(f.fullText(w)))
	}
	b.WriteString("</item>\n")
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

// writeItems writes item lines from first up to end, over 1,000 sources. Their records have about 770 bytes.
func (b *bench) writeItems(name string, first, end int) {
	f, err := os.Create(b.path(name))
	sitetest.Check(b, err)
	out := bufio.NewWriter(f)
	var w *writer
	for n, last := first, -1; n < end; n++ {
		source := (n - first) * 1000 / max(end-first, 1000)
		if source != last {
			w, last = newWriter(source), source
			w.Rand = newRand(-2 - n)
		}
		fmt.Fprintf(out, `{"source":"s%d","feed_url":"%s/feed.xml","guid":"urn:item:%d","link":"%[2]s/%[3]d/%s",`+
			`"title":"%s","summary":"%s","published_at":%q}`+"\n",
			source, w.site, n, w.slug(), w.text(50), w.text(270), dateOf(n).Format(time.RFC3339))
	}
	sitetest.Check(b, errors.Join(out.Flush(), f.Close()))
}
