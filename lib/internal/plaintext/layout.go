package plaintext

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// maxSpans bounds the spans of each kind that a layout holds.
const maxSpans = 1000

// Layout is the visible text of HTML, and where its parts lie in that text.
type Layout struct {
	// Text is neither normalized nor cut: [Clean] does that.
	Text string
	// More is set if reading stopped a little past the limit.
	More    bool
	HasTags bool
	// Blocks has the offset of each break between paragraphs, lines or cells.
	Blocks []int
	// Paragraphs has those that are more than a line break.
	Paragraphs []int
	// These hold some text each, and do not overlap others of their kind.
	Links, Code, Captions []Span

	link, code, caption *Span // that is open
}

// Span is a range of bytes, which may start with a space.
type Span struct {
	Start, End int
	Href       string
}

// Read returns the layout of about the first limit code points of an HTML fragment.
func Read(fragment string, limit int) Layout {
	var l Layout
	r := reader{limit: limit, layout: &l}
	// In text without tags, a blank line ends the first block, which may be a heading.
	if first, _, found := strings.Cut(fragment, "\n\n"); found && !strings.Contains(fragment, "<") {
		r.read(first)
		l.Blocks, fragment = []int{r.text.Len()}, fragment[len(first):]
	}
	r.read(fragment)
	l.Text, l.More = r.text.String(), r.full()
	l.Links, l.Code = appendSpan(l.Links, l.link, len(l.Text)), appendSpan(l.Code, l.code, len(l.Text))
	l.noteCaption(false, len(l.Text))
	return l
}

// note records a tag that lies at an offset in the text.
func (l *Layout) note(a atom.Atom, starts, separates bool, href []byte, at int) {
	l.HasTags = true
	if separates {
		l.Blocks = appendBreak(l.Blocks, at)
	}
	if separates && a != atom.Br {
		l.Paragraphs = appendBreak(l.Paragraphs, at)
	}
	switch a {
	case atom.A:
		l.Links, l.link = appendSpan(l.Links, l.link, at), nil
		if starts && len(href) > 0 {
			l.link = &Span{Start: at, Href: string(href)}
		}
	case atom.Code, atom.Pre, atom.Kbd, atom.Samp, atom.Tt:
		l.Code, l.code = appendSpan(l.Code, l.code, at), nil
		if starts {
			l.code = &Span{Start: at}
		}
	}
}

// noteCaption records whether the text from an offset on belongs to a picture.
func (l *Layout) noteCaption(inCaption bool, at int) {
	if !inCaption {
		l.Captions, l.caption = appendSpan(l.Captions, l.caption, at), nil
	} else if l.caption == nil {
		l.caption = &Span{Start: at}
	}
}

// describing start the classes that say what an element has or is about, as "has-caption" and "tag-tax-credit" do.
var describing = []string{"has", "with", "no", "tag", "category"}

// isCaptionClass knows the names that blogs used before <figcaption>, such as "wp-caption" and "photoCredits".
func isCaptionClass(classes []byte) bool {
	for class := range bytes.FieldsSeq(classes) {
		class = bytes.TrimSuffix(bytes.TrimSuffix(class, []byte("-text")), []byte("s"))
		endsIn := func(word string) bool { return bytes.EqualFold(class[max(len(class)-len(word), 0):], []byte(word)) }
		if !endsIn("caption") && !endsIn("credit") {
			continue
		}
		if first, _, _ := bytes.Cut(class, []byte("-")); !slices.Contains(describing, string(first)) {
			return true
		}
	}
	return false
}

func appendBreak(breaks []int, at int) []int {
	if len(breaks) > 0 && breaks[len(breaks)-1] == at {
		return breaks
	}
	return append(breaks, at)
}

func appendSpan(spans []Span, open *Span, end int) []Span {
	if open == nil || open.Start == end || len(spans) == maxSpans {
		return spans
	}
	open.End = end
	return append(spans, *open)
}
