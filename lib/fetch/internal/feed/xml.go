package feed

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/mmcdole/gofeed/atom"
	ext "github.com/mmcdole/gofeed/extensions"
	"github.com/mmcdole/gofeed/rss"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// reader makes items of what gofeed finds in an outline.
type reader struct {
	*outline
	location *url.URL
	// home is the feed's own link, where that is the better base for relative links.
	home *url.URL
}

func parseXML(data []byte, location *url.URL) ([]item.Content, error) {
	o, err := newOutline(data, location)
	if err != nil {
		return nil, err
	}
	r := &reader{outline: o, location: location}
	// RSS has no rule for relative links, and feeds are often served from
	// another host than their site.
	if link := r.link(o.homeTicket); link != "" && (!o.isAtom || location == nil) {
		r.home, _ = url.Parse(link)
	}
	read := r.rss
	if o.isAtom {
		read = r.atom
	}
	items := make([]item.Content, 0, o.items)
	for _, document := range o.documents {
		some, err := read(document)
		if err != nil {
			return nil, fmt.Errorf("malformed XML: %w", err)
		}
		items = append(items, some...)
	}
	if len(items) != o.items {
		return nil, fmt.Errorf("malformed feed: %d of its %d items are in the wrong place or namespace", o.items-len(items), o.items)
	}
	return items, nil
}

func (r *reader) rss(document io.Reader) ([]item.Content, error) {
	feed, err := new(rss.Parser).Parse(document)
	if err != nil {
		return nil, err
	}
	items := make([]item.Content, len(feed.Items))
	for i, it := range feed.Items {
		x := extensions(it.Extensions)
		var guid, permalink string
		if it.GUID != nil {
			guid = r.value(it.GUID.Value).text
			if it.GUID.IsPermalink != "false" {
				permalink = links.Clean(guid)
			}
		}
		var enclosures []string
		for _, e := range it.Enclosures {
			enclosures = append(enclosures, e.URL)
		}
		related := x.atomLinks()
		items[i] = item.Content{
			GUID: item.Scalar(cmp.Or(guid, r.value(x.text("atom", "id")).text)),
			Link: cmp.Or(r.link(it.Links...), r.link(pages(related)...), permalink,
				r.link(enclosures...), r.link(attached(related)...), r.link(x.media("content").Attrs["url"])),
			Title: first(r.value(it.Title), r.value(x.text("dc", "title")), r.value(x.text("atom", "title")).plainByDefault()).title(),
			SummaryHTML: first(r.value(it.Description), r.value(x.text("dc", "description")),
				r.value(x.text("atom", "summary")).plainByDefault()).html(),
			ContentHTML: cmp.Or(r.value(it.Content).html(), r.value(x.text("atom", "content")).plainByDefault().html()),
			PublishedAt: date([]string{it.PubDate, x.text("dc", "date"), x.text("atom", "published"), x.text("dcterms", "issued"), x.text("dcterms", "created")},
				x.text("atom", "updated"), x.text("dcterms", "modified")),
		}
		r.fillFromMedia(&items[i], x)
	}
	return items, nil
}

func (r *reader) atom(document io.Reader) ([]item.Content, error) {
	feed, err := new(atom.Parser).Parse(document)
	if err != nil {
		return nil, err
	}
	items := make([]item.Content, len(feed.Entries))
	for i, e := range feed.Entries {
		x := extensions(e.Extensions)
		items[i] = item.Content{
			GUID:        item.Scalar(r.value(e.ID).text),
			Link:        cmp.Or(r.link(pages(e.Links)...), r.link(attached(e.Links)...)),
			Title:       r.value(e.Title).plainByDefault().title(),
			SummaryHTML: r.value(e.Summary).plainByDefault().html(),
			PublishedAt: date([]string{e.Published, x.text("dc", "date")}, e.Updated),
		}
		if e.Content != nil {
			items[i].ContentHTML = r.value(e.Content.Value).plainByDefault().html()
		}
		r.fillFromMedia(&items[i], x)
	}
	return items, nil
}

// fillFromMedia uses what podcast and video feeds give in place of a title or description.
func (r *reader) fillFromMedia(c *item.Content, x extensions) {
	if c.Title == "" {
		c.Title = first(r.value(x.text("itunes", "title")), r.value(x.media("title").Value).plainByDefault()).title()
	}
	if c.SummaryHTML == "" && plaintext.FromHTML(c.ContentHTML, 1) == "" {
		c.SummaryHTML = first(r.value(x.text("itunes", "summary")), r.value(x.media("description").Value).plainByDefault(),
			r.value(x.text("itunes", "subtitle"))).html()
	}
}

// link returns the first of these URLs that makes an http(s) link.
func (r *reader) link(tickets ...string) string {
	for _, ticket := range tickets {
		v := r.value(ticket)
		switch {
		case v.text == "":
			continue
		case r.home != nil && v.base == r.location: // no xml:base applies
			v.base = r.home
		case r.home != nil:
			v.base = r.home.ResolveReference(v.base)
		}
		if link := links.Resolve(v.base, stripControls(v.text)); link != "" {
			return link
		}
	}
	return ""
}

func stripControls(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' {
			return -1
		}
		return r
	}, s)
}

// first returns the first value that has any text, or else an empty one.
func first(candidates ...value) value {
	for _, v := range candidates {
		if v.text != "" {
			return v
		}
	}
	return value{}
}

// date returns when an item was published. Its updated time stands in only if
// it gives no other, not for one that cannot be read.
func date(published []string, updated ...string) string {
	if cmp.Or(published...) == "" {
		published = updated
	}
	return cmp.Or(slices.DeleteFunc(published, func(d string) bool { return d == unreadable })...)
}

// pages returns the alternate links, web pages first.
func pages(all []*atom.Link) []string {
	var web, other []string
	for _, l := range all {
		switch {
		case l.Rel != "alternate":
		case l.Type == "" || strings.Contains(l.Type, "html"):
			web = append(web, l.Href)
		default:
			other = append(other, l.Href)
		}
	}
	return append(web, other...)
}

func attached(all []*atom.Link) []string {
	var found []string
	for _, l := range all {
		if l.Rel == "enclosure" {
			found = append(found, l.Href)
		}
	}
	return found
}

// extensions are an item's elements from other namespaces, by usual prefix and name.
type extensions ext.Extensions

func (x extensions) text(prefix, name string) string {
	if all := x[prefix][name]; len(all) > 0 {
		return all[0].Value
	}
	return ""
}

func (x extensions) atomLinks() []*atom.Link {
	var all []*atom.Link
	for _, e := range x["atom"]["link"] {
		all = append(all, &atom.Link{Href: e.Attrs["href"], Rel: relation(e.Attrs["rel"]), Type: e.Attrs["type"]})
	}
	return all
}

// media finds a Media RSS element, which may lie within a group or a content.
func (x extensions) media(name string) ext.Extension {
	for level := x["media"]; level != nil; {
		if all := level[name]; len(all) > 0 {
			return all[0]
		}
		inner := slices.Concat(level["group"], level["content"])
		if len(inner) == 0 {
			break
		}
		level = inner[0].Children
	}
	return ext.Extension{}
}
