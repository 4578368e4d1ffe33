package feed

import (
	"bytes"
	"encoding/base64"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2/xml"
	"golang.org/x/net/html/atom"

	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// format is how an element's text is to be read.
type format byte

const (
	unstated format = iota // RSS does not say whether text is HTML
	plain
	markup
)

// value is the exact content of an element or attribute.
type value struct {
	text   string
	format format
	nested bool // it held tags that were not escaped
	base   *url.URL
}

func (o *outline) readValue(e element, depth int) value {
	kind, mode := strings.ToLower(e.attributes["type"]), strings.ToLower(e.attributes["mode"])
	isXHTML := strings.Contains(kind, "xhtml") && mode != "escaped"
	v := value{base: e.base}
	var text strings.Builder
	o.inside(e.token, depth, func(t token, below int) {
		switch {
		case t.kind == xml.CDATAToken && isXHTML && below > 0:
			text.WriteString(html.EscapeString(string(t.name)))
		case t.kind == xml.CDATAToken:
			text.Write(t.name)
		case t.kind == xml.TextToken && below == 0 && (!isXHTML || !v.nested && bytes.HasPrefix(bytes.TrimSpace(t.raw), []byte("&lt;"))):
			if text.Len() > 0 || len(bytes.TrimSpace(t.raw)) > 0 {
				appendUnescaped(&text, string(t.raw))
			}
		case t.kind == xml.TextToken:
			text.Write(t.raw)
		case isXHTML:
			v.nested = true
			text.WriteString(asHTML(t))
		default:
			v.nested = true
			text.Write(t.raw)
		}
	})
	v.text = strings.TrimSpace(text.String())
	if mode == "base64" {
		decoded, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(v.text), ""))
		v.text = strings.ToValidUTF8(string(decoded), "")
	}
	switch {
	case strings.Contains(kind, "html"):
		v.format = markup
	case e.local() == "content" && strings.Contains(kind, "/") && !strings.HasPrefix(kind, "text/"):
		v.text = "" // an image or other data
	case kind == "text" || kind == "plain" || strings.HasPrefix(kind, "text/"):
		v.format = plain
	}
	return v
}

// asHTML rewrites an XHTML tag, which may have a prefix or close itself.
func asHTML(t token) string {
	switch name := t.local(); {
	case t.kind == xml.EndTagToken:
		return "</" + name + ">"
	case t.kind != xml.StartTagToken:
		return ""
	case t.empty && !t.void():
		return "<" + name + string(t.raw[1+len(t.name):len(t.raw)-len("/>")]) + "></" + name + ">"
	default:
		return "<" + name + string(t.raw[1+len(t.name):])
	}
}

// plainByDefault is for vocabularies in which text is plain unless it says otherwise.
func (v value) plainByDefault() value {
	if v.format == unstated {
		v.format = plain
	}
	return v
}

var (
	tag = regexp.MustCompile(`<(/?)([A-Za-z][A-Za-z0-9:-]*)(\s[^<>]*|/)?>`)
	// Signs of real markup in a title, as opposed to a title about markup.
	titleMarkup = regexp.MustCompile(`(?i)<(?:[a-z][a-z0-9:-]*)[\s>].*</[a-z][a-z0-9:-]*\s*>|<br\s*/>|\S<br>|<br>\S|<img\s[^>]*src\s*=`)
)

// title returns the plain text of a title, or of the start of an absurd one.
func (v value) title() string {
	text := strings.ToValidUTF8(v.text[:min(len(v.text), 256<<10)], "")
	switch {
	case v.format == markup:
		return plaintext.FromHTML(text, plaintext.Whole)
	case v.format == plain && !v.nested:
		return plaintext.Clean(text, plaintext.Whole)
	case !strings.Contains(text, "<") || !titleMarkup.MatchString(strings.ReplaceAll(text, "\n", " ")):
		return plaintext.Clean(unescape(text), plaintext.Whole)
	}
	// Beside real markup, "Vec<T>" is still text.
	closed := map[string]bool{}
	for _, m := range tag.FindAllStringSubmatch(text, -1) {
		closed[m[2]] = closed[m[2]] || m[1] != ""
	}
	text = tag.ReplaceAllStringFunc(text, func(t string) string {
		if name := tag.FindStringSubmatch(t)[2]; !closed[name] && !isElement(name) {
			return "&lt;" + t[1:]
		}
		return t
	})
	return plaintext.FromHTML(text, plaintext.Whole)
}

