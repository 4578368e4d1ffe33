package feed

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/xml"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// names are an item's authors or categories: plain text, without repeats, and bounded.
type names []string

func (n *names) add(text string) {
	if len(*n) == item.MaxNames {
		return
	}
	name := plaintext.Clean(text, item.MaxName)
	if name != "" && !slices.Contains(*n, name) {
		*n = append(*n, name)
	}
}

// merged returns the names in several values.
func merged(values ...value) names {
	var all names
	for _, v := range values {
		if all == nil {
			all = v.names
			continue
		}
		for _, name := range v.names {
			all.add(name)
		}
	}
	return all
}

// holdsNames reports the elements for authors and categories. An Atom source may hold authors.
func holdsNames(local string) bool {
	return slices.Contains([]string{"author", "creator", "source", "category", "subject", "keywords"}, local)
}

// readNames adds the authors or categories in an element to a list.
func (r *reader) readNames(e *element, depth int, list *names) {
	if e.local == "source" || e.local == "author" && r.isAtom {
		r.readPeople(e, depth, list)
		return
	}
	v := r.readValue(e, depth)
	switch {
	case e.term != "":
		list.add(plaintext.Unescape(e.term))
	case e.local == "keywords":
		for word := range strings.SplitSeq(v.title(), ",") {
			list.add(word)
		}
	case e.local == "author" || e.local == "creator":
		// An Atom author within RSS has a name among other parts.
		if _, rest, found := strings.Cut(v.text, "name>"); found && v.nested {
			v.text, _, _ = strings.Cut(rest, "</")
		}
		list.add(withoutAddress(v.title()))
	default:
		list.add(v.title())
	}
}

// readPeople reads an Atom author, or those in a source. One without a name goes by its address.
func (r *reader) readPeople(e *element, depth int, list *names) {
	var name, email, bare []byte
	var into *[]byte
	inAuthor := e.local == "author"
	if inAuthor {
		into = &bare
	}
	finish := func() {
		list.add(plaintext.Unescape(cmp.Or(strings.TrimSpace(string(name)), string(email), string(bare))))
		name, email, bare = nil, nil, nil
	}
	r.inside(e.token, depth, func(t token, _ int) {
		starts := t.kind == xml.StartTagToken && !t.empty
		switch {
		case t.kind == xml.TextToken || t.kind == xml.CDATAToken:
			if into != nil && len(*into) < maxTitle {
				*into = append(*into, t.name[:min(len(t.name), maxTitle)]...)
			}
		case t.local == "author":
			finish()
			inAuthor, into = starts, nil
		case starts && inAuthor && t.local == "name":
			into = &name
		case starts && inAuthor && t.local == "email":
			into = &email
		default:
			into = nil
		}
	})
	finish()
}

// withoutAddress returns the name in "jo@example.org (Jo)" or "Jo <jo@example.org>", or else all of author.
func withoutAddress(author string) string {
	address, name, _ := strings.Cut(author, " (")
	if strings.HasSuffix(name, ")") && strings.Index(address, "@") > 0 && !strings.Contains(address, " ") {
		return cmp.Or(name[:len(name)-1], address)
	}
	name, address, _ = strings.Cut(author, " <")
	if strings.HasSuffix(address, ">") && strings.Contains(address, "@") {
		return name
	}
	return author
}
