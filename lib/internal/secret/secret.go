// Package secret fills ${NAME} references from the environment, and keeps the
// values out of whatever is printed or published afterwards.
//
// A value is taken apart, since a feed may echo only the token of a header or a
// URL. A part that could not turn up by chance is hidden wherever it is. One
// that could, such as 2026, is hidden only where it is used as a credential:
// to replace it in prose would spoil the text, and give the value away.
//
// A host that means to publish its own secret can still invent an encoding.
package secret

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/rsas-feed/rsas/lib/diag"
)

// version changes whenever the same secrets would redact a text differently.
const version = 1

var (
	reference = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)
	userinfo  = regexp.MustCompile(`^([^/]*//)([^/?#]*)@`)
)

// Set holds the secrets of one source. Once all are in, it is safe for concurrent use.
type Set struct {
	lookup func(string) (string, bool)
	parts  []part
	// stretches has the reference for every stretch of every long token.
	stretches map[string]string
}

// NewSet reads values with lookup, which is like [os.LookupEnv].
func NewSet(lookup func(string) (string, bool)) *Set {
	return &Set{lookup: lookup, stretches: map[string]string{}}
}

// ExpandHeader fills in the references in a header's value. A credential that
// is written out in it is kept secret too, under the header's name.
func (s *Set) ExpandHeader(name, value string) (string, error) {
	if !strings.Contains(value, "${") && credentialName.MatchString(name) {
		learner{s, "${" + variableName(name) + "}"}.variable(strings.TrimSpace(value), name+": ")
	}
	return s.expand(name+": ", value, strings.Clone)
}

// ExpandURL fills in the references in a URL, and escapes the values that go
// into a user name or password.
func (s *Set) ExpandURL(address string) (string, error) {
	front := userinfo.FindString(address)
	user, err := s.expand("login: ", front, func(v string) string { return url.User(v).String() })
	if err != nil {
		return "", err
	}
	rest, err := s.expand(user, address[len(front):], strings.Clone)
	if ref := reference.FindString(front); ref != "" {
		learner{s, ref}.basicAuth(user + rest)
	}
	return user + rest, err
}

// expand returns text with its references filled in. It is sent after before.
func (s *Set) expand(before, text string, escape func(string) string) (string, error) {
	if strings.Contains(reference.ReplaceAllString(text, ""), "${") {
		return "", errors.New("a secret is written ${NAME}, with letters, digits and underscores")
	}
	expanded, at := "", 0
	for _, m := range reference.FindAllStringIndex(text, -1) {
		ref := text[m[0]:m[1]]
		name := strings.Trim(ref, "${}")
		value, _ := s.lookup(name)
		value = strings.TrimSpace(value)
		if value == "" {
			return "", diag.Hint(fmt.Errorf("%s is not set", ref),
				"export %s, or set disabled = true on this source", name)
		}
		expanded += text[at:m[0]]
		learner{s, ref}.variable(value, before+expanded)
		expanded, at = expanded+escape(value), m[1]
	}
	return expanded + text[at:], nil
}

// basicAuth learns the header that a URL's user name and password are sent in.
func (l learner) basicAuth(address string) {
	if u, err := url.Parse(address); err == nil && u.User != nil {
		password, _ := u.User.Password()
		l.add(base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)), lead{}, anywhere)
	}
}

// Empty reports whether there is nothing to hide.
func (s *Set) Empty() bool { return len(s.parts) == 0 }

// Fingerprint differs between sets that could redact one text differently. It
// is "" for a set with no secrets.
func (s *Set) Fingerprint() string {
	if s.Empty() {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %#v", version, s.parts)))
}