// isElement takes a lone capital for a type parameter, not for <B> or <U>.
func isElement(name string) bool {
	return (len(name) > 1 || name[0] >= 'a') && atom.Lookup([]byte(strings.ToLower(name))) != 0 && !notElements[strings.ToLower(name)]
}

// notElements are words that package atom knows as attributes, or that are far
// more often type names than tags left open.
var notElements = map[string]bool{
	"name": true, "value": true, "type": true, "id": true, "list": true, "size": true, "object": true, "data": true,
	"map": true, "option": true, "select": true, "time": true, "default": true, "class": true, "label": true,
}

// html returns a summary or content as HTML.
func (v value) html() string {
	switch {
	case v.format == markup || v.nested:
		return v.text
	case v.format == plain:
		return escapeText(v.text)
	case hasMarkup(v.text):
		return v.text
	}
	// RSS text without one real tag: "a<b" and "List<String>" are meant to be seen.
	return escapeText(unescape(v.text))
}

func hasMarkup(text string) bool {
	if strings.Contains(text, "</") || strings.Contains(text, "<!--") {
		return true
	}
	for rest := text; strings.Contains(rest, "<"); {
		m := tag.FindStringSubmatchIndex(rest)
		if m == nil {
			break
		}
		if isElement(rest[m[4]:m[5]]) || m[6] >= 0 && (strings.Contains(rest[m[6]:m[7]], `="`) || strings.Contains(rest[m[6]:m[7]], "hidden")) {
			return true
		}
		rest = rest[m[1]:]
	}
	return false
}

var escapeText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// unescape decodes character references. It differs from [html.UnescapeString]
// in needing the semicolon, so that "?a=1&copy=2" survives, and in joining
// surrogate pairs.
func unescape(s string) string {
	if !strings.Contains(s, "&") {
		return s
	}
	var b strings.Builder
	appendUnescaped(&b, s)
	return b.String()
}

func appendUnescaped(b *strings.Builder, s string) {
	b.Grow(len(s))
	for {
		before, _, found := strings.Cut(s, "&")
		b.WriteString(before)
		if s = s[len(before):]; !found {
			return
		}
		text, n := reference(s)
		b.WriteString(text)
		s = s[n:]
	}
}

// reference decodes the start of s, which is an ampersand.
func reference(s string) (text string, length int) {
	ref := s[:strings.IndexByte(s[:min(len(s), 34)], ';')+1]
	switch ref {
	case "&lt;":
		return "<", len(ref)
	case "&gt;":
		return ">", len(ref)
	case "&quot;":
		return `"`, len(ref)
	case "&amp;":
		return "&", len(ref)
	case "&#0;", "&#x0;", "&#x00;": // a control character like the others, not U+FFFD
		return "", len(ref)
	}
	if high := codePoint(ref); utf16.IsSurrogate(high) {
		rest := s[len(ref):]
		next := rest[:strings.IndexByte(rest[:min(len(rest), 12)], ';')+1]
		if r := utf16.DecodeRune(high, codePoint(next)); r != utf8.RuneError {
			return string(r), len(ref) + len(next)
		}
	}
	if text = html.UnescapeString(ref); ref == "" || len(text) > 1 && strings.HasSuffix(text, ";") {
		return "&", 1
	}
	return text, len(ref)
}

// codePoint returns the number in a numeric reference, or 0.
func codePoint(ref string) rune {
	digits, numeric := strings.CutPrefix(strings.TrimSuffix(ref, ";"), "&#")
	if !numeric || digits == "" {
		return 0
	}
	base := 10
	if digits[0] == 'x' || digits[0] == 'X' {
		digits, base = digits[1:], 16
	}
	n, _ := strconv.ParseInt(digits, base, 32)
	return rune(n)
}
