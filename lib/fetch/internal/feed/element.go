package feed

import (
	"net/url"
	"strings"
)

// maxNamespaces is how many one element may declare. gofeed copies them all for
// every element below it.
const maxNamespaces = 64

// element is a start tag with the attributes that matter.
type element struct {
	token
	attributes map[string]string
	namespaces [][2]string
	base       *url.URL // from xml:base alone; it may be relative
}

func (s *scanner) nextElement(base *url.URL) element {
	e := element{base: base}
	e.token = s.next(func(name, raw []byte) {
		switch key := strings.ToLower(string(name)); key {
		case "xml:base":
			if u, err := url.Parse(attributeValue(raw)); err == nil {
				e.base = resolve(base, u)
			}
		case "type", "mode", "rel", "href", "url", "ispermalink":
			if e.attributes == nil {
				e.attributes = map[string]string{}
			}
			e.attributes[key] = attributeValue(raw)
		default:
			if !strings.HasPrefix(key, "xmlns") {
				return
			}
			if e.namespaces = append(e.namespaces, [2]string{string(name), attributeValue(raw)}); len(e.namespaces) > maxNamespaces {
				s.fail("an element declares more namespaces than the limit of %d", maxNamespaces)
			}
		}
	})
	return e
}

func attributeValue(raw []byte) string {
	if len(raw) >= 2 && (raw[0] == '"' || raw[0] == '\'') {
		raw = raw[1 : len(raw)-1]
	}
	return strings.TrimSpace(unescape(string(raw)))
}

// resolve returns ref against base, which may be nil.
func resolve(base, ref *url.URL) *url.URL {
	if base == nil {
		return ref
	}
	return base.ResolveReference(ref)
}
