// Package secret fills ${NAME} references from the environment, and keeps the
// values out of whatever is printed or published afterwards.
package secret

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rsas-feed/rsas/lib/diag"
)

var (
	reference = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)
	userinfo  = regexp.MustCompile(`^([^/]*//)([^/?#]*)@`)
	escapes   = regexp.MustCompile(`%[0-9A-F]{2}`)
)

// Set remembers the values that it has handed out. All expanding must be done
// before the first call of Redact.
type Set struct {
	lookup   func(string) (string, bool)
	shown    map[string]string // by each spelling of a value, its reference
	replacer func() *strings.Replacer
}

// NewSet reads values with lookup, which is like [os.LookupEnv].
func NewSet(lookup func(string) (string, bool)) *Set {
	s := &Set{lookup: lookup, shown: map[string]string{}}
	s.replacer = sync.OnceValue(func() *strings.Replacer {
		var pairs []string
		longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
		for _, value := range slices.SortedFunc(maps.Keys(s.shown), longestFirst) {
			pairs = append(pairs, value, s.shown[value])
		}
		return strings.NewReplacer(pairs...)
	})
	return s
}

// Expand fills in the references in text.
func (s *Set) Expand(text string) (string, error) { return s.expand(text, strings.Clone) }

// ExpandURL is Expand, but escapes values that go into a user name or password.
func (s *Set) ExpandURL(address string) (string, error) {
	front := userinfo.FindString(address)
	user, err := s.expand(front, func(v string) string { return url.User(v).String() })
	rest, restErr := s.Expand(address[len(front):])
	if u, parseErr := url.Parse(user + rest); parseErr == nil && u.User != nil && front != user {
		password, _ := u.User.Password()
		s.shown[base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))] = reference.FindString(front)
	}
	return user + rest, cmp.Or(err, restErr)
}

func (s *Set) expand(text string, escape func(string) string) (_ string, err error) {
	if strings.Contains(reference.ReplaceAllString(text, ""), "${") {
		return "", errors.New("a secret is written ${NAME}, with letters, digits and underscores")
	}
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		name := ref[2 : len(ref)-1]
		value, _ := s.lookup(name)
		value = strings.TrimSpace(value)
		if value == "" {
			err = diag.Hint(fmt.Errorf("%s is not set", ref), "export %s, or set disabled = true on this source", name)
			return ref
		}
		s.remember(value, ref)
		// If the value is a whole URL, a link may echo only the part that is the secret.
		if strings.Contains(value, "://") {
			for _, part := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("/?&=#:@.", r) }) {
				if len(part) >= 8 && strings.ContainsAny(part, "0123456789") || len(part) >= 16 {
					s.remember(part, ref)
				}
			}
		}
		return escape(value)
	}), err
}

func (s *Set) remember(value, ref string) {
	plain, _ := url.PathUnescape(value)
	for _, v := range []string{value, cmp.Or(plain, value)} {
		for _, spelling := range []string{
			v, url.QueryEscape(v), url.PathEscape(v), url.User(v).String(), (&url.URL{Path: v}).EscapedPath(),
			strings.ReplaceAll(url.QueryEscape(v), "+", "%20"), url.QueryEscape(url.QueryEscape(v)),
			html.EscapeString(v), strings.ReplaceAll(v, "&", "&amp;"),
		} {
			s.shown[spelling] = ref
			s.shown[escapes.ReplaceAllStringFunc(spelling, strings.ToLower)] = ref
		}
	}
}

// Empty reports whether no value has been handed out.
func (s *Set) Empty() bool { return len(s.shown) == 0 }

// Fingerprint differs between sets that could redact one text differently. It
// is "" for a set with no secrets.
func (s *Set) Fingerprint() string {
	if s.Empty() {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", s.shown)))
}

// Redact replaces each value in text, as it is or as URLs and HTML usually
// escape it, by its reference.
func (s *Set) Redact(text string) string {
	if s.Empty() {
		return text
	}
	return s.replacer().Replace(text)
}

// RedactDecoded is Redact for text that may spell a value in some other way,
// which decode would reveal. In that case it returns the decoded text,
// redacted and passed through encode.
func (s *Set) RedactDecoded(text string, decode, encode func(string) string) string {
	text = s.Redact(text)
	decoded := decode(reference.ReplaceAllString(text, "\x00"))
	if s.Redact(decoded) == decoded {
		return text
	}
	return encode(s.Redact(decode(text)))
}
