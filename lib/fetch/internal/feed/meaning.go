package feed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mmcdole/gofeed/atom"
	ext "github.com/mmcdole/gofeed/extensions"
	"github.com/mmcdole/gofeed/rss"

	"github.com/rsas-feed/rsas/lib/internal/dates"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// maxMeanings bounds the outlines that are remembered.
const maxMeanings = 256

// meaning says which values of an outline may serve as each part of an item, best first.
type meaning struct {
	guid, title, summary, content []source
	// These are what podcast and video feeds give in place of a title or description.
	mediaTitle, mediaSummary []source

	published, updated                 []string
	pages, enclosures, media, comments []string
	permalink, id                      string
	categories, authors, credits       []string
}

// source is the index of a value, and its format if it states none.
type source struct {
	index  string
	format format
}

// meaning asks gofeed about the current outline. It returns nil if that is not an item's.
func (r *reader) meaning() *meaning {
	m, known := r.meanings[string(r.xml)]
	if known || r.err != nil {
		return m
	}
	document := r.before + string(r.xml) + r.after
	const overhead = 512
	r.spend(len(document) + overhead)
	read := rssMeaning
	if r.isAtom {
		read = atomMeaning
	}
	m, err := read(document)
	if err != nil {
		r.err = fmt.Errorf("malformed XML: %w", err)
	}
	if len(r.meanings) == maxMeanings {
		clear(r.meanings)
	}
	r.meanings[string(r.xml)] = m
	return m
}

func rssMeaning(document string) (*meaning, error) {
	feed, err := new(rss.Parser).Parse(strings.NewReader(document))
	if err != nil || len(feed.Items) == 0 {
		return nil, err
	}
	it := feed.Items[0]
	x := extensions(it.Extensions)
	guid := cmp.Or(it.GUID, &rss.GUID{})
	m := x.meaning()
	m.guid = []source{{index: guid.Value}, {index: x.text("atom", "id")}}
	m.title = []source{{index: it.Title}, {index: x.text("dc", "title")}, {x.text("atom", "title"), presumedPlain}}
	m.summary = []source{
		{index: it.Description}, {index: x.text("dc", "description")}, {x.text("atom", "summary"), presumedPlain},
	}
	m.content = []source{{index: it.Content}, {x.text("atom", "content"), presumedPlain}}
	m.published = []string{
		it.PubDate, x.text("dc", "date"), x.text("atom", "published"), x.text("dcterms", "issued"),
		x.text("dcterms", "created"),
	}
	m.updated = []string{x.text("atom", "updated"), x.text("dcterms", "modified")}
	m.pages = slices.Concat(m.pages, it.Links, pages(x.atomLinks()))
	if guid.IsPermalink != "false" {
		m.permalink = guid.Value
	}
	for _, e := range it.Enclosures {
		m.enclosures = append(m.enclosures, e.URL)
	}
	m.enclosures = append(m.enclosures, enclosures(x.atomLinks())...)
	m.media = []string{x.media("content").Attrs["url"]}
	m.comments = append([]string{it.Comments}, replies(x.atomLinks())...)
	for _, c := range it.Categories {
		m.categories = slices.Insert(m.categories, 0, c.Value)
	}
	m.authors = slices.Insert(m.authors, 0, it.Author, x.text("atom", "author"))
	return m, nil
}

func atomMeaning(document string) (*meaning, error) {
	feed, err := new(atom.Parser).Parse(strings.NewReader(document))
	if err != nil || len(feed.Entries) == 0 {
		return nil, err
	}
	e := feed.Entries[0]
	x := extensions(e.Extensions)
	m := x.meaning()
	m.guid, m.id = []source{{index: e.ID}}, e.ID
	m.title, m.summary = []source{{e.Title, presumedPlain}}, []source{{e.Summary, presumedPlain}}
	m.content = []source{{cmp.Or(e.Content, &atom.Content{}).Value, presumedPlain}}
	m.published, m.updated = []string{e.Published, x.text("dc", "date")}, []string{e.Updated}
	m.pages, m.enclosures, m.comments = append(m.pages, pages(e.Links)...), enclosures(e.Links), replies(e.Links)
	for _, c := range e.Categories {
		m.categories = slices.Insert(m.categories, 0, c.Term)
	}
	for _, p := range e.Authors {
		m.authors = slices.Insert(m.authors, 0, p.Name)
	}
	for _, p := range cmp.Or(e.Source, &atom.Source{}).Authors {
		m.credits = append(m.credits, p.Name)
	}
	return m, nil
}

