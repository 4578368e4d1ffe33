package feed

import (
	"bytes"
	"cmp"
	stdxml "encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tdewolff/parse/v2/xml"
	"golang.org/x/net/html/atom"

	"github.com/rsas-feed/rsas/lib/internal/dates"
)

// An outline is an XML feed made safe for gofeed, which by itself drops items
// after a stray tag, nests without bound, forgets Atom's text types, rewrites
// ids, misapplies xml:base and guesses dates.
//
// One pass checks the structure and copies the elements that may matter into
// small, well-formed documents. There each date is in RFC 3339, and each text or
// URL is a ticket for its exact value. gofeed then says which element is which,
// across dialects and namespaces, without reading the bulk of the feed again.
type outline struct {
	*scanner
	// documents each hold some of the items, which bounds gofeed's memory.
	documents  []*bytes.Buffer
	document   *bytes.Buffer // the last
	containers []element     // open at the end of it
	values     []value
	homeTicket string // of the feed's own link
	isAtom     bool
	items      int

	rootNamespace string
	hasChannel    bool
}

const (
	maxRepeats  = 6  // links of one kind in one item
	maxFields   = 64 // in one item
	maxDocument = 256 << 10
	unreadable  = "?"
)

var declaredEntity = regexp.MustCompile(`<!ENTITY\s+([^\s%]+)`)

func newOutline(data []byte, location *url.URL) (*outline, error) {
	o := &outline{scanner: newScanner(data), values: []value{{}}}
	root, err := o.findRoot(location)
	if err != nil {
		return nil, err
	}
	o.isAtom = root.local() == "feed"
	for _, ns := range root.namespaces {
		if ns[0] == "xmlns" {
			o.rootNamespace = ns[1]
		}
	}
	o.startDocument()
	o.container(root, 1)
	for t := o.next(nil); t.kind != xml.ErrorToken; t = o.next(nil) {
		if t.kind == xml.StartTagToken && t.isItem() {
			o.fail("<%s> follows the end of the feed", t.name)
		}
	}
	if o.err == nil && !o.isAtom && !o.hasChannel && o.items == 0 {
		return nil, fmt.Errorf("not a feed: <%s> has no channel", root.name)
	}
	return o, o.err
}

// findRoot skips what comes before the feed, such as a PHP warning.
func (o *outline) findRoot(location *url.URL) (element, error) {
	sawHTML := false
	for {
		e := o.nextElement(location)
		switch {
		case e.kind == xml.ErrorToken && sawHTML, e.kind == xml.StartTagToken && (e.is("html") || e.is("head") || e.is("body")):
			return e, ErrHTML
		case e.kind == xml.ErrorToken:
			return e, cmp.Or(o.err, errors.New("not a feed: the document is neither RSS, Atom nor JSON Feed"))
		case e.kind == xml.DOCTYPEToken:
			for _, m := range declaredEntity.FindAllSubmatch(e.name, 100) {
				if ref := "&" + string(m[1]) + ";"; unescape(ref) == ref && bytes.Contains(o.data[o.input.Offset():], []byte(ref)) {
					return e, fmt.Errorf("the document uses its own entity %.40s, which is not expanded", ref)
				}
			}
		case e.kind != xml.StartTagToken:
		case e.local() == "rss" || e.local() == "rdf" || e.local() == "feed":
			return e, nil
		case atom.Lookup([]byte(e.local())) != 0:
			sawHTML = true
		default:
			return e, fmt.Errorf("not a feed: the root element is <%.40s>", e.name)
		}
	}
}

// children copies an element's tags, and between them calls visit on each child.
func (o *outline) children(parent element, visit func(element)) {
	o.open(parent, false)
	for !parent.empty && o.err == nil {
		switch e := o.nextElement(parent.base); e.kind {
		case xml.StartTagToken:
			visit(e)
		case xml.EndTagToken:
			if parent.empty = bytes.EqualFold(e.name, parent.name); !parent.empty {
				o.fail("</%.40s> where </%.40s> belongs", e.name, parent.name)
			}
		case xml.ErrorToken:
			o.fail("the document ends inside <%.40s>; it is truncated, or an end tag is missing", parent.name)
		}
	}
	o.close(parent)
}

// startDocument ends the current document, and carries on in a new one.
func (o *outline) startDocument() {
	for _, e := range slices.Backward(o.containers) {
		o.close(e)
	}
	o.document = new(bytes.Buffer)
	o.documents = append(o.documents, o.document)
	for _, e := range o.containers {
		o.open(e, false)
	}
}

