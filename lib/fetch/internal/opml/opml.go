// Package opml drafts registry entries from a feed reader's export.
//
// Many such files are not well-formed XML, so it imports what can be read. An
// outline that it does not import is named in a warning, with its line.
package opml

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/secret"
)

const maxSlug = 48

var tomlEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Convert writes a registry entry for each feed in an OPML file.
func Convert(path string, out io.Writer, log *diag.Log) error {
	r := reader{path: path, log: log, byURL: map[string]*subscription{}}
	if err := r.read(); err != nil {
		return diag.Hint(diag.Usage.Errorf("reading %s: %w", path, err), "give an OPML file as feed readers export it")
	}
	w := bufio.NewWriter(out)
	taken := map[string]int{}
	for i, s := range r.all {
		// A name and an id are published too, so they must not repeat a secret.
		var secrets secret.Set
		secrets.Hide(s.address, "", secret.Maybe)
		if secrets.Redact(s.name) != s.name {
			s.name = ""
		}
		base := cmp.Or(slug(s.name), slug(secrets.Redact(strings.TrimPrefix(s.host, "www."))), "feed")
		id := base
		for taken[id] > 0 {
			taken[base]++
			id = base + "-" + strconv.Itoa(taken[base])
		}
		taken[id]++
		if i > 0 {
			fmt.Fprintln(w)
		}
		s.write(w, id, log)
	}
	log.Notef("%s, %s, %d skipped; review the ids, which are permanent once published",
		diag.Count(len(r.all), "source"), diag.Count(r.duplicates, "duplicate"), r.skipped)
	return w.Flush()
}

func (s *subscription) write(w io.Writer, id string, log *diag.Log) {
	// A variable's name is ASCII. Two sources must not share one, or a host would get another's secret.
	variable := id
	if strings.ContainsFunc(id, func(r rune) bool { return r > unicode.MaxASCII }) {
		variable = fmt.Sprintf("%x", sha256.Sum256([]byte(id)))[:12]
	}
	address, names := new(secret.Set).Hide(s.address, variable, secret.Named)
	if len(names) > 0 {
		log.Warnf("%s: its URL held a secret; set %s from line %d of the OPML file",
			id, strings.Join(names, " and "), s.line)
	}
	if _, question := secret.Check(address); question != nil {
		log.Warnf("%s: %v", id, question)
	}
	fmt.Fprintf(w, "[[source]]\nid = %s\nurl = %s\n", quote(id), quote(address))
	if s.name != "" {
		fmt.Fprintf(w, "name = %s\n", quote(s.name))
	}
	if len(s.tags) > 0 {
		for i, tag := range s.tags {
			s.tags[i] = quote(tag)
		}
		fmt.Fprintf(w, "tags = [%s]\n", strings.Join(s.tags, ", "))
	}
}

// quote writes a TOML string. Its text has no control characters.
func quote(s string) string { return `"` + tomlEscapes.Replace(s) + `"` }

// slug makes an id of a name: lower case, without accents, words joined by dashes.
func slug(name string) string {
	bare := strings.Map(func(r rune) rune {
		if r == '\'' || r == '’' || r >= 0x300 && r < 0x370 { // the last are the accents of Latin letters
			return -1
		}
		return r
	}, norm.NFD.String(strings.ToLower(name)))
	divides := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }
	var words []string
	size := 0
	for word := range strings.FieldsFuncSeq(norm.NFC.String(bare), divides) {
		size += len(word) + 1
		if size > maxSlug {
			break
		}
		words = append(words, word)
	}
	return strings.Join(words, "-")
}
