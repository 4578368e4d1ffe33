package secret

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// minKey is how many letters and digits in a row make an address look private.
const minKey = 20

var (
	// secretName matches the names of parameters and headers that plainly hold a secret.
	secretName = regexp.MustCompile(`(?i)(?:^|[-_.])(?:(?:access|auth|api|feed|private|secret|client|rss|pass)?` +
		`(?:token|secret)|(?:api|access|auth|secret|private|pass)[-_]?key|passw(?:or)?d|` +
		`authorization|cookie|signature)$|^(?:x-)?(?:auth|pass|pwd|jwt)$`)
	// vagueName matches the names that may hold one.
	vagueName = regexp.MustCompile(`(?i)(?:^|-)(?:key|sig|sid|session(?:[-_]?id)?)$`)
	// setting matches a value that is no secret under any name, as in auth=0.
	setting   = regexp.MustCompile(`(?i)^(?:\d|true|false|yes|no|on|off|none|null)$`)
	userinfo  = regexp.MustCompile(`^[^/]*//([^/?#]*)@`)
	parameter = regexp.MustCompile(`[?&;]([^=&;#?]+)=([^&#]+)`)
	key       = regexp.MustCompile(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:alnum:]]{20,}`)
	// jumbled matches a letter beside a digit, which a slug such as "news-2026" does not have.
	jumbled = regexp.MustCompile(`[[:alpha:]]\d|\d[[:alpha:]]`)
	// notKey matches what would be mistaken for a key or a part of one: a reference, an escape or an id at YouTube.
	notKey = regexp.MustCompile(`\$\{\w+\}|%[[:xdigit:]]{2}|` +
		`(?:youtube\.com/channel/|/feeds/videos\.xml\?(?:\w+=\w{1,19}&)*(?:channel|playlist)_id=)[\w-]+`)
	notInName = regexp.MustCompile(`[^A-Z0-9]+`)
)

// Certainty is how plainly something in an address is a secret.
type Certainty int

// The certainties, from the least.
const (
	None     Certainty = iota
	Maybe              // it looks like a key
	Named              // it is the value of a parameter such as "token"
	Password           // it is sent as one
)

// written is something in an address that is, or may be, a secret.
type written struct {
	certainty  Certainty
	name       string
	start, end int
}

// findWritten returns what is written out in an address and may be secret.
func findWritten(address string) (found []written) {
	add := func(w written) {
		overlaps := func(other written) bool { return w.start < other.end && other.start < w.end }
		if !strings.Contains(address[w.start:w.end], "${") && !slices.ContainsFunc(found, overlaps) {
			found = append(found, w)
		}
	}
	if m := userinfo.FindStringSubmatchIndex(address); m != nil {
		user, password, _ := strings.Cut(address[m[2]:m[3]], ":")
		if password != "" {
			add(written{Password, "password", m[3] - len(password), m[3]})
		} else if len(user) >= minKey { // a token in place of a name
			add(written{Password, "password", m[2], m[2] + len(user)})
		}
	}
	for _, m := range parameter.FindAllStringSubmatchIndex(address, -1) {
		name, value := address[m[2]:m[3]], address[m[4]:m[5]]
		if secretName.MatchString(name) && !setting.MatchString(value) {
			add(written{Named, name, m[4], m[5]})
		} else if len(value) >= 16 && jumbled.MatchString(value) && vagueName.MatchString(name) {
			add(written{Maybe, name, m[4], m[5]})
		}
	}
	for _, m := range findKeys(address) {
		add(written{Maybe, "key", m[0], m[1]})
	}
	return found
}

// findKeys returns where an address has a UUID, or a long run of letters and digits that has both.
func findKeys(address string) [][]int {
	segments := strings.FieldsFunc(address, func(r rune) bool { return r == '/' || r == '.' })
	if !slices.ContainsFunc(segments, func(s string) bool { return len(s) >= minKey && isMixed(s) }) {
		return nil // as for most of a registry, which is spared the slower search
	}
	rest := notKey.ReplaceAllStringFunc(address, func(s string) string { return strings.Repeat(" ", len(s)) })
	return slices.DeleteFunc(key.FindAllStringIndex(rest, -1), func(m []int) bool { return !isMixed(rest[m[0]:m[1]]) })
}

// isMixed reports whether text has digits and something else.
func isMixed(text string) bool {
	const digits = "0123456789"
	return strings.ContainsAny(text, digits) && strings.Trim(text, digits) != ""
}

// Check says how plainly an address has a secret written out in it, and if it has, explains that
// without the secret.
func Check(address string) (Certainty, error) {
	found := findWritten(address)
	if len(found) == 0 {
		return None, nil
	}
	const how = "write ${NAME} in its place and put it in that environment variable"
	w := slices.MaxFunc(found, func(a, b written) int { return cmp.Compare(a.certainty, b.certainty) })
	switch w.certainty {
	case Password:
		return Password, errors.New("url has a password in it, and addresses are published; " + how)
	case Named:
		return Named, fmt.Errorf("url has a secret in its %.40q parameter, and addresses are published; "+
			"%s, or set public = true if anyone may see it", w.name, how)
	default:
		return Maybe, fmt.Errorf("url may be private, and addresses are published: characters %d to %d look like a key; "+
			"if it is one, %s, and if not, set public = true", w.start+1, w.end, how)
	}
}

// Hide replaces what is written out in an address, and is at least so certain a secret, by references
// named after a source's id. It keeps the secrets as its own, and returns the names.
func (s *Set) Hide(address, id string, least Certainty) (hidden string, names []string) {
	found := slices.DeleteFunc(findWritten(address), func(w written) bool { return w.certainty < least })
	slices.SortFunc(found, func(a, b written) int { return a.start - b.start })
	at := 0
	for _, w := range found {
		name := variableName("feed_" + id + "_" + w.name)
		for slices.Contains(names, name) {
			name += "_2"
		}
		ref := "${" + name + "}"
		s.learn(address[w.start:w.end], ref)
		s.learnLogin(address, ref)
		hidden += address[at:w.start] + ref
		at, names = w.end, append(names, name)
	}
	return hidden + address[at:], names
}

func variableName(text string) string { return notInName.ReplaceAllString(strings.ToUpper(text), "_") }
