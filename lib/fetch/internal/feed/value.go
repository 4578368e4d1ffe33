package feed

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/xml"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// maxText is the size of text that no line can hold. Such a text is cut as it is read.
const maxText = ndjson.MaxLine

// format is how an element's text is to be read.
type format byte

const (
	unstated      format = iota // RSS does not say whether text is HTML
	presumedPlain               // by the default of its vocabulary
	plain
	markup
)

// value is the exact content of an element or attribute.
type value struct {
	text   string
	base   *url.URL
	format format
	nested bool // it held tags that were not escaped
}

func (s *scanner) readValue(e *element) value {
	kind := e.mediaType
	isXHTML := strings.Contains(kind, "xhtml") && e.mode != "escaped"
	v := value{base: e.base}
	text, tooLong := s.text[:0], false
	s.inside(e, func(t token, below int) {
		if len(text)+len(t.raw) > maxText {
			tooLong = true
			t.raw, t.name = t.raw[:min(len(t.raw), item.MaxField)], t.name[:min(len(t.name), item.MaxField)]
		}
		switch {
		case tooLong && len(text) >= item.MaxField:
		case t.kind == xml.CDATAToken && isXHTML && below > 0:
			text = append(text, escapeText(string(t.name))...)
		case t.kind == xml.CDATAToken:
			text = append(text, t.name...)
		case t.kind == xml.TextToken && below == 0 && (!isXHTML || !v.nested && startsEscaped(t.raw)):
			text = plaintext.AppendUnescaped(text, t.raw)
		case t.kind == xml.TextToken:
			text = append(text, t.raw...)
		case isXHTML:
			v.nested = true
			text = appendAsHTML(text, t)
		default:
			v.nested = true
			text = append(text, t.raw...)
		}
	})
	s.text = text
	if tooLong {
		text = bytes.ToValidUTF8(text[:min(len(text), item.MaxField)], nil)
	}
	if e.mode == "base64" {
		decoded, _ := base64.StdEncoding.AppendDecode(nil, slices.DeleteFunc(text, func(c byte) bool { return c <= ' ' }))
		text = bytes.ToValidUTF8(decoded, nil)
	}
	switch {
	case strings.Contains(kind, "html"):
		v.format = markup
	case e.local == "content" && strings.Contains(kind, "/") && !strings.HasPrefix(kind, "text/"):
		text = nil // an image or other data
	case kind == "text" || kind == "plain" || strings.HasPrefix(kind, "text/"):
		v.format = plain
	}
	v.text = string(bytes.TrimSpace(text))
	return v
}

// startsEscaped reports escaped HTML, which some feeds call XHTML.
func startsEscaped(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("&lt;")) }

// appendAsHTML rewrites an XHTML tag, which may have a prefix or close itself.
func appendAsHTML(text []byte, t token) []byte {
	if t.kind == xml.StartTagToken {
		text = append(append(append(text, '<'), t.local...), t.raw[1+len(t.name):]...)
		if !t.empty || plaintext.IsVoid(t.local) {
			return text
		}
		text = append(bytes.TrimSuffix(text, []byte("/>")), '>')
	}
	if t.kind == xml.DOCTYPEToken {
		return text
	}
	return append(append(append(text, "</"...), t.local...), '>')
}
