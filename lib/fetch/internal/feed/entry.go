package feed

import (
	"cmp"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/dates"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// maxRepeats is how many values of one field are read.
const maxRepeats = 6

// entry is what one item of RSS or Atom says.
type entry struct {
	// fields has the values that are not empty, by the names of [reader.fieldOf].
	fields              map[string][]value
	categories, authors names
	credits             names // the author of its source
}

// mayMatter reports the local names of the elements that an item is made from.
func mayMatter(local string) bool {
	switch local {
	case "guid", "id", "title", "description", "summary", "subtitle", "content", "encoded", "group",
		"link", "origlink", "enclosure", "comments",
		"pubdate", "date", "published", "issued", "created", "updated", "modified",
		"author", "creator", "source", "category", "subject", "keywords":
		return true
	}
	return false
}

// readField adds a child of an item to the current entry.
func (r *reader) readField(e *element) {
	if !mayMatter(e.local) {
		hasFields, _ := r.skip(e)
		if e.isItem() && hasFields && r.isNative(e.parent) && r.isNative(e) {
			r.fail("<%s> inside <%.40s>; an end tag is missing", e.name, e.parent.name)
		}
		return
	}
	switch field := r.fieldOf(e); field {
	case "category", "atom:category", "dc:subject", "itunes:category", "itunes:keywords":
		r.entry.categories.addCategories(e, r.readValue(e))
	case "author", "atom:author", "dc:creator", "dc:author", "itunes:author":
		r.entry.authors.add(author(r.readValue(e)))
	case "source":
		r.entry.credits.add(innerName(r.readValue(e)))
	case "media:group", "media:content":
		r.readMedia(e)
	case "link", "atom:link":
		r.addValue(linkField(field, e), e)
	case "guid":
		r.addValue(field, e)
		if e.isPermaLink != "false" {
			r.entry.fields["permalink"] = r.entry.fields[field]
		}
	default:
		r.addValue(field, e)
	}
}

// linkField returns the field that a link is for, by its relation and type.
func linkField(field string, e *element) string {
	isPage := strings.Contains(e.mediaType, "html")
	switch {
	case e.rel == "alternate" && (isPage || e.mediaType == ""):
		return field
	case e.rel == "alternate":
		return "other link"
	case e.rel == "enclosure":
		return "enclosure"
	case e.rel == "replies" && isPage: // and not a feed of them
		return "comments"
	}
	return ""
}

// readMedia reads a group or content of Media RSS, whose texts serve if the item has none outside it.
func (r *reader) readMedia(media *element) {
	r.entry.add("media:content", value{text: media.url, base: media.base})
	r.children(media, func(e *element) {
		switch {
		case e.local == "content" && media.local == "group":
			r.readMedia(e)
		case e.local == "title" || e.local == "description":
			r.addValue("media:inner "+e.local, e)
		default:
			r.skip(e)
		}
	})
}

// addValue reads an element as a field of the current entry, or skips it if that is "".
func (r *reader) addValue(field string, e *element) {
	if field == "" {
		r.skip(e)
		return
	}
	v := r.readValue(e)
	switch e.local {
	case "link":
		v.text = cmp.Or(e.href, v.text)
	case "enclosure":
		v.text = e.url
	}
	isAtom := strings.HasPrefix(field, "atom:") || r.isAtom && !strings.Contains(field, ":")
	if isAtom || strings.HasPrefix(field, "media:") {
		v.format = cmp.Or(v.format, presumedPlain)
	}
	r.entry.add(field, v)
}

func (n *entry) add(field string, v value) {
	if values := n.fields[field]; v.text != "" && len(values) < maxRepeats {
		n.fields[field] = append(values, v)
	}
}

// best returns the first value in these fields, or else an empty one.
func (n *entry) best(fields ...string) value { return cmp.Or(n.all(fields...)...) }

// all returns the values in these fields.
func (n *entry) all(fields ...string) []value {
	var values []value
	for _, field := range fields {
		values = append(values, n.fields[field]...)
	}
	return values
}

// isTwo reports an entry that has the titles and ids of two items.
func (n *entry) isTwo() bool {
	ids := n.all("guid", "id")
	return len(n.fields["title"]) > 1 && len(ids) > 1 && ids[0].text != ids[1].text
}

// content makes an item, but for its links.
func (n *entry) content() item.Content {
	published := n.all("published", "dc:date", "atom:published", "dcterms:issued", "dcterms:created")
	if len(published) == 0 { // the updated time does not stand in for one that cannot be read
		published = n.all("updated", "atom:updated", "dcterms:modified")
	}
	c := item.Content{
		GUID:        item.Scalar(n.best("guid", "id", "atom:id").text),
		Title:       n.best("title", "dc:title", "atom:title").title(),
		PublishedAt: date(published...),
		Categories:  n.categories,
		Authors:     n.authors,
	}
	if len(c.Authors) == 0 {
		c.Authors = n.credits
	}
	// Podcast and video feeds have their own elements in place of a title or description.
	if c.Title == "" {
		c.Title = n.best("itunes:title", "media:title", "media:inner title").title()
	}
	summary, content := n.best("summary", "dc:description", "atom:summary"), n.best("content", "atom:content")
	other := n.best("itunes:summary", "media:description", "media:inner description", "itunes:subtitle")
	if summary.text == "" && other.text != "" && plaintext.FromHTML(content.html(), 1) == "" {
		summary = other
	}
	setTexts(&c, summary, content)
	return c
}

// links returns what cannot be resolved until the whole feed is read.
func (n *entry) links() itemLinks {
	return itemLinks{
		// The link beside FeedBurner's original is a click counter.
		pages:      n.all("feedburner:origlink", "link", "atom:link", "other link"),
		enclosures: n.fields["enclosure"],
		media:      n.fields["media:content"],
		comments:   n.fields["comments"],
		permalink:  n.best("permalink").text,
		id:         n.best("id").text,
	}
}

// date returns the first of some values that is a date, or "".
func date(values ...value) string {
	for _, v := range values {
		if t, _ := dates.Parse(v.text); !t.IsZero() {
			return t.Format(time.RFC3339)
		}
	}
	return ""
}
