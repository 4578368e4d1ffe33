package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

const namespaces = ` xmlns:a="http://www.w3.org/2005/Atom" xmlns:d="http://purl.org/dc/elements/1.1/"` +
	` xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd" xmlns:x="https://example.org/ns"` +
	` xmlns:fb="http://rssnamespace.org/feedburner/ext/1.0"`

func channel(inside string) string {
	return "<rss" + namespaces + "><channel>" + inside + "</channel></rss>"
}

func atomFeed(inside string) string {
	return `<feed xmlns="http://www.w3.org/2005/Atom"` + namespaces + ">" + inside + "</feed>"
}

func jsonWith(members string) string {
	return `{"version":"https://jsonfeed.org/version/1.1",` + members + "}"
}

func mustParse(t *testing.T, document string) feed.Document {
	t.Helper()
	d, err := feed.Parse([]byte(document), "", "", location)
	if err != nil {
		t.Fatalf("%.300s: %v", document, err)
	}
	return d
}

func TestOlder(t *testing.T) {
	for want, documents := range map[string][]string{
		"https://feeds.example/dir/feed?page=2&utm_source=x": {
			atomFeed(`<link rel="next" href="?page=2&amp;utm_source=x"/>`),
			atomFeed(`<entry/><link rel="prev-archive" href="feed?page=2&amp;utm_source=x"/>`),
			atomFeed(`<link rel="prev-archive" href="/old"/><link rel="Next" href="?page=2&amp;utm_source=x"/>`),
			channel(`<link>https://site.example/</link><a:link rel="next" href="?page=2&amp;utm_source=x"/>`),
			jsonWith(`"next_url":"/dir/feed?page=2&utm_source=x","items":[]`),
		},
		"https://feeds.example/archive/2": {atomFeed(`<link xml:base="/archive/" rel="next" href="2"/>`)},
		"": {
			atomFeed(`<link rel="previous" href="/0"/><link rel="next-archive" href="/0"/><link rel="next" href=""/>`),
			atomFeed(`<entry><link rel="next" href="/2"/></entry>`),
			atomFeed(`<link rel="next" type="text/html" href="/page/2"/>`),
			channel(`<a:link rel="next" href="file:///etc/passwd"/>`),
			jsonWith(`"next_url":{"a":1},"items":[]`),
		},
	} {
		for _, document := range documents {
			if got := mustParse(t, document).Older; got != want {
				t.Errorf("%s: %q, want %q", document, got, want)
			}
		}
	}
}

func TestArchived(t *testing.T) {
	const archive, next = `<link rel="prev-archive" href="/old"/>`, `<link rel="next" href="/2"/>`
	for links, want := range map[string]bool{archive: true, next: false, archive + next: false, "": false} {
		if got := mustParse(t, atomFeed(links)).Archived; got != want {
			t.Errorf("%s: %v", links, got)
		}
	}
}

func TestFeedTitle(t *testing.T) {
	for _, document := range []string{
		channel("<image><title>no</title></image><itunes:title>no</itunes:title><title>A &amp; B</title>"),
		atomFeed(`<entry><title>no</title></entry><title type="html">&lt;b>A&lt;/b> &amp;amp; B</title>`),
		jsonWith(`"title":" A & B","items":[]`),
	} {
		if got := mustParse(t, document).Title; got != "A & B" {
			t.Errorf("%s: %q", document, got)
		}
	}
}

func TestWordPress(t *testing.T) {
	for document, want := range map[string]bool{
		channel(`<generator>https://wordpress.org/?v=6.9</generator>`):               true,
		channel(`<item/><generator>http://wordpress.com/</generator>`):               true,
		channel(`<x:generatorAgent rdf:resource="https://wordpress.org/?v=6.9"/>`):   true,
		atomFeed(`<generator uri="https://wordpress.org/">WordPress</generator>`):    true,
		channel(`<title>WordPress news</title><generator>Hugo</generator>`):          false,
		atomFeed(`<entry><source><generator>WordPress</generator></source></entry>`): false,
	} {
		if got := mustParse(t, document).WordPress; got != want {
			t.Errorf("%s: %v", document, got)
		}
	}
}

func TestCategoriesAndAuthors(t *testing.T) {
	for _, c := range [][2]string{
		{channel(`<item><category>A &amp;amp; B</category><category><![CDATA[ C ]]></category><category>C</category>
			<category/><d:subject>D</d:subject><x:category>no</x:category><a:category term="E"/>
			<author>jo@example.org (Jo Reed)</author><d:creator>Al</d:creator><d:creator>Jo Reed</d:creator></item>`),
			`["A & B" "C" "D" "E"] ["Jo Reed" "Al"]`},
		{channel(`<itunes:author>no</itunes:author><item><itunes:author>Al &lt;al@example.org&gt;</itunes:author>
			<itunes:keywords>a, b,,a</itunes:keywords><itunes:category text="Arts"/></item><item><title>t</title></item>`),
			`["a" "b" "Arts"] ["Al"] [] []`},
		{channel(`<item><a:author><a:name>Al</a:name><a:uri>/al</a:uri></a:author><source>Wire</source>
			<d:creator><a href="/jo">Jo</a></d:creator></item>`), `[] ["Al" "Jo"]`},
		{`<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"` + namespaces +
			`><channel/><item><d:subject>A</d:subject><d:creator>Al</d:creator></item></rdf:RDF>`, `["A"] ["Al"]`},
		{atomFeed(`<entry><category term="a" label="A"/><category label="B"/><author><name>Al</name><uri>/al</uri></author>
			<author><email>jo@example.org</email></author><contributor><name>no</name></contributor></entry>
			<entry><source><title>no</title><author><name>Wire</name></author></source></entry>
			<entry><itunes:author>Host</itunes:author></entry><entry/><author><name>Desk&#x202e;</name></author>`),
			`["a" "B"] ["Al" "jo@example.org"] [] ["Wire"] [] ["Host"] [] ["Desk"]`},
		{jsonWith(`"items":[{"tags":["a","a",7,null,["x"]],"authors":[null,{"url":"u","name":"Al"},{"name":"Jo"}]},
			{"tags":"b","author":{"name":"Mo"}},{"author":"Bo","tags":{"0":true}},{}],"authors":[{"name":"Desk"}]`),
			`["a" "7"] ["Al" "Jo"] ["b"] ["Mo"] [] ["Bo"] [] ["Desk"]`},
	} {
		var got []string
		for _, it := range mustParse(t, c[0]).Items {
			got = append(got, fmt.Sprintf("%q %q", it.Categories, it.Authors))
		}
		if strings.Join(got, " ") != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestNamesAreBounded(t *testing.T) {
	var b strings.Builder
	for i := range 2 * item.MaxNames {
		fmt.Fprintf(&b, "<category>%d%s</category><d:subject>%[1]d</d:subject>", i, strings.Repeat("x", 2*item.MaxName))
	}
	d, err := feed.Parse([]byte(channel("<item>"+b.String()+"</item>")), "", "", nil)
	sitetest.Check(t, err)
	if all := d.Items[0].Categories; len(all) != item.MaxNames || len([]rune(all[0])) != item.MaxName {
		t.Errorf("%d categories, the first of %d bytes", len(all), len(all[0]))
	}
}
