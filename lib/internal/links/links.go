// Package links turns the references in feeds into the links that records
// carry, and into the looser forms by which two links are compared.
//
// It changes as little as it can: parameter order, escapes and fragments stay.
package links

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLength is the size in bytes above which a link is dropped. No record could hold it.
const MaxLength = 32 << 10

// placeholders are what generators write where there is no link. Resolved as
// relative references, they would be links that nobody meant.
var placeholders = []string{"", "#", "-", "n/a", "none", "null", "undefined", "false"}

// Resolve returns ref, resolved against base (which may be nil), as [Clean]
// would give it.
func Resolve(base *url.URL, ref string) string {
	ref = escape(ref)
	if IsWeb(ref) {
		return Clean(ref)
	}
	if base == nil || slices.Contains(placeholders, strings.ToLower(ref)) {
		return ""
	}
	u, err := base.Parse(ref)
	if err != nil {
		return ""
	}
	return Clean(u.String())
}

// Clean returns an absolute http(s) link without credentials or tracking
// parameters, or "" if link is anything else or too long.
func Clean(link string) string {
	scheme, rest, ok := cutScheme(escape(link))
	if !ok {
		return ""
	}
	host, rest := cutHost(rest)
	host = host[strings.LastIndexByte(host, '@')+1:]
	if host == "" || host[0] == ':' || strings.ContainsAny(host, "%\\") {
		return ""
	}
	return scheme + "://" + host + withoutTracking(rest)
}

// Loose returns the host of a link, and all that follows it, without what
// varies between spellings of one address: scheme, "www.", letter case of the
// host, escapes, doubled or trailing slashes, and tracking parameters, which an
// old record may have. What is not an http(s) link has no host.
func Loose(link string) (host, rest string) {
	if _, after, ok := cutScheme(link); ok {
		host, link = cutHost(after)
		host = strings.TrimPrefix(strings.ToLower(host), "www.")
	}
	path, tail := link, ""
	if i := strings.IndexAny(link, "?#"); i >= 0 {
		path, tail = link[:i], withoutTracking(link[i:])
	}
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	path = strings.TrimSuffix(strings.ReplaceAll(path, "//", "/"), "/index.html")
	return host, strings.Trim(path, "/") + tail
}

// Host returns the name by which politeness and sharding group URLs: the host
// in lower case, with its port unless that is a default one.
func Host(u *url.URL) string {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if port := u.Port(); port != "" && port != "80" && port != "443" {
		host += ":" + port
	}
	return host
}

// IsWeb reports whether link starts with http:// or https://, in any letter case.
func IsWeb(link string) bool {
	_, _, ok := cutScheme(link)
	return ok
}

// ParseWeb reads an http(s) address to send a request to. Its error does not
// quote the address, which may hold a secret.
func ParseWeb(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || !IsWeb(address) || u.Hostname() == "" {
		return nil, errors.New("not a valid http(s) address")
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, nil
}

// RequestKey is equal for two addresses that make the same request.
func RequestKey(u *url.URL) string {
	return u.Scheme + " " + u.User.String() + " " + Host(u) + " " + u.RequestURI()
}

func cutScheme(link string) (scheme, rest string, ok bool) {
	for _, scheme := range []string{"https", "http"} {
		if n := len(scheme); len(link) >= n+3 && strings.EqualFold(link[:n], scheme) && link[n:n+3] == "://" {
			return scheme, link[n+3:], true
		}
	}
	return "", "", false
}

func cutHost(s string) (host, rest string) {
	if i := strings.IndexAny(s, "/?#"); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

// escape drops line breaks and tabs, as browsers do, and percent-encodes what
// is invisible or would end the link where it is pasted. It returns "" for a link that is too long.
func escape(link string) string {
	link = strings.TrimSpace(link)
	if len(link) > MaxLength {
		return ""
	}
	if !strings.ContainsFunc(link, unsafe) {
		return link
	}
	var b strings.Builder
	for _, r := range link {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
		case unsafe(r):
			b.WriteString(url.PathEscape(string(r)))
		default:
			b.WriteRune(r)
		}
	}
	if b.Len() > MaxLength {
		return ""
	}
	return b.String()
}

func unsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return r <= ' ' || r == 0x7f || r == '"' || r == '<' || r == '>' || r == '`'
	}
	return !unicode.IsPrint(r) || unicode.Is(unicode.Variation_Selector, r)
}
