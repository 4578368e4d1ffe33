package plaintext

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// role is what an element does to the text around and inside it.
type role byte

const (
	block      role = 1 << iota // separates words
	void                        // has no content
	unseen                      // its content is not drawn
	formatting                  // a browser reopens it after its parent ends
	closesSelf                  // ends when the next of its kind starts
)

var roles = func() map[atom.Atom]role {
	m := map[atom.Atom]role{}
	for r, names := range map[role]string{
		block: "address article aside blockquote br caption center dd details dialog div dl dt fieldset figcaption " +
			"figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option p pre section summary " +
			"table tbody td tfoot th thead tr ul",
		void: "area base br col embed hr img input link meta param source track wbr",
		unseen: "audio canvas datalist desc iframe noembed noframes noscript object rp script style template " +
			"title video",
		formatting: "a b big code em font i nobr s small strike strong tt u",
		closesSelf: "dd dt li option p td th tr",
	} {
		for name := range strings.FieldsSeq(names) {
			m[atom.Lookup([]byte(name))] |= r
		}
	}
	return m
}()

// IsVoid reports whether an HTML element, named in lower case, has no content and needs no end tag.
func IsVoid(name string) bool { return roles[atom.Lookup([]byte(name))]&void != 0 }

// maxOpen bounds the elements tracked at once. Past it the outer ones are
// forgotten, or if they hide their content, so is the rest of the text.
const maxOpen = 512

// reach is how many unclosed elements one tag can end.
const reach = 64

// FromHTML returns the visible text of an HTML fragment in at most limit code
// points. It reads no further than it must.
func FromHTML(fragment string, limit int) string {
	r := reader{limit: limit}
	r.read(fragment)
	return r.String()
}

// reader collects the visible text of HTML.
type reader struct {
	writer
	open   elements
	layout *Layout // if it is wanted
}

func (r *reader) read(fragment string) {
	r.reserve(len(fragment))
	if !strings.Contains(fragment, "<") && !strings.Contains(fragment, "&") {
		r.write(fragment)
		return
	}
	z := html.NewTokenizer(strings.NewReader(fragment))
	for !r.full() {
		if len(r.open) >= maxOpen {
			if r.open[maxOpen/2].hidden {
				return
			}
			r.open = slices.Delete(r.open, 0, maxOpen/2)
		}
		switch token := z.Next(); token {
		case html.ErrorToken:
			return
		case html.TextToken:
			if !r.open.top().hidden {
				r.write(string(z.Text()))
			}
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			r.tag(z, token)
		}
	}
}

func (r *reader) tag(z *html.Tokenizer, token html.TokenType) {
	name, hasAttributes := z.TagName()
	e := element{atom: atom.Lookup(name)}
	e.role = roles[e.atom]
	if e.atom == 0 {
		e.name = string(name)
	}
	wasHidden := r.open.top().hidden
	var href []byte
	if token != html.EndTagToken {
		href = e.readAttributes(z, hasAttributes)
	}
	switch {
	case token == html.EndTagToken:
		r.open.end(e)
	// Browsers ignore the slash in <div hidden/>, except in SVG and MathML.
	case token == html.StartTagToken || e.hidden && !slices.ContainsFunc(r.open, element.isForeign):
		r.open.start(e)
	default:
		z.NextIsNotRawText()
	}
	if e.atom == atom.Img {
		r.open.startCaption()
	}
	separates := e.role&block != 0 && !e.hidden && (!wasHidden || !r.open.top().hidden)
	r.space = r.space || separates
	if r.layout != nil {
		r.layout.note(e.atom, token == html.StartTagToken, separates, href, r.text.Len())
		r.layout.noteCaption(r.open.top().caption, r.text.Len())
	}
}

type element struct {
	atom atom.Atom
	name string // if it has no atom
	role role
	// These hold by itself, or by an ancestor.
	hidden, caption bool
}

func (e element) isForeign() bool { return e.atom == atom.Svg || e.atom == atom.Math }

// readAttributes learns from a start tag what kind of element it is, and returns its link.
func (e *element) readAttributes(z *html.Tokenizer, more bool) (href []byte) {
	e.hidden, e.caption = e.role&unseen != 0, e.atom == atom.Figcaption
	opened := false
	for more {
		var name, value []byte
		name, value, more = z.TagAttr()
		switch string(name) {
		case "hidden":
			e.hidden = true
		case "open":
			opened = true
		case "style":
			e.hidden = e.hidden || styleHides(value)
		case "href":
			href = value
		case "class":
			e.caption = e.caption || isCaptionClass(value)
		}
	}
	e.hidden = e.hidden || e.atom == atom.Dialog && !opened
	return href
}

// elements is the stack of open elements. Where tags are misnested, it errs on
// the side of keeping text hidden.
type elements []element

// top returns the innermost element, or the zero one.
func (s elements) top() element {
	if len(s) == 0 {
		return element{}
	}
	return s[len(s)-1]
}

// startCaption makes a caption of the rest of the figure, if any, that a picture is in.
func (s elements) startCaption() {
	inFigure := false
	for i := max(len(s)-reach, 0); i < len(s); i++ {
		inFigure = inFigure || s[i].atom == atom.Figure
		s[i].caption = s[i].caption || inFigure
	}
}

func (s *elements) start(e element) {
	if e.role&block != 0 && e.atom != atom.Br {
		for i := len(*s) - 1; i >= max(len(*s)-reach, 0); i-- {
			if above := &(*s)[i]; above.atom == atom.P || above.atom == e.atom && e.role&closesSelf != 0 {
				s.close(i)
			} else if above.role&(block|unseen) != 0 {
				break
			}
		}
	}
	if e.role&void == 0 && (e.hidden || e.caption || e.role&formatting == 0 || s.top().hidden) {
		e.hidden, e.caption = e.hidden || s.top().hidden, e.caption || s.top().caption
		*s = append(*s, e)
	}
}

func (s *elements) end(e element) {
	for i := len(*s) - 1; i >= max(len(*s)-reach, 0); i-- {
		above := &(*s)[i]
		if above.atom == e.atom && above.name == e.name {
			s.close(i)
			return
		}
		if above.atom == atom.Template || above.role&block != 0 && e.role&(block|unseen) == 0 {
			return // an inline end tag does not close a block
		}
	}
}

// close ends element i and all inside it, but for a formatting element that
// hides, which a browser would reopen.
func (s *elements) close(i int) {
	for j := i + 1; j < len(*s); j++ {
		if e := (*s)[j]; e.hidden && e.role&formatting != 0 && !(*s)[j-1].hidden {
			*s = append((*s)[:i], e)
			return
		}
	}
	*s = (*s)[:i]
}
