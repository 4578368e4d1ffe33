package feed_test

import (
	"encoding/xml"
	"html"
	"strings"
	"testing"

	"github.com/mmcdole/gofeed"
	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// xmlText draws character data that looks like markup, in each way that XML can write it.
var xmlText = rapid.Custom(func(t *rapid.T) string {
	words := rapid.SampledFrom([]string{
		"a", "é", " ", "\n", "&", "'", `"`, ">", "]]>", "<![CDATA[", "<p>", "</p>", "<item>", "</item>", "</entry>",
		"</title>", "</channel>", "<!--", "?>",
	})
	text := strings.Join(rapid.SliceOfN(words, 0, 4).Draw(t, "words"), "")
	return rapid.SampledFrom([]string{
		html.EscapeString(text),
		cdata(strings.ReplaceAll(text, "]]>", "]]]]><![CDATA[>")),
		"<!-- " + strings.ReplaceAll(text, "--", "") + " -->",
		"<?note " + strings.NewReplacer("?>", "", "<item>", "").Replace(text) + "?>",
	}).Draw(t, "text")
})

// xmlElement draws an element with one of some names.
func xmlElement(names string, content *rapid.Generator[string]) *rapid.Generator[string] {
	attributes := rapid.SampledFrom([]string{"", "", "\n", ` a="b > c"`, ` a='"' b="/>"`, ` xml:base="d/"`})
	return rapid.Custom(func(t *rapid.T) string {
		name := rapid.SampledFrom(strings.Fields(names)).Draw(t, "name")
		start := "<" + strings.Replace(name, "@", ` xmlns="https://example.org/ns"`, 1) + attributes.Draw(t, "attributes")
		inside := strings.Join(rapid.SliceOfN(content, 0, 4).Draw(t, "content"), "")
		if inside == "" && rapid.Bool().Draw(t, "closes itself") {
			return start + "/>"
		}
		return start + ">" + inside + "</" + strings.TrimSuffix(name, "@") + " >"
	})
}

// TestItemCountIsGofeeds leaves out what TestRefusals has: documents in which
// gofeed would drop something that is named and filled like an item.
func TestItemCountIsGofeeds(t *testing.T) {
	hollow := xmlElement("item entry x:item x:entry x:channel channel p br", xmlText)
	field := xmlElement("title link description summary content author category source pubDate d:title x:title",
		rapid.OneOf(xmlText, hollow))
	extension := xmlElement("x:menu x:item x:entry item@ entry@", rapid.OneOf(xmlText, hollow, field))
	sitetest.Property(t, 500, func(t *rapid.T) {
		format := rapid.SampledFrom([][3]string{
			{"<rss" + namespaces + "><channel>", "item", "</channel></rss>"},
			{`<feed xmlns="http://www.w3.org/2005/Atom"` + namespaces + ">", "entry a:entry", "</feed>"},
			{`<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"` +
				namespaces + "><channel/>", "item", "</r:RDF>"},
		}).Draw(t, "format")
		item := xmlElement(format[1], rapid.OneOf(xmlText, field, field, hollow, extension))
		other := rapid.OneOf(xmlText, field, extension, xmlElement("item entry x:channel", xmlText))
		parts := append(rapid.SliceOf(rapid.OneOf(item, other)).Draw(t, "parts"), item.Draw(t, "item"))
		document := format[0] + strings.Join(rapid.Permutation(parts).Draw(t, "order"), "") + format[2]
		if err := xml.Unmarshal([]byte(document), new(struct{})); err != nil {
			t.Fatalf("not well-formed: %v", err)
		}
		want, err := gofeed.NewParser().ParseString(document)
		if err != nil {
			t.Skip(err)
		}
		if got, err := parse([]byte(document), "", location); err != nil || len(got) != len(want.Items) {
			t.Fatalf("%d items and error %v, but gofeed has %d, in\n%s", len(got), err, len(want.Items), document)
		}
	})
}
