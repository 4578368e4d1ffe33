package sitewrite

import (
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

var today = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func daysAgo(n int) wire.Time { return wire.Floor(today.AddDate(0, 0, -n)) }

// render returns the elements of a landing page.
func render(t *testing.T, d wire.Discovery, r wire.Record, sources ...wire.Source) []*html.Node {
	head := &wire.Head{Span: wire.NewSpan(0, wire.Chain{}), Cadence: time.Hour}
	head.Append(r)
	key := keys.FromSeed("k1", make([]byte, 32)).Public
	page, err := renderLanding(head, head.Records, key, &d, &wire.Sources{GeneratedAt: daysAgo(0), Sources: sources})
	if err != nil {
		t.Fatal(err)
	}
	root, _ := html.Parse(strings.NewReader(string(page)))
	isOther := func(n *html.Node) bool { return n.Type != html.ElementNode }
	return slices.DeleteFunc(slices.Collect(root.Descendants()), isOther)
}

func text(n *html.Node) string {
	var words []string
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			words = append(words, strings.Fields(d.Data)...)
		}
	}
	return strings.Join(words, " ")
}

func texts(page []*html.Node, tag string) (all []string) {
	for _, n := range page {
		if n.Data == tag {
			all = append(all, text(n))
		}
	}
	return all
}

// A mirror renders what a stranger signed, which need not have passed any check of ours.
func TestSignedTextAddsNoMarkup(t *testing.T) {
	shape := func(s string) (tags []string) {
		d := wire.Discovery{Title: s, URL: s, Description: s, Contact: s}
		r := wire.Record{ID: s, Source: s, Title: s, Summary: s}
		for _, n := range render(t, d, r, wire.Source{ID: s, Name: s, Tags: []string{s}, Status: wire.OK}) {
			tags = append(tags, n.Data)
			for _, a := range n.Attr {
				tags = append(tags, a.Key+"="+a.Val)
			}
		}
		return tags
	}
	for _, s := range []string{
		`</title></td></pre>"'><img src=x onerror=alert(1)>`, "javascript:alert(1)", "https://a.example/ \nrm -r ~",
	} {
		if !slices.Equal(shape(s), shape("plain")) {
			t.Errorf("%q changes the page's elements", s)
		}
	}
}

func TestSourcesInTroubleComeFirst(t *testing.T) {
	record := wire.Record{Source: "b", Title: "T", PublishedAt: daysAgo(1), ObservedAt: daysAgo(0)}
	page := render(t, wire.Discovery{}, record,
		wire.Source{ID: "a", Status: wire.Removed, LastItemAt: daysAgo(900)},
		wire.Source{ID: "b", Name: "Bee", Status: wire.OK, LastItemAt: daysAgo(90), LastSuccessAt: daysAgo(0)},
		wire.Source{ID: "c", Status: wire.OK, LastItemAt: daysAgo(91)},
		wire.Source{ID: "d", Status: wire.OK, LastItemAt: daysAgo(365)},
		wire.Source{ID: "e", Status: wire.Failing, LastGapAt: daysAgo(1)})
	want := []string{
		"e failing – – gap 2029-12-31 00:00",
		"d silent 2029-01-01 –",
		"c silent 2029-10-02 –",
		"Bee ok 2029-10-03 2030-01-01 00:00",
		"a removed 2027-07-16 –",
	}
	if got := texts(page, "tr")[1:]; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
	items := texts(page, "li")
	if got := items[len(items)-1]; got != "T Bee · published 2029-12-31 · seen 2030-01-01 00:00 UTC" {
		t.Errorf("%q", got)
	}
}

func TestASourceShowsItsLinkTagsAndHeldPolls(t *testing.T) {
	const odd = `https://a.example/?a=1&b="><img>`
	page := render(t, wire.Discovery{}, wire.Record{},
		wire.Source{ID: "a", FeedURL: odd, Tags: []string{"tides", "ships"}, Status: wire.Failing, Held: 2},
		wire.Source{ID: "b", FeedURL: "javascript:alert(1)", Status: wire.OK},
		wire.Source{ID: "c", FeedURL: "https://a.example/${TOKEN}", Status: wire.OK})
	var linked []string
	for _, n := range page {
		if n.Data == "a" && n.Parent.Data == "td" {
			linked = append(linked, n.Attr[0].Val)
		}
	}
	row := texts(page, "tr")[1]
	if row != "a tides, ships failing 2 polls held – –" || !slices.Equal(linked, []string{odd}) {
		t.Errorf("%q, with links to %q", row, linked)
	}
}

func TestContactLink(t *testing.T) {
	for contact, want := range map[string]string{
		"ed@example.org":                "mailto:ed@example.org",
		"mailto:ed@example.org":         "mailto:ed@example.org",
		"The editor <ed@example.org>":   "mailto:ed@example.org",
		"ed?cc=x@example.org":           "mailto:ed%3Fcc=x@example.org",
		"https://example.org/@ed":       "https://example.org/@ed",
		"https://example.org/ or phone": "",
		"1 Quay Street":                 "",
	} {
		if got := contactLink(contact); got != want {
			t.Errorf("%q gives %q", contact, got)
		}
	}
}
