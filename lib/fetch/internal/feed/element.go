package feed

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/xml"

	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// maxNamespaces is how many one element may declare. They are searched for each element below it.
const maxNamespaces = 64

// element is a start tag with the attributes that matter.
type element struct {
	token
	href, url, term, uri string
	// These are in lower case.
	rel, mediaType, mode, isPermaLink string

	xmlns      string      // the default namespace, if it declares one
	namespaces []namespace // the others that it declares
	parent     *element
	depth      int      // the root's is 1
	base       *url.URL // from xml:base alone; it may be relative
}

type namespace struct{ prefix, uri string }

// nextElement reads the next token within a parent.
func (s *scanner) nextElement(parent *element) element {
	e := element{parent: parent, depth: parent.depth + 1, base: parent.base}
	xmlBase := ""
	e.token = s.next(func(name, raw []byte) {
		switch key := lower(name); key {
		case "xml:base":
			xmlBase = attributeValue(raw)
		case "href":
			e.href = attributeValue(raw)
		case "url":
			e.url = attributeValue(raw)
		case "term", "text": // of a category, in Atom and iTunes
			e.term = cmp.Or(attributeValue(raw), e.term)
		case "label":
			e.term = cmp.Or(e.term, attributeValue(raw))
		case "uri", "rdf:resource":
			e.uri = attributeValue(raw)
		case "rel":
			e.rel = strings.TrimPrefix(strings.ToLower(attributeValue(raw)), "http://www.iana.org/assignments/relation/")
		case "type":
			e.mediaType = strings.ToLower(attributeValue(raw))
		case "mode":
			e.mode = strings.ToLower(attributeValue(raw))
		case "ispermalink":
			e.isPermaLink = strings.ToLower(attributeValue(raw))
		case "xmlns":
			e.xmlns = namespaceValue(raw)
		default:
			if strings.HasPrefix(key, "xmlns:") && len(e.namespaces) <= maxNamespaces {
				e.namespaces = append(e.namespaces, namespace{string(name[len("xmlns:"):]), namespaceValue(raw)})
			}
		}
	})
	if len(e.namespaces) > maxNamespaces {
		s.fail("an element declares more namespaces than the limit of %d", maxNamespaces)
	}
	if xmlBase != "" {
		e.base = s.rebase(parent.base, xmlBase)
	}
	e.rel = cmp.Or(e.rel, "alternate")
	return e
}

// rebase returns the base within an element that has an xml:base.
func (s *scanner) rebase(outer *url.URL, ref string) *url.URL {
	inner, err := url.Parse(ref)
	switch {
	case err != nil:
		return outer
	case outer == nil:
		return inner
	}
	s.spend(size(outer))
	return outer.ResolveReference(inner)
}

// size is about the length of an address, which may be nil.
func size(u *url.URL) int {
	if u == nil {
		return 0
	}
	password, _ := u.User.Password()
	return len(u.Scheme) + len(u.User.Username()) + len(password) + len(u.Host) + len(u.Path) + len(u.Opaque) +
		len(u.RawQuery) + len(u.Fragment)
}

// namespaceOf returns what a prefix stands for within the element, or "".
func (e *element) namespaceOf(prefix string) string {
	for ; e != nil; e = e.parent {
		for _, ns := range e.namespaces {
			if ns.prefix == prefix {
				return ns.uri
			}
		}
	}
	return ""
}

// namespaceValue cuts a namespace where it is longer than any that gofeed knows.
func namespaceValue(raw []byte) string {
	uri := attributeValue(raw)
	return strings.Clone(uri[:min(len(uri), 200)])
}

// attributeValue cuts a value where it is too long for a link, however it is escaped.
func attributeValue(raw []byte) string {
	if len(raw) >= 2 && (raw[0] == '"' || raw[0] == '\'') {
		raw = bytes.TrimSpace(raw[1 : len(raw)-1])
	}
	return strings.TrimSpace(plaintext.Unescape(string(raw[:min(len(raw), 40*links.MaxLength)])))
}

// children calls visit on each child of an element, which must read it to its end.
func (s *scanner) children(parent *element, visit func(*element)) {
	var e element
	for !parent.empty && s.err == nil {
		e = s.nextElement(parent)
		switch e.kind {
		case xml.StartTagToken:
			visit(&e)
		case xml.EndTagToken:
			if !bytes.EqualFold(e.name, parent.name) {
				s.fail("</%.40s> where </%.40s> belongs", e.name, parent.name)
			}
			return
		case xml.ErrorToken:
			s.fail("the document ends inside <%.40s>; it is truncated, or an end tag is missing", parent.name)
		}
	}
}

// inside gives each token up to the end tag of an element, with how deep inside it the token lies.
// HTML there need not be balanced, but no item may end there.
func (s *scanner) inside(e *element, visit func(t token, below int)) {
	below, namesakes, items := 0, 0, 0
	for !e.empty {
		t := s.next(nil)
		step := 0
		switch {
		case t.kind == xml.ErrorToken:
			s.fail("the document ends inside <%.40s>; it is truncated, or an end tag is missing", e.name)
			return
		case t.kind == xml.StartTagToken && !t.empty:
			step = 1
		case t.kind == xml.EndTagToken:
			step = -1
		}
		if step != 0 {
			if bytes.EqualFold(t.name, e.name) {
				namesakes += step
			}
			if t.isItem() {
				items += step
			}
			if !plaintext.IsVoid(t.local) {
				below = max(below+step, 0)
			}
		}
		switch {
		case namesakes < 0:
			return
		case items < 0:
			s.fail("<%.40s> has no end tag", e.name)
		case e.depth+below > MaxDepth:
			s.fail("elements are nested deeper than the limit of %d", MaxDepth)
		}
		visit(t, below)
	}
}

// skip reads past an element, and tells whether an item could be lost with it:
// whether it has fields such as an item has, and whether it has an item with those.
func (s *scanner) skip(e *element) (hasFields, hasItem bool) {
	inItem := false
	s.inside(e, func(t token, _ int) {
		switch {
		case t.local == "":
		case t.isItem():
			inItem = t.kind == xml.StartTagToken && !t.empty
		case slices.Contains([]string{"title", "link", "guid", "id", "description", "enclosure"}, t.local):
			hasFields = true
			hasItem = hasItem || inItem
		}
	})
	return hasFields, hasItem
}
