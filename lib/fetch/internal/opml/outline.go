package opml

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"regexp"
	"strings"

	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// A file is cut at the start of each outline, and each section is read on its
// own. So a stray quote can spoil one outline, but never reach into the next.

var (
	cutPoint = regexp.MustCompile(`(?i)<!--|</?(?:\w+:)?outline(?:[\s/>]|$)`)
	// attributeStart finds an attribute in a tag that is not well-formed.
	attributeStart = regexp.MustCompile(`(?i)[\s"'](?:\w+:)?(xmlUrl|title|text)\s*=\s*["']?`)
	// attributeEnd is what follows the quote that ends a value, and not one inside it.
	attributeEnd = regexp.MustCompile(`^(?:\s*[\w:.-]+\s*=|\s*/>|\s*>\s*(?:<|$)|\s*$)`)
	bareValue    = regexp.MustCompile(`^[^\s<>]*?(?:\s|/?>)`)
	runOn        = regexp.MustCompile(`\s[\w:.-]+\s*=\s*["']|[<>]`)
	innerTag     = regexp.MustCompile(`</?[A-Za-z][^<>]*>`)
	emptyEnd     = regexp.MustCompile(`["'\s]/>\s*(?:</[^<>]*>\s*)*$`)
	mention      = regexp.MustCompile(`(?i)\bxmlUrl\s*=`)
)

type kind int

const (
	other kind = iota
	opening
	closing
	comment
)

// section is a comment, or runs from one outline's tag to the next.
type section struct {
	kind kind
	line int
	text []byte
}

// sections calls visit with each in turn.
func sections(data []byte, visit func(section)) {
	current, start := section{line: 1}, 0
	cut := func(at int, next kind) {
		current.text = data[start:at]
		visit(current)
		current, start = section{kind: next, line: current.line + countLines(current.text)}, at
	}
	lastCommentEnd := bytes.LastIndex(data, []byte("-->"))
	quotes := 0 // in the current section
	for at := 0; ; {
		m := cutPoint.FindIndex(data[at:])
		if m == nil {
			cut(len(data), other)
			return
		}
		found := at + m[0]
		quotes += bytes.Count(data[at:found], []byte(`"`))
		at = found + 1
		inTag := current.kind == opening &&
			(quotes%2 == 1 || !bytes.HasSuffix(bytes.TrimSpace(data[start:found]), []byte(">")))
		switch data[at] {
		case '/':
			cut(found, closing)
		case '!':
			if inTag || lastCommentEnd < found {
				continue
			}
			cut(found, comment)
			at = found + bytes.Index(data[found:], []byte("-->")) + len("-->")
			cut(at, other)
		default:
			cut(found, opening)
		}
		quotes = 0
	}
}

func countLines(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}

// outline is what an opening tag says.
type outline struct {
	title, text string
	addresses   []string
	// empty is set for <outline/>, which holds no others.
	empty bool
	// size is how much of its section was read.
	size int
	// fault is why its address cannot be trusted.
	fault error
}

func (o *outline) name() string { return cmp.Or(o.title, o.text) }

func (o *outline) set(attribute, value string) {
	value = plaintext.Clean(value, plaintext.Whole)
	switch strings.ToLower(attribute) {
	case "title":
		o.title = cmp.Or(o.title, value)
	case "text":
		o.text = cmp.Or(o.text, value)
	case "xmlurl":
		if value != "" {
			o.addresses = append(o.addresses, value)
		}
	}
}

func readOutline(section []byte) outline {
	d := xml.NewDecoder(bytes.NewReader(section))
	d.Entity = xml.HTMLEntity
	token, _ := d.RawToken()
	tag, wellFormed := token.(xml.StartElement)
	o := outline{size: int(d.InputOffset())}
	if after := bytes.TrimSpace(section[o.size:]); !wellFormed || len(after) > 0 && after[0] != '<' {
		return salvage(string(section))
	}
	o.empty = bytes.HasSuffix(section[:o.size], []byte("/>"))
	for _, a := range tag.Attr {
		o.set(a.Name.Local, a.Value)
	}
	if len(o.addresses) == 0 && mention.Match(section[o.size:]) { // a quote and a > ended the tag too soon
		return salvage(string(section))
	}
	return o
}

// salvage picks the attributes that matter out of a tag with unescaped quotes, tags or ampersands.
func salvage(section string) outline {
	o := outline{empty: emptyEnd.MatchString(section), size: len(section)}
	// A link in a description has a title of its own.
	eachAttribute(innerTag.ReplaceAllString(section[1:], ""), func(name, value string, _ bool) {
		if !strings.EqualFold(name, "xmlUrl") {
			o.set(name, value)
		}
	})
	eachAttribute(section, func(name, value string, whole bool) {
		if !strings.EqualFold(name, "xmlUrl") {
			return
		}
		o.set(name, value)
		if !whole || runOn.MatchString(value) {
			o.fault = errors.New("its xmlUrl has no closing quote")
		}
	})
	return o
}

// eachAttribute finds every xmlUrl, title and text. No value reaches past the start of the next.
func eachAttribute(tag string, found func(name, value string, whole bool)) {
	starts := attributeStart.FindAllStringSubmatchIndex(tag, -1)
	for i, m := range starts {
		rest := tag[m[1]:]
		if i+1 < len(starts) {
			rest = tag[m[1]:starts[i+1][2]]
		}
		value, whole := valueOf(rest, tag[m[1]-1])
		found(tag[m[2]:m[3]], plaintext.Unescape(value), whole)
	}
}

// valueOf reads a value that came after a quote, or after something else if it has none.
func valueOf(text string, quote byte) (value string, whole bool) {
	if quote != '"' && quote != '\'' {
		value = bareValue.FindString(text)
		return strings.TrimSuffix(strings.TrimSuffix(value, "/>"), ">"), value != ""
	}
	for i := range len(text) {
		if text[i] == quote && attributeEnd.MatchString(text[i+1:]) {
			return text[:i], true
		}
	}
	return "", false
}
