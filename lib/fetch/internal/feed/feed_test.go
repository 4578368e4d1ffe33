package feed_test

import (
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

var location, _ = url.Parse("https://feeds.example/dir/feed")

func rss(inside string) string {
	return `<rss xmlns:a10="http://www.w3.org/2005/Atom" xmlns:m="http://search.yahoo.com/mrss/"><channel><item>` +
		inside + "</item></channel></rss>"
}

func atom(inside string) string {
	return `<feed xmlns="http://www.w3.org/2005/Atom"><entry>` + inside + "</entry></feed>"
}

func jsonFeed(inside string) string {
	return `{"version":"https://jsonfeed.org/version/1.1","items":[` + inside + "]}"
}

// describe gives an item as guid|link|title|summary|date.
func describe(c item.Content) string {
	summary := plaintext.FromHTML(c.SummaryHTML, 300)
	if summary == "" {
		summary = plaintext.FromHTML(c.ContentHTML, 300)
	}
	return strings.Join([]string{string(c.GUID), c.Link, c.Title, summary, c.PublishedAt}, "|")
}

func TestQuirks(t *testing.T) {
	for _, c := range [][3]string{
		{"title about markup", rss("<title>The &lt;div&gt; and &lt;br&gt; tags</title>"), "||The <div> and <br> tags||"},
		{"title with markup and generics", rss("<title><![CDATA[<em>Box</em> a Vec<T> or Option<String>]]></title>"),
			"||Box a Vec<T> or Option<String>||"},
		{"title with a script", rss("<title>a&lt;script&gt;x&lt;/script&gt;</title>"), "||a||"},
		{"log line first, and a NUL", "[notice] slow query\n" + rss("<title>a&#0;b</title>"), "||ab||"},
		{"instructions", rss(`<title>a<?php $a->b ?></title><description>b<?xml:namespace prefix = o />c</description>`),
			"||a|bc|"},
		{"bare less-than", rss("<title>a < b <3</title><guid>g</guid>"), "g||a < b <3||"},
		{"upper-case tags", rss("<description>One&lt;P&gt;Two &lt;P ALIGN=left&gt;Three</description>"), "|||One Two Three|"},
		{"upper-case bold", rss("<description>&lt;B&gt;One</description>"), "|||One|"},
		{"upper-case tag after a word", rss("<description>In May&lt;P&gt; Two</description>"), "|||In May Two|"},
		{"a tag as a word", rss("<description>For &lt;P&gt; any type</description>"), "|||For <P> any type|"},
		{"comparisons", rss("<description>If A&lt;B and C&gt;D</description>"), "|||If A<B and C>D|"},
		{"a plural", rss("<description>Two Vec&lt;U&gt;s</description>"), "|||Two Vec<U>s|"},
		{"type parameters", rss("<description>A Pin&lt;P&gt; or a &lt;U&gt;</description>"), "|||A Pin<P> or a <U>|"},
		{"formulas", rss(`<description>$1&lt;p \le 2$ if $q>1$</description>`), `|||$1<p \le 2$ if $q>1$|`},
		{"zero date", rss("<title>t</title><pubDate>Mon, 01 Jan 1900 00:00:00 EST</pubDate>"), "||t||"},
		{"media texts", rss("<m:content url='/a'><m:description>no</m:description><m:title>t</m:title></m:content>" +
			"<m:description>d</m:description>"), "|https://feeds.example/a|t|d|"},
		{"plain description", rss("<description>List&lt;String&gt; if a&lt;b</description>"), "|||List<String> if a<b|"},
		{"unescaped HTML", rss("<description><p>a<br>Vec&lt;T&gt;<p>b</description>"), "|||a Vec<T> b|"},
		{"text around CDATA", rss("<title>a &amp; <![CDATA[b]]> c</title>"), "||a & b c||"},
		{"guid that is no link", rss("<guid>123</guid><enclosure url='/a.mp3'/>"), "123|https://feeds.example/a.mp3|||"},
		{"guid that says it is no link", rss(`<guid isPermaLink="False">https://example.org/1</guid>`),
			"https://example.org/1||||"},
		{"unsafe link", rss("<link>javascript:x</link><guid>https://example.org/1</guid>"),
			"https://example.org/1|https://example.org/1|||"},
		{"atom:link beside link",
			rss(`<a10:link rel="self" href="/self"/><link>/a</link><m:title>no</m:title><title>t</title>`),
			"|https://feeds.example/a|t||"},
		{"link against the channel's",
			"<rss><channel><item><link>a</link></item><link>https://site.example/b/</link></channel></rss>",
			"|https://site.example/b/a|||"},
		{"updated when nothing else", rss("<title>t</title><a10:updated>2026-01-02T03:04:05Z</a10:updated>"),
			"||t||2026-01-02T03:04:05Z"},
		{"updated is no stand-in", atom("<id>i</id><published>soon</published><updated>2026-01-02T03:04:05Z</updated>"),
			"i||||"},
		{"nested xml:base", `<feed xml:base="/x/"><entry xml:base="y/z"><link xml:base="w/" href="?p=1"/></entry></feed>`,
			"|https://feeds.example/x/y/w/?p=1|||"},
		{"id with a space", atom("<id>a b/../é</id>"), "a b/../é||||"},
		{"text title in CDATA", atom("<title><![CDATA[<b>&amp;</b>]]></title>"), "||<b>&amp;</b>||"},
		{"XHTML that closes itself",
			atom(`<content type="xhtml"><div><script src="x"/>a &lt;b&gt;<p hidden="">x</p></div></content>`), "|||a <b>|"},
		{"binary content", atom(`<id>i</id><content type="image/png">AAAA</content>`), "i||||"},
		{"Atom 0.3", `<feed version="0.3" xmlns="http://purl.org/atom/ns#"><entry>` +
			`<title type="text/html" mode="escaped">&lt;b&gt;t&lt;/b&gt;</title>` +
			`<issued>2026-01-02T03:04:05Z</issued><content type="text/plain" mode="base64">PGk+</content></entry></feed>`,
			"||t|<i>|2026-01-02T03:04:05Z"},
		{"prefixed Atom", `<a:feed xmlns:a="http://www.w3.org/2005/Atom"><a:entry><a:title>t</a:title></a:entry></a:feed>`,
			"||t||"},
		{"misspelled namespace", `<feed xmlns="https://www.w3.org/2005/Atom"><entry><title>t</title></entry></feed>`,
			"||t||"},
		{"warning and doctype first",
			`<br /><b>Warning</b>: x<br /><?xml version="1.0"?><!DOCTYPE rss [<!ENTITY nbsp "&#160;">]>` +
				rss("<title>a&nbsp;b</title>"), "||a b||"},
		{"JSON null item and attachment",
			jsonFeed(`null,{"id":1,"_id":{"a":1},"_url":"x","summary":[],"title":false,"tags":"x",` +
				`"attachments":[{"url":"a.mp3"}],"content_text":"<x>"}`),
			"1|https://feeds.example/dir/a.mp3||<x>|"},
	} {
		items, err := parse([]byte(c[1]), "", location)
		if err != nil || len(items) != 1 {
			t.Errorf("%s: %d items, %v", c[0], len(items), err)
		} else if got := describe(items[0]); got != c[2] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[2])
		}
	}
}

