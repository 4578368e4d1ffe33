package opml

import (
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
	opening  = regexp.MustCompile(`(?i)^<(?:\w+:)?outline(?:[\s/>]|$)`)
	closing  = regexp.MustCompile(`(?i)^</(?:\w+:)?outline(?:[\s/>]|$)`)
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

// cut divides a file into comments, and sections that run from one outline's tag to the next.
func cut(data string) (sections []string) {
	lastCommentEnd := strings.LastIndex(data, "-->")
	start, counted, quotes := 0, 0, 0
	for _, m := range cutPoint.FindAllStringIndex(data, -1) {
		at := m[0]
		if at < start { // it is in a comment
			continue
		}
		quotes += strings.Count(data[max(counted, start):at], `"`)
		counted = at
		before := data[start:at]
		if !strings.HasPrefix(data[at:], "<!--") {
			sections, start, quotes = append(sections, before), at, 0
			continue
		}
		inTag := opening.MatchString(before) && (quotes%2 == 1 || !strings.HasSuffix(strings.TrimSpace(before), ">"))
		if !inTag && at <= lastCommentEnd {
			start, quotes = at+strings.Index(data[at:], "-->")+len("-->"), 0
			sections = append(sections, before, data[at:start])
		}
	}
	return append(sections, data[start:])
}

func countLines(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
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

func readOutline(section string) outline {
	d := xml.NewDecoder(strings.NewReader(section))
	d.Entity = xml.HTMLEntity
	token, _ := d.RawToken()
	tag, wellFormed := token.(xml.StartElement)
	size := int(d.InputOffset())
	o := outline{size: size, empty: strings.HasSuffix(section[:size], "/>")}
	for _, a := range tag.Attr {
		o.set(a.Name.Local, a.Value)
	}
	// A stray quote and a > can end the tag too soon.
	after := strings.TrimSpace(section[size:])
	endedSoon := after != "" && after[0] != '<' || len(o.addresses) == 0 && mention.MatchString(after)
	if !wellFormed || endedSoon {
		return salvage(section)
	}
	return o
}

// salvage picks the attributes that matter out of a tag with unescaped quotes, tags or ampersands.
func salvage(section string) outline {
	o := attributes(section)
	// A link in a description has a title of its own.
	names := attributes(innerTag.ReplaceAllString(section[1:], ""))
	o.title, o.text = names.title, names.text
	o.empty, o.size = emptyEnd.MatchString(section), len(section)
	return o
}

// attributes finds every xmlUrl, title and text. No value reaches past the start of the next.
func attributes(tag string) (o outline) {
	starts := attributeStart.FindAllStringSubmatchIndex(tag, -1)
	for i, m := range starts {
		name, rest := tag[m[2]:m[3]], tag[m[1]:]
		if i+1 < len(starts) {
			rest = tag[m[1]:starts[i+1][2]]
		}
		value, whole := valueOf(rest, tag[m[1]-1])
		value = plaintext.Unescape(value)
		o.set(name, value)
		if strings.EqualFold(name, "xmlUrl") && (!whole || runOn.MatchString(value)) {
			o.fault = errors.New("its xmlUrl has no closing quote")
		}
	}
	return o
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
