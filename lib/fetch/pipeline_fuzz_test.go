package fetch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/fetch"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/sign"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// FuzzPipeline takes a feed through fetch, mint, sign and pack beside a good
// one. Whatever it holds, it may fail only itself, and the work must be in
// proportion to its size. Each "{{…}}" in it is repeated, since long runs are
// what find the paths that are not linear, and a fuzzer seldom makes them.
func FuzzPipeline(f *testing.F) {
	item := func(inside string) string { return "<rss><channel><item>" + inside + "</item></channel></rss>" }
	text := func(html string) string {
		return item("<guid>g</guid><description><![CDATA[" + html + "]]></description>")
	}
	for _, seed := range []string{
		item(`<link>https://b.example/{{""""""""}}</link>`),
		item("<guid>{{\x01\uffff\\}}</guid><link>https://b.example/{{a}}</link><title>{{\ufdfa\U0001d160}}</title>"),
		item("<title>a{{\u0301\u0316}}</title><category>{{é}}</category><pubDate>9999-12-31T23:59:59-12:00</pubDate>"),
		item("<guid>\u200b</guid><title>&#xd800;&#xfffe;&#0;</title><pubDate>1000-01-01</pubDate>"),
		item("<description>{{&}}{{&amp;lt;b&amp;gt;}}</description>"),
		text(`<p style="{{/* }}" {{a=b }}>x</p>`),
		text(`{{<span>}}{{</x>}}{{[a_b c="d"]}}{{<a href="p">x</a>}}`),
		"<rss><channel><link>https://b.example/{{aaaa}}/</link>{{<item><link>a</link></item>}}</channel></rss>",
		`<rss xmlns:a="{{aaaa}}"><channel>{{<item><a:title>t</a:title></item>}}</channel></rss>`,
		`<feed xml:base="https://b.example/{{a/}}"><author><name>{{n}}</name></author>{{<entry xml:base="b"/>}}</feed>`,
		`{{<!DOCTYPE a [<!ENTITY b "c">]>}}<feed><entry><id>{{&c;}}</id></entry></feed>`,
		`{"version":"https://jsonfeed.org/version/1","items":[{{{"id":1e999,"tags":["\ud800"]},}}{"title":"\u0000"}]}`,
		"<?xml version='1.0' encoding='shift_jis'?>" + item("<title>{{\x82\xa0}}</title>"),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		document := repeatRuns(pattern)
		output, allocated := publishBeside(t, document)
		// An item may be as short as 20 bytes, and its line and its record each name a source and a time.
		if limit := 2<<20 + 32*len(document); output > limit {
			t.Errorf("%d bytes gave %d bytes of items and records", len(document), output)
		}
		if limit := uint64(48<<20 + 1000*len(document)); allocated > limit {
			t.Errorf("%d bytes took %d bytes of allocations", len(document), allocated)
		}
	})
}

func repeatRuns(pattern string) string {
	const times, largest = 3000, 1 << 20
	var b strings.Builder
	for pattern != "" {
		var before, run string
		before, pattern, _ = strings.Cut(pattern, "{{")
		run, pattern, _ = strings.Cut(pattern, "}}")
		b.WriteString(before)
		if b.Len()+times*len(run) <= largest {
			b.WriteString(strings.Repeat(run, times))
		}
	}
	return b.String()
}

// publishBeside publishes a document and a good feed. It returns the bytes that fetch and mint printed,
// and those that all the stages allocated.
func publishBeside(t *testing.T, document string) (output int, allocated uint64) {
	dir, s := t.TempDir(), sitetest.New(t, 500)
	const source = "[[source]]\nid = %q\nurl = '%[1]s.xml'\n"
	sitetest.WriteFiles(t, dir, map[string]string{
		"feeds.toml": fmt.Sprintf(source, "other") + fmt.Sprintf(source, "good"),
		"other.xml":  document,
		"good.xml":   "<rss><channel><item><title>Good news</title></item></channel></rss>",
	})
	reg, err := registry.Load(filepath.Join(dir, "feeds.toml"))
	sitetest.Check(t, err)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var items, report, signed strings.Builder
	options := fetch.Options{Jobs: 2, Cache: filepath.Join(dir, "cache"), Report: &report}
	sitetest.Check(t, fetch.Run(reg, options, &items))
	records := s.Mint(items.String(), false)
	sitetest.Check(t, sign.Lines(s.Key, strings.NewReader(records), &signed, nil))
	reportFile := filepath.Join(dir, "report")
	sitetest.Check(t, os.WriteFile(reportFile, []byte(report.String()), 0o600))
	sitetest.Check(t, s.Append(strings.NewReader(signed.String()), reportFile))
	runtime.ReadMemStats(&after)

	if strings.Contains(report.String(), "the parser crashed") {
		t.Error(report.String())
	}
	if !strings.Contains(s.Records(), `"source":"good"`) {
		t.Error("the good source was not published")
	}
	return items.Len() + len(records), after.TotalAlloc - before.TotalAlloc
}
