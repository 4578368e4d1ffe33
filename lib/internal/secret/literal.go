package secret

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rsas-feed/rsas/lib/diag"
)

var (
	// secretName matches the names of parameters that plainly hold a secret.
	secretName = regexp.MustCompile(`(?i)(?:^|[-_.])(?:(?:access|auth|api|feed|private|secret|client|rss|pass)?` +
		`(?:token|secret)|(?:api|access|auth|secret|private|pass)[-_]?key|passw(?:or)?d|` +
		`authorization|cookie|signature)$|^(?:auth|pass|pwd|jwt)$`)
	// vagueName matches names that hold a secret if the value looks random.
	vagueName = regexp.MustCompile(`(?i)^(?:key|sig|sid|session(?:_?id)?)$`)
	parameter = regexp.MustCompile(`[?&]([^=&#?]+)=([^&#]+)`)
	notInName = regexp.MustCompile(`[^A-Z0-9]+`)
)

// literal is a secret that is written out in a URL.
type literal struct {
	name       string // "" for the password
	start, end int
}

func literals(address string) []literal {
	var found []literal
	end := 0 // of the user name and password
	if m := userinfo.FindStringSubmatchIndex(address); m != nil {
		end = m[1]
		user, password, hasPassword := strings.Cut(address[m[4]:m[5]], ":")
		if password != "" && !strings.Contains(password, "${") {
			found = append(found, literal{"", m[5] - len(password), m[5]})
		} else if !hasPassword && len(user) >= 20 && !strings.Contains(user, "${") { // a token in place of a name
			found = append(found, literal{"", m[4], m[5]})
		}
	}
	for _, m := range parameter.FindAllStringSubmatchIndex(address, -1) {
		name, value := address[m[2]:m[3]], address[m[4]:m[5]]
		random := len(value) >= 16 && strings.ContainsAny(value, "0123456789")
		secret := secretName.MatchString(name) || random && vagueName.MatchString(name)
		if secret && !strings.Contains(value, "${") && m[4] >= end {
			found = append(found, literal{name, m[4], m[5]})
		}
	}
	return found
}

// CheckURL refuses a URL with a secret written in it, since feed URLs are published.
func CheckURL(address string) error {
	found := literals(address)
	if len(found) == 0 {
		return nil
	}
	if name := found[0].name; name != "" {
		return diag.Hint(fmt.Errorf("url has a secret in its %.40q parameter, and feed URLs are published", name),
			"write %.40s=${NAME} and put the value in that environment variable", name)
	}
	return diag.Hint(errors.New("url has a password in it, and feed URLs are published"),
		"write https://user:${NAME}@host/ and put the password in that environment variable")
}

// Hide replaces the secrets that are written out in a URL by references, named
// after a source's id. It keeps them as its own, and returns the names.
func (s *Set) Hide(address, id string) (hidden string, names []string) {
	at := 0
	for _, l := range literals(address) {
		name := variableName("feed_" + id + "_" + cmp.Or(l.name, "password"))
		for slices.Contains(names, name) {
			name += "_2"
		}
		learn := learner{s, "${" + name + "}"}
		learn.value(address[l.start:l.end], leadOf(address[:l.start]), true)
		if l.name == "" {
			learn.basicAuth(address)
		}
		hidden += address[at:l.start] + learn.ref
		at, names = l.end, append(names, name)
	}
	return hidden + address[at:], names
}

func variableName(text string) string { return notInName.ReplaceAllString(strings.ToUpper(text), "_") }