// container copies the root or a channel.
func (o *outline) container(parent element, depth int) {
	o.containers = append(o.containers, parent)
	defer func() { o.containers = o.containers[:depth-1] }()
	o.children(parent, func(e element) {
		switch name := e.local(); {
		case name == "item" || name == "entry":
			if o.items++; o.items > MaxItems {
				o.err = errTooMany
			}
			if o.document.Len() > maxDocument {
				o.startDocument()
			}
			o.item(e, depth+1, map[string]int{})
		case name == "channel" && depth == 1 && !o.isAtom:
			if o.hasChannel {
				o.fail("a second <%.40s>", e.name)
			}
			o.hasChannel = true
			o.container(e, depth+1)
		case name == "link" && o.homeTicket == "" && (o.isAtom || !e.prefixed()) && relation(e.attributes["rel"]) == "alternate":
			home := o.readValue(e, depth+1)
			home.text = cmp.Or(home.text, e.attributes["href"])
			o.homeTicket = o.ticket(home)
		default:
			o.inside(e.token, depth+1, func(t token, _ int) {
				if t.kind == xml.StartTagToken && t.isItem() {
					o.fail("<%s> inside <%.40s>, where no item belongs", t.name, e.name)
				}
			})
		}
	})
}

// item copies an item, or a group of media elements within one.
func (o *outline) item(parent element, depth int, seen map[string]int) {
	if depth > MaxDepth {
		o.fail("elements are nested deeper than the limit of %d", MaxDepth)
	}
	o.children(parent, func(e element) {
		name, room := e.local(), 1
		key := string(e.name)
		switch name {
		case "link", "enclosure":
			rel := relation(e.attributes["rel"])
			if key, room = key+" "+rel, maxRepeats; rel != "alternate" && rel != "enclosure" {
				room = 0
			}
		case "title", "description", "summary", "subtitle", "content", "encoded", "guid", "id", "group":
		default:
			if !isDate(name) {
				room = 0
			}
		}
		switch {
		case e.isItem():
			o.fail("<%s> inside <%s>; an end tag is missing", e.name, parent.name)
		case seen[key] >= room || len(seen) >= maxFields:
			if (e.is("guid") || e.is("id")) && seen["title"] > 1 {
				o.fail("one item has two titles and two ids; tags are missing between items")
			} else if e.is("title") {
				seen[key]++
			}
			o.inside(e.token, depth+1, func(token, int) {})
		case name == "group" || e.is("media:content"):
			seen[key]++
			o.item(e, depth+1, seen)
		case o.field(e, depth+1):
			seen[key]++
		}
	})
}

func relation(rel string) string {
	return strings.TrimPrefix(strings.ToLower(cmp.Or(rel, "alternate")), "http://www.iana.org/assignments/relation/")
}

// field copies an element that holds a value, and reports whether it held any.
func (o *outline) field(e element, depth int) bool {
	v := o.readValue(e, depth)
	if v.text == "" && e.attributes["href"] == "" && e.attributes["url"] == "" {
		return false
	}
	o.open(e, true)
	if isDate(e.local()) {
		o.document.WriteString(normalDate(v.text))
	} else if v.text != "" {
		o.document.WriteString(o.ticket(v))
	}
	o.close(e)
	return true
}

func isDate(name string) bool {
	return slices.Contains([]string{"pubdate", "date", "published", "issued", "created", "updated", "modified"}, name)
}

func normalDate(text string) string {
	if t, ok := dates.Parse(text); ok {
		return t.Format(time.RFC3339)
	}
	return unreadable
}

func (o *outline) ticket(v value) string {
	o.values = append(o.values, v)
	return strconv.Itoa(len(o.values) - 1)
}

// value redeems a ticket. Anything else is the empty value.
func (o *outline) value(ticket string) value {
	n, _ := strconv.Atoi(ticket)
	return o.values[n]
}

func (o *outline) open(e element, isField bool) {
	attribute := func(name, text string) {
		o.document.WriteString(" " + name + `="`)
		_ = stdxml.EscapeText(o.document, []byte(text)) // a Buffer does not fail
		o.document.WriteByte('"')
	}
	o.document.WriteByte('<')
	o.document.Write(e.name)
	for _, ns := range e.namespaces {
		// Feeds misspell their own namespace, and gofeed would then see no items.
		if ns[0] != "xmlns" || isField && ns[1] != o.rootNamespace {
			attribute(ns[0], ns[1])
		}
	}
	for name, text := range e.attributes {
		switch {
		case name == "href" || name == "url":
			attribute(name, o.ticket(value{text: text, base: e.base}))
		case name == "ispermalink":
			attribute("isPermaLink", strings.ToLower(text))
		case name == "rel":
			attribute(name, relation(text))
		case name == "type" && e.local() == "link":
			attribute(name, strings.ToLower(text))
		}
	}
	o.document.WriteByte('>')
}

func (o *outline) close(e element) {
	o.document.WriteString("</")
	o.document.Write(e.name)
	o.document.WriteByte('>')
}