func TestRefusals(t *testing.T) {
	const next = "</item><item>"
	longBase, longName := "https://example.org/"+strings.Repeat("a", 20_000)+"/", strings.Repeat("n", 490)
	longAuthors := "<author><name>" + longName + "a</name></author><author><name>" + longName + "b</name></author>"
	var prefixes strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&prefixes, "<p%d:title/>", i)
	}
	for _, c := range [][3]string{
		{"gzip", "\x1f\x8b\x08\x00", "text/xml; charset=utf-8"},
		{"no end tag", rss("<title>a" + next + "<title>b</title>")},
		{"end tag is missing", rss("<title>a</title><item><title>b</title>")},
		{"two titles", rss("<title>a</title><guid>1</guid><title>b</title><guid>2</guid>")},
		{"two titles", rss("<guid>1</guid><title>a</title><guid>2</guid><title>b</title>")},
		{"wrong place", `<rss><x:channel><item><title>a</title></item></x:channel></rss>`},
		{"expands", rss(prefixes.String())},
		{"belongs", rss("<title>a</title></channel>" + next)},
		{"no item belongs", "<rss><channel><image><item><title>a</title></item></image></channel></rss>"},
		{"follows the end", rss("<title>a</title>") + "<item><title>b</title></item>"},
		{"CDATA", rss("<title><![CDATA[a</title>" + next + "<title><![CDATA[b]]></title>")},
		{"quote", rss(`<title><a href="x></title>` + next + `<title><a x">b</title>`)},
		{"a second <channel>", "<rss><channel><item/></channel><channel><item/></channel></rss>"},
		{"wrong place", "<rss><channel><item/><entry><title>a</title></entry></channel></rss>"},
		{"start no tag", rss("<title>" + strings.Repeat("<", 1e6) + " </title>")},
		{"own entity", `<!DOCTYPE rss [<!ENTITY x SYSTEM "file:///etc/passwd">]>` + rss("<title>&x;</title>")},
		{"limit of 256", rss("<x>" + strings.Repeat("<y>", 1e6))},
		{"limit of 256", rss(strings.Repeat("<a:group><b:group>", 200))[:3000] + strings.Repeat("<z>", 300)},
		{"limit of 50000", rss(strings.Repeat(next, feed.MaxItems))},
		{"limit of 50000", jsonFeed(strings.Repeat("{},", feed.MaxItems) + "{}")},
		{"HTML page", "<!doctype html><title>Sign in</title><p>Hello"},
		{"root element is <urlset>", "<urlset><url/></urlset>"},
		{"no channel", "<rss/>"},
		{"not a feed", "Rate limit exceeded"},
		{"not a feed", `{"items":[{"id":"1"}]}`},
		{"wrong place", `<rss><channel><x:item><title>a</title></x:item></channel></rss>`},
		{"wrong place", `<rss><channel><x:list><item><title>a</title></item></x:list></channel></rss>`},
		{"end tag is missing", rss("<title>a</title><item><title>b</title></item>")},
		{"expands", channel("<link>" + longBase + "</link>" + strings.Repeat("<item><link>a</link></item>", 5000))},
		{"expands", `<feed xml:base="` + longBase + `">` + strings.Repeat(`<a xml:base="b"/>`, 5000) + "</feed>"},
		{"expands", atomFeed(longAuthors + strings.Repeat("<entry/>", 5000))},
		{"expands", jsonWith(`"authors":["` + longName + `a","` + longName + `b"],"items":[{}` +
			strings.Repeat(",{}", 5000) + "]")},
		{`"title" is not UTF-8`, jsonFeed("{\"title\":\"caf\xe9\"}"), "application/json; charset=iso-8859-1"},
		{`"title" is not a string`, jsonFeed(`{"title":{"rendered":"a"}}`)},
		{`"id" is given twice`, jsonFeed(`{"id":"1","id":"2"}`)},
		{`"items" is given twice`, jsonWith(`"items":[{"id":"1"}],"items":[]`)},
		{"invalid JSON", jsonFeed(`{"id":"1"},{"id":`)},
	} {
		if items, err := parse([]byte(c[1]), c[2], location); err == nil || items != nil ||
			!strings.Contains(err.Error(), c[0]) {
			t.Errorf("%.100q: %d items and error %v, want %q", c[1], len(items), err, c[0])
		}
	}
}

