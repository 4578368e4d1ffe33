package links_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/links"
)

func TestResolve(t *testing.T) {
	base, _ := url.Parse("https://user:pw@example.org/blog/feed.xml")
	for ref, want := range map[string]string{
		"post?b=2&UTM_Source=x&a=%7e#top":     "https://example.org/blog/post?b=2&a=%7e#top",
		"//cdn.example/a b":                   "https://cdn.example/a%20b",
		" HTTP://Example.org/Caf\u00e9/../x ": "http://Example.org/Caf\u00e9/../x",
		"https://example.org/?utm_medium=x":   "https://example.org/",
		"https://example.org/a#utm_source=x":  "https://example.org/a",
		"https://example.org/a?ref=v1&id=3":   "https://example.org/a?ref=v1&id=3",
		"https://example.org/a\n/\u202eb\x1b": "https://example.org/a/%E2%80%AEb%1B",
		"https://bank.example@evil.example/":  "https://evil.example/",
		"javascript:alert(1)":                 "",
		"java\tscript:alert(1)":               "",
		"mailto:a@example.org":                "",
		"https:///x":                          "",
		"N/A":                                 "",
	} {
		if got := links.Resolve(base, ref); got != want {
			t.Errorf("%q is %q, want %q", ref, got, want)
		}
	}
}

func TestFeedMarkers(t *testing.T) {
	for _, marker := range strings.Fields("source=rss-0f1e------2 source=rss----5517---4 partner=rss&emc=rss " +
		"from=RSS ref=rss src=feed via=atom mod=rss_world ncid=rssfeed traffic_source=rss fsrc=rss " +
		"ftag=rss smid=rss ref=feeds") {
		if got := links.Clean("https://example.org/a?id=3&" + marker); got != "https://example.org/a?id=3" {
			t.Errorf("%s gives %s", marker, got)
		}
	}
	for _, query := range strings.Fields("source=census q=rss tag=rss format=rss feed=rss2 src=rss.png from=rsse " +
		"ref=feedback source=atomic resource=rss") {
		if link := "https://example.org/a?" + query; links.Clean(link) != link {
			t.Errorf("%s gives %s", query, links.Clean(link))
		}
	}
}

func TestLoose(t *testing.T) {
	for _, link := range []string{"https://www.Example.org/caf%C3%A9/?p=1#x", "http://example.org//café?p=1#x",
		"http://example.org/café/index.html?p=1#x", "http://example.org/café?from=rss&p=1#x"} {
		if host, rest := links.Loose(link); host != "example.org" || rest != "café?p=1#x" {
			t.Errorf("%q is %q %q", link, host, rest)
		}
	}
}

// rsas-fetch and rsas-mint both clean a link, so cleaning twice must change nothing.
func FuzzClean(f *testing.F) {
	f.Add("https://example.org/a?utm_source=1&b#c")
	f.Fuzz(func(t *testing.T, s string) {
		if link := links.Clean(s); links.Clean(link) != link || strings.ContainsAny(link, " \n\x1b\"<") {
			t.Errorf("%q is %q, and then %q", s, link, links.Clean(link))
		}
	})
}
