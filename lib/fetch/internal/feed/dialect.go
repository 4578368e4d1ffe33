package feed

import (
	"cmp"
	"fmt"
	"html"
	"strings"
	"sync"

	"github.com/mmcdole/gofeed/atom"
	ext "github.com/mmcdole/gofeed/extensions"
	"github.com/mmcdole/gofeed/rss"
)

// gofeed knows which element is which, across dialects and namespaces. But given a whole feed it drops items after
// a stray tag, nests without bound, forgets Atom's text types, rewrites ids, misapplies xml:base and guesses dates.
// So it is shown each kind of element once, alone in an item, and asked where that belongs.

// maxKinds bounds the answers that are remembered, for one document and for all.
const maxKinds = 256

// answers has what gofeed has said of any document, since most feeds have the same kinds of element.
var answers = struct {
	sync.Mutex
	to map[kind]string
}{to: map[kind]string{}}

// kind is all that the meaning of an element depends on.
type kind struct {
	prefix, namespace, local string
	inAtom                   bool
}

// fieldOf returns what an element is as the child of an item. The feed's own vocabulary has the same names in all
// dialects, such as "summary" for RSS's description, or "" where it does not matter. An extension's element has the
// usual prefix, whatever the feed uses: "dc:title".
func (r *reader) fieldOf(e *element) string {
	k := kind{local: e.local, inAtom: r.isAtom}
	switch {
	case r.isNative(e):
	case len(e.prefix()) == 0:
		k.prefix, k.namespace = "other", e.xmlns
	default:
		k.prefix = string(e.prefix())
		k.namespace = cmp.Or(e.namespaceOf(k.prefix), k.prefix)
	}
	return remember(r.kinds, k, func() string {
		const cost = 512 // so that a document cannot keep asking
		r.spend(len(k.prefix) + len(k.namespace) + cost)
		answers.Lock()
		defer answers.Unlock()
		return remember(answers.to, k, k.ask)
	})
}

// remember returns the known answer for a kind, or else asks for it.
func remember(known map[kind]string, k kind, ask func() string) string {
	field, found := known[k]
	if !found {
		if len(known) == maxKinds {
			clear(known)
		}
		field = ask()
		known[k] = field
	}
	return field
}

// isExtension reports an element that is foreign to the feed's dialect.
func (r *reader) isExtension(e *element) bool {
	return !r.isNative(e) && strings.Contains(r.fieldOf(e), ":")
}

// ask has gofeed read an item that holds one element of a kind.
func (k kind) ask() string {
	name, declaration := k.local, ""
	if k.prefix != "" {
		name, declaration = k.prefix+":"+k.local, fmt.Sprintf(` xmlns:%s="%s"`, k.prefix, html.EscapeString(k.namespace))
	}
	// The text suits any field. On one that is no date, gofeed would try hundreds of layouts.
	sample := "<" + name + declaration + ">2000-01-01T00:00:00Z</" + name + ">"
	read := readRSS
	if k.inAtom {
		read = readAtom
	}
	fields, extensions := read(sample)
	if fields == nil { // the prefix is no XML name
		return "unknown:" + k.local
	}
	for usualPrefix := range extensions {
		return usualPrefix + ":" + k.local
	}
	for field, isFilled := range fields {
		if isFilled {
			return field
		}
	}
	return ""
}

// readRSS returns which fields a sample fills, or nil if it cannot be read.
func readRSS(sample string) (map[string]bool, ext.Extensions) {
	feed, err := new(rss.Parser).Parse(strings.NewReader("<rss><item>" + sample + "</item></rss>"))
	if err != nil {
		return nil, nil
	}
	it := feed.Items[0]
	return map[string]bool{
		"guid": it.GUID != nil, "title": it.Title != "", "summary": it.Description != "", "content": it.Content != "",
		"published": it.PubDate != "", "link": it.Link != "", "enclosure": it.Enclosure != nil,
		"comments": it.Comments != "", "author": it.Author != "", "category": it.Categories != nil,
	}, it.Extensions
}

func readAtom(sample string) (map[string]bool, ext.Extensions) {
	feed, err := new(atom.Parser).Parse(strings.NewReader("<feed><entry>" + sample + "</entry></feed>"))
	if err != nil {
		return nil, nil
	}
	e := feed.Entries[0]
	return map[string]bool{
		"id": e.ID != "", "title": e.Title != "", "summary": e.Summary != "", "content": e.Content != nil,
		"published": e.Published != "", "updated": e.Updated != "", "link": e.Links != nil,
		"author": e.Authors != nil, "source": e.Source != nil, "category": e.Categories != nil,
	}, e.Extensions
}
