package secret

import (
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/rsas-feed/rsas/lib/internal/links"
)

// reach is where a part of a secret is hidden.
type reach int

const (
	// named is after what it was sent after, or after a name such as "token".
	named reach = iota
	// inLinks is also as any parameter's value, or as a segment of a path.
	inLinks
	// wholeLink is wherever no more of a link follows.
	wholeLink
	anywhere
)

// part is one spelling of a piece of a secret.
type part struct {
	text  string // folded
	ref   string
	lead  lead
	reach reach
}

// lead is what comes just before a value, in lower case: "token" and "=", or "members" and "/".
type lead struct{ word, separator string }

func leadOf(before string) lead {
	before = fold(before[max(0, len(before)-80):])
	rest := strings.TrimRightFunc(before, func(r rune) bool { return !isAlphanumeric(r) })
	start := strings.TrimRightFunc(rest, func(r rune) bool { return isAlphanumeric(r) || strings.ContainsRune("-_.", r) })
	return lead{rest[len(start):], before[len(rest):]}
}

var (
	// credentialName matches the parameters, headers and variables that are named for a credential.
	credentialName = regexp.MustCompile(`(?i)(?:token|secret|passw(?:or)?d|sess(?:ion)?[-_]?id|signature)$|` +
		`(?:^|[-_.])(?:(?:api|access|auth|secret|private|pass|feed)?key|auth|authorization|basic|bearer|cookies?|` +
		`credentials?|jwt|pass|passphrase|pin|pwd?|session|sid|sig)$`)
	// ordinaryName matches what says which feed is wanted, and not who is asking.
	ordinaryName = regexp.MustCompile(`(?i)^(?:action|alt|atom|cat|category|count|feeds?|fmt|format|hl|index|` +
		`lang|language|limit|locale|mode|order|output|paged?|rss|sort|tag|theme|type|v|version|view|year)$`)
	assignment = regexp.MustCompile(`^([\w.\[\]-]+)=(.*[^=].*)$`)
	base64url  = regexp.MustCompile(`[\w-]+`)
	extension  = regexp.MustCompile(`(?i)\.(?:xml|rss|atom|json|php|aspx?|html?)$`)
	urlParts   = regexp.MustCompile(`(?s)^[^/]*//(?:([^/?#]*)@)?([^/?#]*)([^?#]*)(.*)$`)
)

// learner adds the parts of one variable to a set. Its methods that return a
// bool report whether they found what is plainly a credential.
type learner struct {
	*Set
	ref string
}

// variable learns a value that is sent after before.
func (l learner) variable(value, before string) {
	if links.IsWeb(before) && strings.HasSuffix(before, "://") && strings.Contains(value, ".") {
		value = before + value // it is a URL but for its scheme
	}
	if links.IsWeb(value) {
		l.url(value)
		return
	}
	at := leadOf(before)
	secret := credentialName.MatchString(at.word) || credentialName.MatchString(strings.Trim(l.ref, "${}"))
	if unmistakable(value) {
		l.add(value, at, anywhere)
	}
	l.value(value, at, secret)
	if !l.fields(value, at, secret) && strings.Contains(value, "/") {
		l.guess(value, at)
	}
}

func (l learner) url(address string) bool {
	m := urlParts.FindStringSubmatch(address)
	user, host, path, query := m[1], m[2], m[3], m[4]
	found := l.fields(path, leadOf(host+"/"), false)
	found = l.fields(query, lead{}, false) || found
	if user != "" {
		l.basicAuth(address)
		l.login(decode(user))
		found = true
	}
	if len(path+query) > 1 {
		l.add(address, lead{}, wholeLink)
	}
	if found {
		return true
	}
	for label := range strings.SplitSeq(host, ".") {
		if len(label) >= stretch && looksRandom(label) && !strings.HasPrefix(label, "xn--") {
			l.add(label, lead{}, anywhere)
		}
	}
	l.guess(path, leadOf(host+"/"))
	return false
}

// login learns "user:password". With no password, the user's name is the credential.
func (l learner) login(text string) {
	user, password, _ := strings.Cut(text, ":")
	l.value(user, lead{"user", "="}, password == "")
	l.value(password, leadOf(user+":"), true)
}

// fields learns the pieces of a header, a cookie, a query or a path. If the
// whole is secret, so is the value in "name=value" or "Scheme value".
func (l learner) fields(text string, at lead, secret bool) (found bool) {
	all := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("?&#;, \t", r) })
	for i, field := range all {
		if m := assignment.FindStringSubmatch(field); m != nil {
			value := strings.Trim(decode(m[2]), `"'`)
			found = l.parameter(m[1], value, secret && len(all) == 1) || found
		} else if i > 0 && (credentialName.MatchString(all[i-1]) || secret && len(all) == 2) {
			found = l.value(field, leadOf(all[i-1]+" "), true) || found
		} else {
			found = l.path(field, at) || found
		}
	}
	return found
}

