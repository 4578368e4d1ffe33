package feed

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"
	"golang.org/x/net/html/atom"
)

// scanner gives a lexer's tokens with each start tag in one piece.
type scanner struct {
	data  []byte
	input *parse.Input
	lexer *xml.Lexer
	err   error
	// reread counts the bytes read again after a bare "<".
	reread int
}

type token struct {
	kind xml.TokenType // text, CDATA, DOCTYPE, start tag or end tag; an error at the end
	raw  []byte
	// name is a tag's name, or the content of CDATA or a DOCTYPE.
	name  []byte
	empty bool // <tag/>
}

func newScanner(data []byte) *scanner {
	if bytes.IndexByte(data, 0) >= 0 {
		data = bytes.ReplaceAll(data, []byte{0}, nil)
	}
	input := parse.NewInputBytes(data)
	return &scanner{data: data, input: input, lexer: xml.NewLexer(input)}
}

// fail records the first fault, with its line. From then on there are no tokens.
func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		line := 1 + bytes.Count(s.data[:min(s.input.Offset(), len(s.data))], []byte("\n"))
		s.err = fmt.Errorf("malformed XML at line %d: %w", line, fmt.Errorf(format, args...))
	}
}

// next returns the next token. If attribute is set, it is called for each of a start tag's.
func (s *scanner) next(attribute func(name, raw []byte)) token {
	for s.err == nil {
		kind, raw := s.lexer.Next()
		switch kind {
		case xml.StartTagToken:
			return s.startTag(raw, attribute)
		case xml.CDATAToken:
			if text := s.lexer.Text(); bytes.Contains(text, []byte("[CDATA[")) &&
				(bytes.Contains(text, []byte("</item>")) || bytes.Contains(text, []byte("</entry>"))) {
				s.fail("a CDATA section is not closed")
			}
			fallthrough
		case xml.TextToken, xml.DOCTYPEToken, xml.EndTagToken, xml.ErrorToken:
			return token{kind: kind, raw: raw, name: s.lexer.Text()}
		}
	}
	return token{}
}

func (s *scanner) startTag(raw []byte, attribute func(name, raw []byte)) token {
	t := token{kind: xml.StartTagToken, name: s.lexer.Text()}
	start := s.input.Offset() - len(raw)
	if first, _ := utf8.DecodeRune(t.name); !unicode.IsLetter(first) && first != '_' {
		// A bare "<", as in "a < b", is text. Start again just after it.
		if s.reread += len(raw); s.reread > len(s.data)+64<<10 {
			s.fail(`too many "<" that start no tag`)
		}
		s.input.Move(1 - len(raw))
		s.input.Skip()
		s.lexer = xml.NewLexer(s.input)
		return token{kind: xml.TextToken, raw: raw[:1]}
	}
	for {
		switch kind, raw := s.lexer.Next(); kind {
		case xml.AttributeToken:
			if bytes.Contains(raw, []byte("</item>")) || bytes.Contains(raw, []byte("</entry>")) {
				s.fail("a quote in <%.40s> is not closed", t.name)
			} else if attribute != nil {
				attribute(s.lexer.Text(), s.lexer.AttrVal())
			}
		case xml.ErrorToken:
			return token{}
		default:
			t.raw, t.empty = s.data[start:s.input.Offset()], kind == xml.StartTagCloseVoidToken
			return t
		}
	}
}

// local returns a tag's name in lower case without its prefix.
func (t token) local() string {
	return strings.ToLower(string(t.name[bytes.LastIndexByte(t.name, ':')+1:]))
}

func (t token) prefixed() bool { return bytes.IndexByte(t.name, ':') >= 0 }

func (t token) is(name string) bool { return strings.EqualFold(string(t.name), name) }

// isItem reports an unprefixed <item> or <entry> tag.
func (t token) isItem() bool { return t.is("item") || t.is("entry") }

// void reports the HTML elements that feeds leave unclosed.
func (t token) void() bool {
	switch atom.Lookup([]byte(t.local())) {
	case atom.Br, atom.Img, atom.Hr, atom.Input, atom.Meta, atom.Wbr, atom.Col, atom.Embed, atom.Param:
		return true
	}
	return false
}

// inside gives each token up to the end tag of an element at some depth, with
// how deep inside it the token lies. HTML there need not be balanced, but no
// item may end there.
func (s *scanner) inside(element token, depth int, visit func(t token, below int)) {
	if element.empty {
		return
	}
	below, namesakes, items := 0, 0, 0
	for {
		t := s.next(nil)
		step := 0
		switch {
		case t.kind == xml.ErrorToken:
			s.fail("the document ends inside <%.40s>; it is truncated, or an end tag is missing", element.name)
			return
		case t.kind == xml.StartTagToken && !t.empty:
			step = 1
		case t.kind == xml.EndTagToken:
			step = -1
		}
		if step != 0 {
			if bytes.EqualFold(t.name, element.name) {
				if namesakes += step; namesakes < 0 {
					return
				}
			}
			if t.isItem() {
				if items += step; items < 0 {
					s.fail("<%.40s> has no end tag", element.name)
					return
				}
			}
			if !t.void() {
				below = max(below+step, 0)
			}
			if depth+below > MaxDepth {
				s.fail("elements are nested deeper than the limit of %d", MaxDepth)
			}
		}
		visit(t, below)
	}
}
