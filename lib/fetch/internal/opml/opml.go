// Package opml drafts registry entries from a feed reader's export.
package opml

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/internal/secret"
)

const (
	maxFile = 64 << 20
	maxSlug = 48
)

type subscription struct {
	name string
	url  *url.URL
	raw  string
	tags []string
}

// Convert writes a registry entry for each feed in an OPML file.
func Convert(path string, out io.Writer, log *diag.Log) error {
	all, err := readOPML(path, log)
	if err != nil {
		return diag.Hint(diag.Usage.Errorf("reading %s: %w", path, err), "give an OPML file as feed readers export it")
	}
	w := bufio.NewWriter(out)
	taken := map[string]int{}
	for i, s := range all {
		base := cmp.Or(slug(s.name), slug(strings.TrimPrefix(s.url.Hostname(), "www.")), "feed")
		id := base
		for taken[id] > 0 {
			taken[base]++
			id = base + "-" + strconv.Itoa(taken[base])
		}
		taken[id]++
		address, names := secret.NewSet(nil).Hide(s.raw, id)
		if len(names) > 0 {
			log.Warnf("%s: its URL held a secret; set %s from the OPML file", id, strings.Join(names, " and "))
		}
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "[[source]]\nid = %s\nurl = %s\n", quote(id), quote(address))
		if s.name != "" && s.name != s.raw {
			fmt.Fprintf(w, "name = %s\n", quote(s.name))
		}
		if len(s.tags) > 0 {
			for i, tag := range s.tags {
				s.tags[i] = quote(tag)
			}
			fmt.Fprintf(w, "tags = [%s]\n", strings.Join(s.tags, ", "))
		}
	}
	log.Notef("%s; review the ids, which are permanent once published", diag.Count(len(all), "source"))
	return w.Flush()
}

// quote writes a TOML string. Its text has no control characters.
func quote(s string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"` }

func readOPML(path string, log *diag.Log) ([]*subscription, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFile {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFile>>20)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = feed.Decode(data, "")
	}
	if err != nil {
		return nil, err
	}
	d := xml.NewDecoder(bytes.NewReader(data))
	d.Strict, d.Entity = false, xml.HTMLEntity
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }

	var all []*subscription
	var folders []string // one for each open element, "" if it is no folder
	byURL := map[string]*subscription{}
	for {
		token, err := d.Token()
		switch {
		case errors.Is(err, io.EOF) && len(all) == 0:
			return nil, errors.New("it has no <outline> with an http(s) xmlUrl")
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil:
			return nil, err
		}
		if _, ends := token.(xml.EndElement); ends {
			folders = folders[:len(folders)-1]
		}
		e, starts := token.(xml.StartElement)
		if !starts {
			continue
		}
		if len(folders) == feed.MaxDepth {
			return nil, fmt.Errorf("it is nested deeper than the limit of %d", feed.MaxDepth)
		}
		name, address := cmp.Or(attribute(e, "title"), attribute(e, "text")), attribute(e, "xmlUrl")
		if address == "" {
			folders = append(folders, name)
			continue
		}
		folders = append(folders, "")
		s, err := subscribe(name, address)
		if err != nil {
			line, _ := d.InputPos()
			log.Warnf("%s:%d: left out %q: %v", path, line, name, err)
			continue
		}
		if byURL[links.RequestKey(s.url)] == nil {
			byURL[links.RequestKey(s.url)], all = s, append(all, s)
		}
		s = byURL[links.RequestKey(s.url)]
		for _, folder := range folders {
			if folder != "" && !slices.Contains(s.tags, folder) {
				s.tags = append(s.tags, folder)
			}
		}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if strings.EqualFold(a.Name.Local, name) {
			return plaintext.Clean(a.Value, plaintext.Whole)
		}
	}
	return ""
}

// subscribe accepts only web addresses: someone else's OPML must not name a
// local file, or a ${NAME} that would send a secret to their host.
func subscribe(name, address string) (*subscription, error) {
	if rest, ok := strings.CutPrefix(address, "feed:"); ok {
		if address = rest; strings.HasPrefix(rest, "//") {
			address = "http:" + rest
		}
	}
	if name == address {
		name = ""
	}
	address = strings.ReplaceAll(address, "${", "$%7B")
	u, err := links.ParseWeb(address)
	return &subscription{name: name, url: u, raw: address}, err
}

// slug makes an id of a name: lower case, without accents, words joined by dashes.
func slug(name string) string {
	var words []string
	size := 0
	for word := range strings.FieldsFuncSeq(strings.ToLower(strings.NewReplacer("'", "", "’", "").Replace(name)), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	}) {
		word = norm.NFC.String(strings.Map(func(r rune) rune {
			if r >= 0x300 && r < 0x370 { // the accents of Latin letters
				return -1
			}
			return r
		}, norm.NFD.String(word)))
		if size += len(word) + 1; size > maxSlug {
			break
		}
		words = append(words, word)
	}
	return strings.Join(words, "-")
}
