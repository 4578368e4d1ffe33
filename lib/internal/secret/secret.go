// Package secret fills ${NAME} references from the environment, and keeps the
// values out of whatever is printed or published afterwards.
//
// A secret is what the curator puts in a variable, however it looks. A long one
// is hidden wherever it is. A short one, such as 2026, is hidden only in links:
// to replace it in prose would spoil the text, and give the value away.
//
// A host that means to publish its own secret can still invent an encoding.
package secret

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/links"
)

const (
	// version changes whenever the same secrets would redact a text differently.
	version = 2
	// long is how many characters make a piece secret wherever it is.
	long = 8
)

// ErrSyntax is the one error of expansion that lies in the text, and not in the environment.
var ErrSyntax = errors.New("a secret is written ${NAME}, with letters, digits and underscores")

var (
	reference = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`)
	// word matches a path segment or a parameter's value that has a reference in it.
	word = regexp.MustCompile(`[\w.~-]*\$\{\w+\}[\w.~-]*`)
	// piece matches a piece of a value and, if that is a name, the sign after it.
	piece = regexp.MustCompile(`([^\s"'=&;]+)(=?)`)
	// unsendable matches what would end an address, so that only a secret's start is sent, or would come back garbled.
	unsendable = regexp.MustCompile(`#|[[:^ascii:]]`)
	// addressParts divides any address, which cannot be parsed with references in it, into login, host, path and query.
	addressParts = regexp.MustCompile(`(?is)^([^/]*//[^/?#]*@)?((?:https?://)?[^/?]*)([^?]*)(.*)`)
)

// Set holds the secrets of one source. The zero value has none. Once all are in,
// it is safe for concurrent use.
type Set struct{ needles []needle }

// ExpandHeader fills in the references in a header's value. A credential that
// is written out in it is kept secret too, under the header's name.
func (s *Set) ExpandHeader(name, value string) (string, error) {
	isCredential := secretName.MatchString(name) || vagueName.MatchString(name)
	if isCredential && !strings.Contains(value, "${") {
		s.learn(value, "${"+variableName(name)+"}")
	}
	expanded, err := s.expand(value, "", strings.Clone)
	if encoded, isLogin := strings.CutPrefix(expanded, "Basic "); isLogin {
		login, _ := base64.StdEncoding.DecodeString(encoded)
		_, password, _ := strings.Cut(string(login), ":")
		s.hide(password, cmp.Or(reference.FindString(value), "${"+variableName(name)+"}"))
	}
	return expanded, err
}

// ExpandURL fills in the references in a URL, and escapes the values that go
// into a user name or password.
func (s *Set) ExpandURL(address string) (string, error) {
	if !strings.Contains(address, "${") {
		return address, nil
	}
	m := addressParts.FindStringSubmatch(address)
	login, loginErr := s.expand(m[1], "", func(value string) string { return url.User(value).String() })
	host, hostErr := s.expand(m[2], "./?", strings.Clone)
	path, pathErr := s.expand(m[3], "/?", escapeUnsendable)
	query, queryErr := s.expand(m[4], "", escapeUnsendable)
	expanded := login + host + path + query
	if ref := reference.FindString(m[1]); ref != "" {
		s.learnLogin(expanded, ref)
	}
	return expanded, cmp.Or(loginErr, hostErr, pathErr, queryErr)
}

func escapeUnsendable(value string) string {
	return unsendable.ReplaceAllStringFunc(value, url.PathEscape)
}

// expand returns text with its references filled in. A value that has one of
// the dividers would be several parts of an address, and is refused.
func (s *Set) expand(text, dividers string, escape func(string) string) (string, error) {
	if strings.Contains(reference.ReplaceAllString(text, ""), "${") {
		return "", ErrSyntax
	}
	for _, ref := range reference.FindAllString(text, -1) {
		value := valueOf(ref)
		if value == "" {
			return "", fmt.Errorf("%s is not set; export it, or set disabled = true on this source", ref)
		}
		if strings.ContainsAny(value, dividers) || links.IsWeb(decode(value)) {
			return "", fmt.Errorf("%s holds an address or a path, and only you know which piece is secret; keep just "+
				`that piece in the variable and write the rest out, as in "https://example.org/private/%[1]s/feed.xml"`, ref)
		}
		s.learn(value, ref)
	}
	// A short value in ${NAME}.rss is not a whole segment, but comes back like that in a redirect.
	for _, w := range word.FindAllString(text, -1) {
		if !isLong(valueOf(reference.FindString(w))) {
			s.add(needle{fold(reference.ReplaceAllStringFunc(w, valueOf)), w, true})
		}
	}
	return reference.ReplaceAllStringFunc(text, func(ref string) string { return escape(valueOf(ref)) }), nil
}

func valueOf(ref string) string { return strings.TrimSpace(os.Getenv(strings.Trim(ref, "${}"))) }

// learn hides a value and its long pieces, since a feed may echo only the token of "Bearer TOKEN".
// If only a name is long, as in "session_id=1234", the secret must be among the short pieces.
func (s *Set) learn(value, ref string) {
	s.hide(strings.TrimSpace(value), ref)
	var values []string
	for _, m := range piece.FindAllStringSubmatch(strings.TrimRight(value, "="), -1) {
		text, isName := m[1], m[2] != ""
		// A list, a path in a query, or a user's name and a token, may also be echoed in parts.
		parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",:/", r) })
		for _, part := range append(parts, text) {
			if isLong(part) {
				s.hide(part, ref)
			}
		}
		if !isName {
			values = append(values, text)
		}
	}
	if !slices.ContainsFunc(values, isLong) {
		for _, short := range values {
			s.hide(short, ref)
		}
	}
}

// learnLogin hides the header in which a URL's user name and password are sent.
func (s *Set) learnLogin(address, ref string) {
	if u, err := url.Parse(address); err == nil && u.User != nil {
		password, _ := u.User.Password()
		s.hide(base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)), ref)
	}
}

func (s *Set) hide(text, ref string) {
	for _, spelling := range spellings(text) {
		s.add(needle{fold(spelling), ref, !isLong(spelling)})
	}
}

func (s *Set) add(n needle) {
	if n.text != "" && !slices.Contains(s.needles, n) {
		s.needles = append(s.needles, n)
	}
}

func isLong(text string) bool { return utf8.RuneCountInString(text) >= long }

// Empty reports whether there is nothing to hide.
func (s *Set) Empty() bool { return len(s.needles) == 0 }

// Fingerprint differs between sets that could redact one text differently. It
// is "" for a set with no secrets.
func (s *Set) Fingerprint() string {
	if s.Empty() {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %#v", version, s.needles)))
}
