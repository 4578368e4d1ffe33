package feed_test

import (
	"bytes"
	"fmt"
	"html"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

const (
	english = "The harbour’s new ferry leaves at seven, and the old one is kept for the winter timetable. "
	russian = "Новый паром отходит в семь часов, а старый остаётся для зимнего расписания. "
)

// blog returns a feed of 25 posts of about 4 KB, whose HTML is written by wrap.
func blog(sentence string, wrap func(string) string) string {
	var b strings.Builder
	b.WriteString(`<rss xmlns:content="http://purl.org/rss/1.0/modules/content/" ` +
		`xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><link>https://example.org/</link>`)
	paragraph := `<p class="text">` + sentence + `<a href="https://example.org/a?b=1&amp;c=2">` + sentence + "</a></p>\n"
	for i := range 25 {
		fmt.Fprintf(&b, `<item><title>%s</title><link>https://example.org/2026/post-%d/?utm_source=rss</link>
			<dc:creator><![CDATA[Desk]]></dc:creator><pubDate>Fri, 02 Jan 2026 03:04:05 +0000</pubDate>
			<category>News</category><category>Ferries</category><comments>https://example.org/c</comments>
			<guid isPermaLink="false">https://example.org/?p=%[2]d</guid>
			<description>%s</description><content:encoded>%s</content:encoded></item>`,
			sentence, i, wrap(paragraph), wrap(strings.Repeat(paragraph, 12)))
	}
	return b.String() + "</channel></rss>"
}

func cdata(text string) string { return "<![CDATA[" + text + "]]>" }

func BenchmarkParse(b *testing.B) {
	legacy, err := charmap.Windows1251.NewEncoder().String(blog(russian, cdata))
	sitetest.Check(b, err)
	for _, c := range [][3]string{
		{"CDATA", blog(english, cdata)},
		{"escaped", blog(english, html.EscapeString)},
		{"Cyrillic", blog(russian, cdata)},
		{"windows-1251", legacy, "text/xml; charset=windows-1251"},
	} {
		b.Run(c[0], func(b *testing.B) {
			b.SetBytes(int64(len(c[1])))
			b.ReportAllocs()
			var data bytes.Buffer
			for b.Loop() {
				data.Reset()
				data.WriteString(c[1])
				_, err := feed.Parse(data.Bytes(), c[2], "", location)
				sitetest.Check(b, err)
			}
		})
	}
}
