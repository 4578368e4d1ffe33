package feed

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tdewolff/parse/v2/xml"
	"golang.org/x/net/html/atom"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// reader walks an XML feed once, checks its structure, and collects its items.
type reader struct {
	*scanner
	// kinds has what gofeed made of each kind of element.
	kinds map[kind]string
	entry entry // of the item being read

	root     *element
	isAtom   bool
	channels int
	// misplaced is the first element that is named and filled like an item, but is none.
	misplaced string

	items             []item.Content
	links             []itemLinks // of each item
	home, self, id    value
	nextPage, archive value
	title             string
	authors           names
	wordPress         bool
}

func parseXML(data []byte, location *url.URL) (Document, error) {
	r := &reader{scanner: newScanner(data), kinds: map[kind]string{}, entry: entry{fields: map[string][]value{}}}
	root, err := r.findRoot(location)
	if err != nil {
		return Document{}, err
	}
	r.root, r.isAtom = &root, root.local == "feed"
	r.children(r.root, r.feedChild)
	for t := r.next(nil); t.kind != xml.ErrorToken; t = r.next(nil) {
		if t.kind == xml.StartTagToken && t.isItem() {
			r.fail("<%s> follows the end of the feed", t.name)
		}
	}
	switch {
	case r.err != nil:
		return Document{}, r.err
	case len(r.items) == 0 && r.misplaced != "":
		return Document{}, fmt.Errorf("malformed feed: <%.40s> is in the wrong place or namespace", r.misplaced)
	case len(r.items) == 0 && !r.isAtom && r.channels == 0:
		return Document{}, fmt.Errorf("not a feed: <%.40s> has no channel", root.name)
	}
	return r.finish(location)
}

// finish gives the items what the feed says of them all, which it may say last.
func (r *reader) finish(location *url.URL) (Document, error) {
	s := newSite(location, r.budget, r.home, r.self)
	s.addHost(address(r.id))
	// RSS has no rule for relative links, and feeds are often served from another host than their site.
	if !r.isAtom {
		s.base = cmp.Or(s.home, s.base)
	}
	for i := range r.items {
		c := &r.items[i]
		s.setLinks(c, r.links[i])
		if len(c.Authors) == 0 {
			c.Authors = r.authors
			r.spend((&item.Content{Authors: c.Authors}).Size())
		}
		r.spend(len(c.Link) + len(c.Enclosure) + len(c.Comments))
		if r.err != nil {
			return Document{}, r.err
		}
	}
	d := Document{Title: r.title, Items: r.items, Older: address(r.nextPage), WordPress: r.wordPress}
	if d.Older == "" {
		d.Older = address(r.archive)
		d.Archived = d.Older != ""
	}
	return d, nil
}

// findRoot skips what comes before the feed, such as a PHP warning.
func (r *reader) findRoot(location *url.URL) (element, error) {
	sawHTML := false
	for {
		e := r.nextElement(&element{base: location})
		switch {
		case e.kind == xml.ErrorToken && sawHTML:
			return e, ErrHTML
		case e.kind == xml.ErrorToken:
			return e, cmp.Or(r.err, errors.New("not a feed: the document is neither RSS, Atom nor JSON Feed"))
		case e.kind != xml.StartTagToken:
		case e.is("html") || e.is("head") || e.is("body"):
			return e, ErrHTML
		case e.local == "rss" || e.local == "rdf" || e.local == "feed":
			return e, refuseOwnEntities(r.data[:r.input.Offset()], r.data[r.input.Offset():])
		case atom.Lookup([]byte(e.local)) != 0:
			sawHTML = true
		default:
			return e, fmt.Errorf("not a feed: the root element is <%.40s>", e.name)
		}
	}
}

// refuseOwnEntities fails if a document uses an entity that its prolog declares, and HTML does not have.
// Expanding those would let it grow without bound.
func refuseOwnEntities(prolog, body []byte) error {
	const most = 5000 // more than all the entities of XHTML and MathML
	_, declarations, found := bytes.Cut(prolog, []byte("<!ENTITY"))
	if !found {
		return nil
	}
	own := map[string]bool{}
	for declaration := range bytes.SplitSeq(declarations, []byte("<!ENTITY")) {
		words := strings.Fields(string(declaration[:min(len(declaration), maxName)]))
		if len(words) > 1 && plaintext.Unescape("&"+words[0]+";") == "&"+words[0]+";" {
			own[words[0]] = true
		}
		if len(own) > most {
			return fmt.Errorf("the document declares more entities than the limit of %d", most)
		}
	}
	for rest := range bytes.SplitSeq(body, []byte("&")) {
		if name, _, found := bytes.Cut(rest, []byte(";")); found && own[string(name)] {
			return fmt.Errorf("the document uses its own entity &%.40s;, which is not expanded", name)
		}
	}
	return nil
}

