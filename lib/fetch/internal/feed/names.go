package feed

import (
	"cmp"
	"slices"
	"strings"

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

// addCategories adds those in an element.
func (n *names) addCategories(e *element, v value) {
	switch {
	case e.term != "":
		n.add(plaintext.Unescape(e.term))
	case e.local == "keywords":
		for word := range strings.SplitSeq(v.title(), ",") {
			n.add(word)
		}
	default:
		n.add(v.title())
	}
}

// author returns the name in an element for an author. One without a name goes by its address.
func author(v value) string {
	if name := innerName(v); name != "" {
		return name
	}
	return withoutAddress(v.title())
}

// innerName returns the text of the first <name> within a value, where Atom has an author's.
func innerName(v value) string {
	for t := range tags(v.text) {
		if v.nested && !t.closing && strings.HasSuffix(t.name, "name") {
			name, _, _ := strings.Cut(v.text[t.end:], "</")
			return plaintext.Unescape(name)
		}
	}
	return ""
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
