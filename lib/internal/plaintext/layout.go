package plaintext

import (
	"bytes"

	"golang.org/x/net/html/atom"
)

// maxSpans bounds the links and the samples of code that a layout holds.
const maxSpans = 1000

// Layout is the visible text of HTML, and where its parts lie in that text.
type Layout struct {
	// Text is neither normalized nor cut: [Layout.Cut] does that.
	Text string
	// More is set if reading stopped a little past the limit.
	More    bool
	HasTags bool
	// Blocks has the offset of each break between paragraphs, lines or cells.
	Blocks []int
	// Links and Code hold some text each, and do not overlap others of their kind.
	Links []Span
	Code  []Span

	link, code *Span // that is open
	unusual    bool
}

// Span is a range of bytes, which may start with a space.
type Span struct {
	Start, End int
	Href       string
	// SaysMore is set for a link whose class has the word that themes use for "read more" in any language.
	SaysMore bool
}

// Read returns the layout of about the first limit code points of an HTML fragment.
func Read(fragment string, limit int) Layout {
	var l Layout
	r := reader{limit: limit, layout: &l}
	r.read(fragment)
	l.Text, l.More, l.unusual = string(r.text), r.full(), r.unusual
	l.Links, l.Code = appendSpan(l.Links, l.link, len(l.Text)), appendSpan(l.Code, l.code, len(l.Text))
	return l
}

// Cut returns the text as [FromHTML] would, in at most limit code points.
func (l *Layout) Cut(limit int) string { return cut(normalized(l.Text, l.unusual), limit) }

// note records a tag that lies at an offset in the text.
func (l *Layout) note(a atom.Atom, starts, separates bool, attrs attributes, at int) {
	l.HasTags = true
	if separates && (len(l.Blocks) == 0 || l.Blocks[len(l.Blocks)-1] < at) {
		l.Blocks = append(l.Blocks, at)
	}
	switch a {
	case atom.A:
		l.Links, l.link = appendSpan(l.Links, l.link, at), nil
		if starts && len(attrs.href) > 0 {
			l.link = &Span{Start: at, Href: string(attrs.href), SaysMore: bytes.Contains(attrs.class, []byte("more"))}
		}
	case atom.Code, atom.Pre, atom.Kbd, atom.Samp, atom.Tt:
		l.Code, l.code = appendSpan(l.Code, l.code, at), nil
		if starts {
			l.code = &Span{Start: at}
		}
	}
}

func appendSpan(spans []Span, open *Span, end int) []Span {
	if open == nil || open.Start == end || len(spans) == maxSpans {
		return spans
	}
	open.End = end
	return append(spans, *open)
}
