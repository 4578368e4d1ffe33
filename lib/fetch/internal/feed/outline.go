package feed

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"
)

// An outline is one item made safe for gofeed, which by itself drops items
// after a stray tag, nests without bound, forgets Atom's text types, rewrites
// ids, misapplies xml:base and guesses dates.
//
// It is well-formed XML with only the elements that may matter, in which each
// text or URL is replaced by its index in a list of exact values:
//
//	<item><title>1</title><enclosure url="2"></enclosure></item>
//
// gofeed then says which element is which, across dialects and namespaces. The
// items of a feed have few different outlines, so it is seldom asked.
type outline struct {
	xml    []byte
	values []value
	// kinds has what is known of each kind of element that the item holds.
	kinds map[string]kind
}

type kind struct {
	count int
	index int // of its first value
}

const (
	maxRepeats = 6  // links of one kind in one item
	maxKinds   = 64 // in one item
)

func (o *outline) reset() {
	o.xml, o.values = o.xml[:0], append(o.values[:0], value{})
	clear(o.kinds)
}

// add returns the index under which it keeps a value.
func (o *outline) add(v value) string {
	o.values = append(o.values, v)
	return strconv.Itoa(len(o.values) - 1)
}

// value returns the value at an index, or the empty value for any other text.
func (o *outline) value(index string) value {
	if index == "" {
		return value{}
	}
	index, _, _ = strings.Cut(index, "-") // see field
	n, _ := strconv.Atoi(index)
	return o.values[n]
}

func (o *outline) write(parts ...string) {
	for _, part := range parts {
		o.xml = append(o.xml, part...)
	}
}

// open writes a start tag, less its ">". It declares no default namespace but the one given.
func (o *outline) open(e *element, defaultNamespace string) {
	o.xml = append(append(o.xml, '<'), e.name...)
	for _, ns := range e.namespaces {
		if ns.attribute != "xmlns" {
			o.attribute(ns.attribute, ns.uri)
		}
	}
	o.attribute("xmlns", defaultNamespace)
}

func (o *outline) attribute(name, text string) {
	const longest = 200 // more than any value that gofeed knows
	if text != "" {
		text = strings.Map(func(r rune) rune {
			if r < ' ' || r > '~' {
				return '?'
			}
			return r
		}, text[:min(len(text), longest)])
		o.write(" ", name, `="`, html.EscapeString(text), `"`)
	}
}

func (o *outline) addresses(e *element) {
	if e.href != "" {
		o.attribute("href", o.add(value{text: e.href, base: e.base}))
	}
	if e.url != "" {
		o.attribute("url", o.add(value{text: e.url, base: e.base}))
	}
}

func (o *outline) close(e *element) {
	o.xml = append(append(append(o.xml, "</"...), e.name...), '>')
}

// ownNamespace returns the default namespace that an element declares, unless it is the feed's.
func (r *reader) ownNamespace(e *element) string {
	if own := e.defaultNamespace(); own != r.root.defaultNamespace() {
		return own
	}
	return ""
}

// outlineItem writes the outline of an item, or of a group of media elements within one.
func (r *reader) outlineItem(parent *element, depth int) {
	own := r.ownNamespace(parent)
	// Feeds misspell their own namespace, and gofeed would then see no items.
	if uri := strings.ToLower(own); strings.Contains(uri, "rss") || strings.Contains(uri, "atom") {
		own = ""
	}
	r.open(parent, own)
	r.addresses(parent)
	r.write(">")
	r.children(parent, func(e *element) { r.outlineChild(parent, e, depth+1) })
	r.close(parent)
}

func (r *reader) outlineChild(parent, e *element, depth int) {
	key, room := "", r.room(e)
	if room > 0 {
		key = string(e.name)
	}
	if room == maxRepeats {
		key += " " + e.rel
	}
	k := r.kinds[key]
	switch {
	case e.isItem():
		if r.skip(e.token, depth).hasFields && r.isNative(parent) && r.isNative(e) {
			r.fail("<%s> inside <%.40s>; an end tag is missing", e.name, parent.name)
		}
		return
	case room == 0 || len(r.kinds) >= maxKinds:
		r.skip(e.token, depth)
		return
	case holdsNames(e.local):
		k.index = r.nameList(e, depth, k.index)
	case k.count >= room && (e.is("guid") || e.is("id")) && r.kinds["title"].count > 1:
		if r.readValue(e, depth).text != r.values[k.index].text {
			r.fail("one item has two titles and two ids; tags are missing between items")
		}
	case k.count >= room:
		r.skip(e.token, depth)
	case e.local == "group" || e.is("media:content"):
		r.kinds[key] = kind{count: 1}
		r.outlineItem(e, depth)
	case r.field(e, depth):
		k.index = len(r.values) - 1
	default:
		return
	}
	k.count++
	r.kinds[key] = k
}

// room returns how many elements like e an outline takes.
func (r *reader) room(e *element) int {
	switch e.local {
	case "link", "enclosure":
		if e.rel == "alternate" || e.rel == "enclosure" || e.rel == "replies" {
			return maxRepeats
		}
	case "title", "description", "summary", "subtitle", "content", "encoded", "guid", "id", "group", "origlink":
		return 1
	case "comments":
		if r.isNative(e) { // others are counts
			return 1
		}
	}
	if isDate(e.local) || holdsNames(e.local) && (e.local != "source" || r.isAtom) {
		return 1
	}
	return 0
}

func isDate(name string) bool {
	return slices.Contains([]string{"pubdate", "date", "published", "issued", "created", "updated", "modified"}, name)
}

// field outlines an element that holds a value, and reports whether it held any.
func (r *reader) field(e *element, depth int) bool {
	v := r.readValue(e, depth)
	if cmp.Or(v.text, e.href, e.url) == "" {
		return false
	}
	r.open(e, r.ownNamespace(e))
	r.addresses(e)
	if e.local == "link" {
		r.attribute("rel", e.rel)
		r.attribute("type", e.mediaType)
	}
	r.attribute("isPermaLink", e.isPermaLink)
	r.write(">")
	switch {
	case isDate(e.local): // gofeed would try hundreds of layouts on a bare number
		r.write(fmt.Sprintf("%04s-01-01T00:00:00Z", r.add(v)))
	case v.text != "":
		r.write(r.add(v))
	}
	r.close(e)
	return true
}

// nameList adds an element's authors or categories to the value at an index. If
// that is 0, it outlines the element with a new value. It returns the index.
func (r *reader) nameList(e *element, depth, index int) int {
	if index == 0 {
		n := r.add(value{})
		index = len(r.values) - 1
		r.open(e, r.ownNamespace(e))
		r.attribute("term", n)
		switch {
		case e.local == "source":
			r.write("><author><name>", n, "</name></author>")
		case e.local == "author" && r.isAtom && r.isNative(e):
			r.write("><name>", n, "</name>")
		default:
			r.write(">", n)
		}
		r.close(e)
	}
	r.readNames(e, depth, &r.values[index].names)
	return index
}