func (l learner) parameter(name, value string, secret bool) bool {
	switch {
	case links.IsWeb(value):
		return l.url(value)
	case ordinaryName.MatchString(name) && !looksRandom(value):
		return false
	}
	return l.value(value, leadOf(name+"="), secret || credentialName.MatchString(name))
}

// path learns the segments that look random, or that follow one such as "token".
func (l learner) path(path string, at lead) (found bool) {
	for segment := range strings.SplitSeq(path, "/") {
		segment = extension.ReplaceAllString(decode(segment), "")
		switch m := assignment.FindStringSubmatch(segment); {
		case segment == "":
			continue
		case m != nil:
			found = l.parameter(m[1], m[2], false) || found
		case looksRandom(segment):
			found = l.value(segment, at, false) || found
		case at.separator == "/" && credentialName.MatchString(at.word) && !ordinaryName.MatchString(segment):
			l.add(segment, at, named)
		}
		at = leadOf(segment + "/")
	}
	return found
}

// guess learns a path in which nothing is plainly the credential. It is then
// one of the segments, so all that are not short words or years are suspect.
func (l learner) guess(path string, at lead) {
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		segment = extension.ReplaceAllString(decode(segment), "")
		switch digits := count(segment, unicode.IsDigit); {
		case ordinaryName.MatchString(strings.TrimRight(segment, "0123456789")):
		case len(segment) >= stretch, len(segment) >= 4 && digits > 0 && !year.MatchString(segment):
			l.value(segment, at, false)
		case at.word == "private":
			l.add(segment, at, named)
		}
		at = leadOf(segment + "/")
	}
}

// value learns one value, which is known to be a credential if secret is set.
func (l learner) value(value string, at lead, secret bool) bool {
	size, digits := utf8.RuneCountInString(value), count(value, unicode.IsDigit)
	oneWord := count(value, isAlphanumeric) == size
	switch {
	case looksRandom(value), secret && unmistakable(value), oneWord && size >= 16:
		l.add(value, at, anywhere)
		l.token(value)
		return true
	case secret && size >= 4 && digits < size, oneWord && (size >= stretch || size >= 6 && digits > 0):
		l.add(value, at, inLinks)
	default:
		l.add(value, at, named)
	}
	return secret
}

// token learns what else would give a credential away: its random pieces, what
// it encodes, and the encodings in which links carry other links.
func (l learner) token(token string) {
	pieces := base64url.FindAllString(token, -1)
	if len(pieces) == 1 && pieces[0] == token {
		pieces = alphanumerics.FindAllString(token, -1)
	}
	for _, piece := range pieces {
		if piece != token && len(piece) >= 8 && looksRandom(piece) {
			l.value(piece, lead{}, true)
		}
	}
	l.addStretches(token)
	login, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(token, "="))
	if text := string(login); err == nil && isLogin(text) {
		l.login(text)
	}
	if len(token) < 8 {
		return
	}
	l.add(hex.EncodeToString([]byte(token)), lead{}, anywhere)
	l.add(base64.StdEncoding.EncodeToString([]byte(token)), lead{}, anywhere)
	for skip := range 3 { // base64 of a longer text takes its bytes three at a time
		whole := token[skip:][:(len(token)-skip)/3*3]
		l.add(base64.StdEncoding.EncodeToString([]byte(whole)), lead{}, anywhere)
		l.add(base64.URLEncoding.EncodeToString([]byte(whole)), lead{}, anywhere)
	}
}

func isLogin(text string) bool {
	return strings.Contains(text, ":") && !strings.HasPrefix(text, "{") && utf8.ValidString(text) &&
		!strings.ContainsFunc(text, unicode.IsControl)
}

// addStretches leaves out the words at a token's ends, such as "sk_live_" or the name of a show.
func (l learner) addStretches(token string) {
	runs := alphanumerics.FindAllString(token, -1)
	isWord := func(run string) bool { return count(run, unicode.IsDigit) == 0 && !looksRandom(run) }
	for len(runs) > 1 && isWord(runs[0]) {
		runs = runs[1:]
	}
	for len(runs) > 1 && isWord(runs[len(runs)-1]) {
		runs = runs[:len(runs)-1]
	}
	token = fold(strings.Join(runs, ""))
	for i := 0; i+stretch <= len(token); i++ {
		l.stretches[token[i:i+stretch]] = l.ref
	}
}

// add remembers a value, as it was sent and as a server may have read it.
func (l learner) add(value string, at lead, r reach) {
	plain := decode(value)
	for _, spelling := range []string{value, plain, norm.NFC.String(plain), strings.TrimRight(plain, "=")} {
		p := part{fold(spelling), l.ref, at, r}
		if strings.TrimSpace(p.text) != "" && !slices.Contains(l.parts, p) {
			l.parts = append(l.parts, p)
		}
	}
}
