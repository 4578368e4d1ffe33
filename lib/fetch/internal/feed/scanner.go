package feed

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"
)

// maxName bounds the name of an element or attribute.
const maxName = 1000

// scanner gives a lexer's tokens with each start tag in one piece.
type scanner struct {
	data   []byte
	input  *parse.Input
	lexer  *xml.Lexer
	budget *budget
	err    error
	// reread counts the bytes read again after a bare "<".
	reread int
	// text is reused for each value.
	text []byte
}

type token struct {
	kind xml.TokenType // text, CDATA, DOCTYPE, start tag or end tag; an error at the end
	raw  []byte
	// name is a tag's name, or the content of text, CDATA or a DOCTYPE.
	name []byte
	// local is a tag's name in lower case without its prefix.
	local string
	empty bool // <tag/>
}

func newScanner(data []byte) *scanner {
	b := newBudget(len(data))
	if bytes.IndexByte(data, 0) >= 0 {
		data = slices.DeleteFunc(data, func(c byte) bool { return c == 0 })
	}
	// The lexer copies a document that leaves no room for one more byte. It does not need the last ">".
	data = bytes.TrimRight(data, " \t\r\n")
	if len(data) == cap(data) && !bytes.HasSuffix(data, []byte("/>")) {
		data = bytes.TrimSuffix(data, []byte(">"))
	}
	input := parse.NewInputBytes(data)
	return &scanner{data: data, input: input, lexer: xml.NewLexer(input), budget: b}
}

// fail records the first fault, with its line. From then on there are no tokens.
func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		line := 1 + bytes.Count(s.data[:s.input.Offset()], []byte("\n"))
		s.err = fmt.Errorf("malformed XML at line %d: %w", line, fmt.Errorf(format, args...))
	}
}

func (s *scanner) spend(n int) { s.err = cmp.Or(s.err, s.budget.spend(n)) }

// next returns the next token. If attribute is set, it is called for each of a start tag's.
func (s *scanner) next(attribute func(name, raw []byte)) token {
	for s.err == nil {
		// The lexer would read text byte by byte.
		s.input.Move(max(bytes.IndexByte(s.data[s.input.Offset():], '<'), 0))
		kind, raw := s.lexer.Next()
		t := token{kind: kind, raw: raw, name: s.lexer.Text()}
		switch kind {
		case xml.StartTagToken:
			return s.startTag(t, attribute)
		case xml.StartTagPIToken:
			s.input.Move(instructionLength(s.data[s.input.Offset():]))
			s.attributes(&t, nil)
		case xml.EndTagToken:
			t.local = localName(t.name)
			return t
		case xml.CDATAToken:
			if runsIntoNextItem(t.name) {
				s.fail("a CDATA section is not closed")
			}
			return t
		case xml.TextToken, xml.DOCTYPEToken, xml.ErrorToken:
			return t
		}
	}
	return token{}
}

// instructionLength returns how far off the "?>" is that ends a processing instruction, which the lexer would
// end at any ">". It returns 0 for one that lacks it, as Word's "<?xml:namespace />" does.
func instructionLength(rest []byte) int {
	rest, _, _ = bytes.Cut(rest, []byte("<?"))
	text, _, found := bytes.Cut(rest, []byte("?>"))
	_, _, crosses := cutBetweenItems(text)
	if !found || crosses {
		return 0
	}
	return len(text)
}

// cutBetweenItems finds the end tag of an item that is followed by the start of another.
func cutBetweenItems(text []byte) (before, after []byte, found bool) {
	for _, name := range []string{"item", "entry"} {
		before, after, _ = bytes.Cut(text, []byte("</"+name+">"))
		_, after, found = bytes.Cut(after, []byte("<"+name))
		if found {
			break
		}
	}
	return before, after, found
}

// runsIntoNextItem reports CDATA that leaves its item and is ended by the end of a section in a later one.
// Text about feeds does not: it starts the items that it ends, or has no section in a further item,
// or stops at "]]" to quote the end of one.
func runsIntoNextItem(text []byte) bool {
	if !bytes.Contains(text, []byte("[CDATA[")) || bytes.HasSuffix(text, []byte("]]")) {
		return false
	}
	before, after, found := cutBetweenItems(text)
	startsIt := bytes.Contains(before, []byte("<item>")) || bytes.Contains(before, []byte("<entry>"))
	return found && !startsIt && bytes.Contains(after, []byte("[CDATA["))
}

func (s *scanner) startTag(t token, attribute func(name, raw []byte)) token {
	first, _ := utf8.DecodeRune(t.name)
	if unicode.IsLetter(first) || first == '_' {
		t.local = localName(t.name)
		s.attributes(&t, attribute)
		return t
	}
	// A bare "<", as in "a < b", is text. Start again just after it.
	s.reread += len(t.raw)
	if s.reread > len(s.data)+64<<10 {
		s.fail(`too many "<" that start no tag`)
	}
	s.input.Move(1 - len(t.raw))
	s.input.Skip()
	s.lexer = xml.NewLexer(s.input)
	return token{kind: xml.TextToken, raw: t.raw[:1], name: t.raw[:1]}
}

// attributes reads the rest of a start tag.
func (s *scanner) attributes(t *token, attribute func(name, raw []byte)) {
	start := s.input.Offset() - len(t.raw)
	if len(t.name) > maxName {
		s.fail("the name <%.40s…> is longer than the limit of %d bytes", t.name, maxName)
	}
	for {
		switch kind, raw := s.lexer.Next(); {
		case kind == xml.ErrorToken || s.err != nil:
			*t = token{}
			return
		case kind != xml.AttributeToken:
			t.raw, t.empty = s.data[start:s.input.Offset()], kind == xml.StartTagCloseVoidToken
			return
		case bytes.IndexByte(raw, '<') >= 0 && endsItem(raw):
			s.fail("a quote in <%.40s> is not closed", t.name)
		case attribute != nil && len(s.lexer.Text()) <= maxName:
			attribute(s.lexer.Text(), s.lexer.AttrVal())
		}
	}
}

func endsItem(text []byte) bool {
	return bytes.Contains(text, []byte("</item>")) || bytes.Contains(text, []byte("</entry>"))
}

func lower(name []byte) string { return strings.ToLower(string(name[:min(len(name), maxName)])) }

func localName(name []byte) string { return lower(name[bytes.LastIndexByte(name, ':')+1:]) }

func (t *token) prefix() []byte { return t.name[:max(bytes.LastIndexByte(t.name, ':'), 0)] }

func (t *token) is(name string) bool {
	return len(t.name) == len(name) && strings.EqualFold(string(t.name), name)
}

// isItem reports an unprefixed <item> or <entry> tag.
func (t *token) isItem() bool { return t.is("item") || t.is("entry") }
