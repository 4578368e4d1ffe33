package feed

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/atom"
)

// tag is what looks like an HTML tag in text that may not be HTML.
type tag struct {
	start, end       int
	name, attributes string
	closing          bool
	// The text around it.
	before, after string
}

// tags gives all that has the form <name>, <name/>, <name attributes> or </name>.
func tags(text string) iter.Seq[tag] {
	return func(yield func(tag) bool) {
		for end := 0; ; {
			before, _, found := strings.Cut(text[end:], ">")
			if !found {
				return
			}
			at := strings.LastIndexByte(before, '<')
			t := tag{start: end + at, end: end + len(before) + 1}
			end = t.end
			t.before, t.after = text[:max(t.start, 0)], text[end:]
			if at >= 0 && t.read(before[at+1:]) && !yield(t) {
				return
			}
		}
	}
}

// read takes apart what lies between angle brackets, and reports whether it is a tag.
func (t *tag) read(inner string) bool {
	inner, t.closing = strings.CutPrefix(inner, "/")
	t.attributes = strings.TrimLeftFunc(inner, func(r rune) bool { return r < 0x80 && isNamePart(byte(r)) })
	t.name = inner[:len(inner)-len(t.attributes)]
	isName := t.name != "" && isLetter(t.name[0]) && (t.attributes == "" || t.attributes == "/" || t.attributes[0] <= ' ')
	isFormula := strings.ContainsAny(t.attributes, `$\`) && !strings.Contains(t.attributes, `="`) // $1<p \le 2$ if $q>1$
	return isName && !isFormula
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func isNamePart(c byte) bool { return isLetter(c) || c >= '0' && c <= ':' || c == '-' }

func (t tag) isElement() bool {
	name := strings.ToLower(t.name)
	return !t.isVariable() && atom.Lookup([]byte(name)) != 0 && !notElements[name]
}

// isVariable tells a lone capital in "Pin<P>", "any <U>" or "A<B and C>D" from one in "<P> Text" or "a <B>word".
func (t tag) isVariable() bool {
	if len(t.name) != 1 || t.name[0] > 'Z' || strings.Contains(t.attributes, "=") {
		return false
	}
	next, _ := utf8.DecodeRuneInString(strings.TrimSpace(t.after))
	endsWord := t.before != "" && isNamePart(t.before[len(t.before)-1])
	startsWord := t.after != "" && isLetter(t.after[0])
	switch {
	case strings.Trim(t.attributes, " /") != "":
		return true
	case endsWord:
		return !unicode.IsUpper(next) || t.name != "P" && !startsWord
	case t.name == "P":
		return t.start > 0 && t.isMentioned()
	}
	return !startsWord && (t.start > 0 || !unicode.IsUpper(next))
}

// notElements are words that package atom knows as attributes, or that are far
// more often type names than tags left open.
var notElements = map[string]bool{
	"name": true, "value": true, "type": true, "id": true, "list": true, "size": true, "object": true, "data": true,
	"map": true, "option": true, "select": true, "time": true, "default": true, "class": true, "label": true,
}