func TestFeedAtTheItemLimit(t *testing.T) {
	var b strings.Builder
	for i := range feed.MaxItems {
		fmt.Fprintf(&b, "<item><link>%d</link><d:title>t</d:title></item>", i)
	}
	items, err := parse([]byte(`<rss><channel xmlns:d="http://purl.org/dc/elements/1.1/">`+
		b.String()+"<link>https://site.example/</link></channel></rss>"), "", nil)
	if err != nil || len(items) != feed.MaxItems {
		t.Fatalf("%d items, %v", len(items), err)
	}
	for i, c := range items {
		if describe(c) != fmt.Sprintf("|https://site.example/%d|t||", i) {
			t.Fatalf("item %d is %s", i, describe(c))
		}
	}
}

// TestAllOrNothing damages a feed in one place.
func TestAllOrNothing(t *testing.T) {
	var parts []string
	for i := range 3 {
		parts = append(parts, "<item>", "<title>", fmt.Sprint("t", i), "</title>", "<link>", "https://example.org/",
			"</link>",
			"<description>", "<![CDATA[", "<p>x</p>", "]]>", "</description>", "</item>")
	}
	parts = append(append([]string{"<rss>", "<channel>"}, parts...), "</channel>", "</rss>")
	for at := range parts {
		before, after := strings.Join(parts[:at], ""), strings.Join(parts[at:], "")
		damaged := []string{before, before + after[len(parts[at]):]}
		for _, stray := range []string{"</p>", "<p>", "</item>", "</channel>", "</rss>", "<!--", "<![CDATA[", "<a b='",
			"<?x"} {
			damaged = append(damaged, before+stray+after)
		}
		for _, document := range damaged {
			if items, err := parse([]byte(document), "", nil); err == nil && len(items) != 3 {
				t.Errorf("%d items and no error from %s", len(items), document)
			}
		}
	}
}

func TestPlainTextSurvives(t *testing.T) {
	sitetest.Property(t, 500, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[<>&;#a-z/"\] ]*`)).Draw(t, "text")
		escaped := html.EscapeString(text)
		items, err := parse([]byte(atom("<title>"+escaped+"</title><summary>"+escaped+"</summary>")), "", nil)
		if want := plaintext.Clean(text, plaintext.Whole); err != nil || items[0].Title != want ||
			plaintext.FromHTML(items[0].SummaryHTML, plaintext.Whole) != want {
			t.Fatalf("%+v, %v; want %q", items, err, want)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(rss("<title>a&#55357;&#56832;</title><link>/a</link>" +
		"<m:group><m:description>x</m:description></m:group>")))
	f.Add([]byte(atom(`<link href="a" xml:base="b/"/>` +
		`<content type="xhtml"><div>a<br/></div></content><updated>2026-01-02</updated>`)))
	f.Add([]byte(jsonFeed(`{"id":1,"url":"a"}`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		items, err := parse(data, "", location)
		if err != nil && (items != nil || strings.Contains(err.Error(), "crashed")) {
			t.Fatal(err)
		}
		for _, c := range items {
			if _, err := c.Published(); err != nil || c.Link != "" && !strings.HasPrefix(c.Link, "http") ||
				!utf8.ValidString(describe(c)) {
				t.Fatalf("%+v", c)
			}
		}
	})
}

func parse(data []byte, contentType string, location *url.URL) ([]item.Content, error) {
	d, err := feed.Parse(data, contentType, "", location)
	return d.Items, err
}