// isNative reports whether an element is written as the root is, and so belongs to no extension.
func (r *reader) isNative(e *element) bool {
	if prefix := e.prefix(); len(prefix) > 0 {
		return bytes.Equal(prefix, r.root.prefix())
	}
	return e.xmlns == "" || e.xmlns == r.root.xmlns
}

// feedChild reads a child of the root or of a channel.
func (r *reader) feedChild(e *element) {
	switch {
	case e.local == "item" || e.local == "entry":
		r.item(e)
	case e.local == "channel" && e.parent == r.root && !r.isAtom:
		if r.isNative(e) && r.channels > 0 && len(r.items) > 0 {
			r.fail("a second <%.40s>", e.name)
		}
		r.channels++
		r.children(e, r.feedChild)
	case e.local == "link":
		r.feedLink(e)
	case e.local == "generator" || e.local == "generatoragent":
		generator := r.readValue(e).title() + e.uri + e.url
		r.wordPress = r.wordPress || strings.Contains(strings.ToLower(generator), "wordpress")
	case e.local == "title" && r.isNative(e) && r.title == "":
		r.title = r.readValue(e).title()
	case e.local == "id" && r.isAtom && r.isNative(e):
		r.id = value{text: r.readValue(e).text}
	case e.local == "author" && r.isAtom && r.isNative(e):
		r.authors.add(author(r.readValue(e)))
	default:
		if _, hasItem := r.skip(e); hasItem && r.isNative(e) {
			r.fail("an item inside <%.40s>, where no item belongs", e.name)
		} else if hasItem {
			r.misplaced = cmp.Or(r.misplaced, "item")
		}
	}
}

func (r *reader) feedLink(e *element) {
	v := r.readValue(e)
	v.text = cmp.Or(v.text, e.href)
	switch {
	case v.text == "":
	case e.rel == "alternate" && (r.isAtom || len(e.prefix()) == 0):
		r.home = cmp.Or(r.home, v)
	case e.rel == "self":
		r.self = cmp.Or(r.self, v)
	case strings.Contains(e.mediaType, "html"): // a page of the site, not of the feed
	case e.rel == "next":
		r.nextPage = v
	case e.rel == "prev-archive":
		r.archive = cmp.Or(r.archive, v)
	}
}

// item reads an element that is named like an item.
func (r *reader) item(e *element) {
	clear(r.entry.fields)
	r.entry = entry{fields: r.entry.fields}
	r.children(e, r.readField)
	switch {
	case !r.belongs(e) && len(r.entry.fields) == 0: // it holds nothing that could be lost
	case !r.belongs(e) && r.isNative(e):
		r.fail("<%.40s> is in the wrong place or namespace", e.name)
	case !r.belongs(e):
		r.misplaced = cmp.Or(r.misplaced, string(e.name))
	case r.entry.isTwo():
		r.fail("one item has two titles and two ids; tags are missing between items")
	case len(r.items) == MaxItems:
		r.err = errTooMany
	default:
		c := r.entry.content()
		r.err = cmp.Or(r.err, r.budget.spendOn(&c))
		r.items, r.links = append(r.items, c), append(r.links, r.entry.links())
	}
}

// belongs reports whether an <item> or <entry> is one of this feed's, and not of an extension or another dialect.
func (r *reader) belongs(e *element) bool {
	inForeignChannel := len(e.parent.prefix()) > 0 && r.isExtension(e.parent)
	if inForeignChannel || r.isAtom != (e.local == "entry") {
		return false
	}
	// Feeds misspell their own namespace, and gofeed would then see no items.
	xmlns := strings.ToLower(e.xmlns)
	isOwn := len(e.prefix()) == 0 && (strings.Contains(xmlns, "rss") || strings.Contains(xmlns, "atom"))
	return isOwn || !r.isExtension(e)
}
