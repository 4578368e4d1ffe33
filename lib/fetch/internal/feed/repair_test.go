package feed_test

import (
	"html"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

func TestLinks(t *testing.T) {
	const site, home = "<link>http://www.site.example/blog/</link>", `<link href="https://site.example/"/>`
	item := func(link string) string { return "<item><link>" + link + "</link></item>" }
	entry := func(id string) string { return "<entry><id>" + id + "</id></entry>" }
	original := func(link string) string { return "<fb:origLink>" + link + "</fb:origLink>" }
	for _, c := range [][2]string{
		{channel(item("site.example/a") + site), "http://site.example/a"},
		{channel(site + item("news.site.example/a")), "http://news.site.example/a"},
		{channel(item("Feeds.example/a")), "https://Feeds.example/a"},
		{channel("<link>example.org</link>" + item("www.example.org/a")), "https://www.example.org/a"},
		{channel("<link>index.html</link>" + item("index.html/a")), "https://feeds.example/dir/index.html/a"},
		{channel(site + item("other.example/a")), "http://www.site.example/blog/other.example/a"},
		{channel(site + item("site.example.html")), "http://www.site.example/blog/site.example.html"},
		{jsonFeed(`{"url":"feeds.example/a"}`), "https://feeds.example/a"},
		{rss(`<media:content url="/a"/>`), "https://feeds.example/a"},

		{atomFeed(`<entry><link href="/r"/>` + original("https://site.example/a") + "</entry>"), "https://site.example/a"},
		{channel("<item><link>/r</link>" + original("mailto:a") + "</item>"), "https://feeds.example/r"},
		{channel("<item><link>/r</link><x:origLink>/a</x:origLink></item>"), "https://feeds.example/r"},

		{atomFeed(entry("http://www.site.example/a") + home), "http://www.site.example/a"},
		{atomFeed("<id>https://site.example/feed</id>" + entry("https://site.example/a")), "https://site.example/a"},
		{atomFeed(entry("https://feeds.example/a")), "https://feeds.example/a"},
		{atomFeed(home + entry("https://other.example/a")), ""},
		{atomFeed(home + entry("https://site.example/")), ""},
		{atomFeed(home + entry("a/b")), ""},
	} {
		if got := mustParse(t, c[0]).Items[0].Link; got != c[1] {
			t.Errorf("%s: %q, want %q", strings.Replace(c[0], namespaces, "", 1), got, c[1])
		}
	}
}

func TestLinksOfALocalFile(t *testing.T) {
	const self, entry = `<link rel="self" href="https://a.example/blog/feed"/>`, `<entry><link href="1"/></entry>`
	for _, c := range [][2]string{
		{atomFeed(self + `<link href="/"/>` + entry), "https://a.example/blog/1"},
		{atomFeed(entry + self), "https://a.example/blog/1"},
		{atomFeed(self + `<link href="https://b.example/"/>` + entry), "https://b.example/1"},
		{atomFeed(`<link rel="self" href="/feed"/>` + entry), ""},
		{channel(`<link>/</link><a:link rel="self" href="https://a.example/feed"/><item><link>/1</link></item>`),
			"https://a.example/1"},
		{jsonWith(`"home_page_url":"/","feed_url":"https://a.example/feed","items":[{"url":"1"}]`), "https://a.example/1"},
	} {
		if items, err := parse([]byte(c[0]), "", nil); err != nil || items[0].Link != c[1] {
			t.Errorf("%s: %+v, %v; want %q", c[0], items, err, c[1])
		}
	}
}

func TestEnclosureAndComments(t *testing.T) {
	const both = "https://feeds.example/1.mp3 https://feeds.example/talk"
	for document, want := range map[string]string{
		channel(`<item><x:comments>3</x:comments><comments>/talk</comments><enclosure url="/1.mp3"/></item>`): both,
		atom(`<link rel="replies" type="application/atom+xml" href="/feed"/><link rel="enclosure" href="/1.mp3"/>` +
			`<link rel="replies" type="text/html" href="/talk"/>`): both,
		jsonFeed(`{"url":"/1","attachments":[{"url":"/1.mp3"},{"url":"/2.mp3"}]}`): "https://feeds.example/1.mp3 ",
		rss(`<m:content url="/1.jpg"/><comments>javascript:x</comments>`):          " ",
	} {
		if c := mustParse(t, document).Items[0]; c.Enclosure+" "+c.Comments != want {
			t.Errorf("%s: %+v", document, c)
		}
	}
}

func TestEscapedTooOften(t *testing.T) {
	once := html.EscapeString
	description := func(s string) string { return rss("<title>t</title><description>" + cdata(s) + "</description>") }
	summary := func(s string) string { return atom("<id>i</id><summary>" + once(s) + "</summary>") }
	// A case without a wanted text must keep its angle brackets.
	for _, c := range [][2]string{
		{description(once(`See <a href="/x">this</a>.`)), "See this."},
		{description(once(`<p>One.<p>Cut sho`)), "One. Cut sho"},
		{description(once(`One.<br />Two.`)), "One. Two."},
		{description(`<img src="x"><p>` + once("<p>One.</p>") + "</p>"), "One."},
		{rss("<title>t</title><description>" + once(cdata("<p>One.</p>")) + "</description>"), "One."},
		{summary("<em>One</em> and <em>two</em>"), "One and two"},
		{summary(`<a href="https://example.org/"><img src="x"/></a> One.`), "One."},
		{jsonFeed(`{"id":1,"summary":"<p>One.</p>"}`), "One."},
		{description(once("<div><p>One.</p></div>") + ` by <a href="/jo">Jo</a>`), "One. by Jo"},
		{description(once("<!-- on --><p>One.</p><!-- off -->") + `<br><A HREF="/1">More</A>`), "One. More"},

		{description(once("<p> starts a paragraph, and <br> a line") + `; see <a href="/1">this</a>`)},
		{description(once("Wrap it in <b> and </b>."))},
		{description(once("Write `<a href=x>y</a>` or Vec<T>."))},
		{description(once(`Add <script src="x"></script> to it.`))},
		{description("<p>" + once("<b>x</b> is bold.") + "</p>")},
		{description("<pre>" + once("<p>x</p>") + "</pre>")},
		{rss("<title>t</title><description>" + cdata(once("Use <b>x</b>.")) + "</description><content:encoded>" +
			cdata("Use <code>"+once("<b>x</b>")+"</code>.") + "</content:encoded>")},
		{summary("Use <em>this</em> for stress.")},
		{summary("<p> starts a paragraph, unlike <div>")},
		{atom(`<id>i</id><summary type="text">` + once("<p>x</p>") + "</summary>")},
		{rss("<description>" + cdata(once("<p>known by this text alone</p>")) + "</description>")},
	} {
		got := plaintext.FromHTML(mustParse(t, c[0]).Items[0].SummaryHTML, plaintext.Whole)
		if c[1] != "" && got != c[1] || c[1] == "" && !strings.Contains(got, "<") {
			t.Errorf("%s: %q, want %q", c[0], got, c[1])
		}
	}
}

func TestFaultsInUnusedJSONMembers(t *testing.T) {
	const unused = `"x":1,"x":"\ud800` + "\xff" + `","external_url":[1],"content_text":{"a":1},"date_modified":true,`
	document := jsonWith(`"home_page_url":[1],"title":"` + "\xff" + `","items":[{` + unused +
		`"id":"1","id":"1","url":"/a","title":"é\ud83d","content_html":"c","date_published":"2026-01-02"}]`)
	items, err := parse([]byte(document), "application/json; charset=klingon", location)
	if err != nil || describe(items[0]) != "1|https://feeds.example/a|é\ufffd|c|2026-01-02T00:00:00Z" {
		t.Errorf("%+v, %v", items, err)
	}
}

func TestCDATAAboutFeeds(t *testing.T) {
	for _, text := range []string{
		"<item><title><![CDATA[a</title></item><item><title><![CDATA[b",
		"<![CDATA[a]]]]><![CDATA[></title></item><item><title><![CDATA[b]]]]><![CDATA[></title></item>",
	} {
		items, err := parse([]byte(rss("<description>"+cdata(text)+"</description>")), "", nil)
		if err != nil || len(items) != 1 {
			t.Errorf("%s: %d items, %v", text, len(items), err)
		}
	}
}

func TestLargeLegacyDocument(t *testing.T) {
	const contentType = "text/xml; charset=windows-1251"
	var b strings.Builder
	for i := range 1000 {
		b.WriteString("<item><title>\xe0</title>\n<description>" + strings.Repeat("\xff\n", 1500+i) +
			"\xe1</description></item>")
	}
	d, err := feed.Parse([]byte(channel(b.String())), contentType, "", nil)
	if err != nil || len(d.Items) != 1000 {
		t.Fatalf("%d items, %v", len(d.Items), err)
	}
	for i, c := range d.Items {
		if c.Title != "а" || c.SummaryHTML != strings.Repeat("я\n", 1500+i)+"б" {
			t.Fatalf("item %d is %.100q", i, c.SummaryHTML)
		}
	}
	_, err = feed.Parse([]byte(channel(b.String()+"</p>")), contentType, "", nil)
	if err == nil || !strings.Contains(err.Error(), "line 2000501: </p> where </channel>") {
		t.Error(err)
	}
}

func TestSentenceAboutTagsWithALinkStays(t *testing.T) {
	for _, sentence := range []string{
		"<p> starts a paragraph. See", "<b>bold</b> is how to write it, says", "<p>Hi</p>, the least page, is in",
		"<div>a</div> is a block in",
	} {
		fragment := html.EscapeString(sentence) + ` <a href="https://a.example/">the standard</a>.`
		c := mustParse(t, rss("<title>t</title><description>"+html.EscapeString(fragment)+"</description>")).Items[0]
		if c.SummaryHTML != fragment {
			t.Errorf("%s became %s", fragment, c.SummaryHTML)
		}
	}
}