// content makes an item of the current outline. Its link is chosen later.
func (o *outline) content(m *meaning) (item.Content, itemLinks) {
	c := item.Content{
		GUID:        item.Scalar(o.best(m.guid).text),
		Title:       o.best(m.title).title(),
		PublishedAt: date(o.all(m.published), o.all(m.updated)),
		Categories:  merged(o.all(m.categories)...),
		Authors:     merged(o.all(m.authors)...),
	}
	if len(c.Authors) == 0 {
		c.Authors = merged(o.all(m.credits)...)
	}
	if c.Title == "" {
		c.Title = o.best(m.mediaTitle).title()
	}
	l := itemLinks{
		pages: o.all(m.pages), enclosures: o.all(m.enclosures), media: o.all(m.media), comments: o.all(m.comments),
		permalink: o.value(m.permalink).text, id: o.value(m.id).text,
	}
	summary, content := o.best(m.summary), o.best(m.content)
	if other := o.best(m.mediaSummary); summary.text == "" && other.text != "" {
		if plaintext.FromHTML(content.html(), 1) == "" {
			summary = other
		}
	}
	setTexts(&c, summary, content)
	return c, l
}

// best returns the first value that has any text.
func (o *outline) best(sources []source) value {
	for _, s := range sources {
		if v := o.value(s.index); v.text != "" {
			v.format = cmp.Or(v.format, s.format)
			return v
		}
	}
	return value{}
}

// all returns the values at those indexes that are given.
func (o *outline) all(indexes []string) []value {
	var values []value
	for _, index := range indexes {
		if index != "" {
			values = append(values, o.value(index))
		}
	}
	return values
}

// date returns when an item was published. Its updated time stands in only if
// it gives no other, not for one that cannot be read.
func date(published, updated []value) string {
	if len(published) == 0 {
		published = updated
	}
	for _, v := range published {
		if t, ok := dates.Parse(v.text); ok {
			return t.Format(time.RFC3339)
		}
	}
	return ""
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

// replies returns the links to an item's comments, other than to a feed of them.
func replies(all []*atom.Link) []string {
	var found []string
	for _, l := range all {
		if l.Rel == "replies" && strings.Contains(l.Type, "html") {
			found = append(found, l.Href)
		}
	}
	return found
}

func enclosures(all []*atom.Link) []string {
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

// meaning returns what extensions mean in RSS and Atom alike.
func (x extensions) meaning() *meaning {
	return &meaning{
		mediaTitle: []source{{index: x.text("itunes", "title")}, {x.media("title").Value, presumedPlain}},
		mediaSummary: []source{
			{index: x.text("itunes", "summary")}, {x.media("description").Value, presumedPlain},
			{index: x.text("itunes", "subtitle")},
		},
		pages: []string{x.text("feedburner", "origLink")}, // the link beside it is a click counter
		categories: []string{
			x.text("atom", "category"), x.text("dc", "subject"), x.text("itunes", "category"), x.text("itunes", "keywords"),
		},
		authors: []string{x.text("dc", "creator"), x.text("dc", "author"), x.text("itunes", "author")},
	}
}

func (x extensions) text(prefix, name string) string {
	if all := x[prefix][name]; len(all) > 0 {
		return all[0].Value
	}
	return ""
}

func (x extensions) atomLinks() []*atom.Link {
	var all []*atom.Link
	for _, e := range x["atom"]["link"] {
		all = append(all, &atom.Link{Href: e.Attrs["href"], Rel: e.Attrs["rel"], Type: e.Attrs["type"]})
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
