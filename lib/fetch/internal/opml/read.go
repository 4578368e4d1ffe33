package opml

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/secret"
)

const maxFile = 64 << 20

var documentEnd = regexp.MustCompile(`(?i)</(?:\w+:)?opml\s*>`)

type subscription struct {
	line    int
	name    string
	host    string
	address string
	tags    []string
	tagged  map[string]bool
}

// folder is an outline with no address.
type folder struct {
	name        string
	line, depth int
	used        bool
}

// reader collects a file's feeds, and warns of every outline that is not a feed of its own or a folder.
type reader struct {
	path    string
	log     *diag.Log
	all     []*subscription
	byURL   map[string]*subscription
	folders []folder
	depth   int // of open outlines

	skipped, duplicates int
}

func (r *reader) read() error {
	if info, err := os.Stat(r.path); err == nil && info.Size() > maxFile {
		return fmt.Errorf("it is larger than the limit of %d MiB", maxFile>>20)
	}
	data, err := os.ReadFile(r.path)
	if err == nil {
		data, err = feed.Decode(data, "", "")
	}
	if err != nil {
		return err
	}
	line := 1
	for _, section := range cut(string(data)) {
		r.section(line, section)
		line += countLines(section)
		if len(r.folders) > feed.MaxDepth {
			return fmt.Errorf("it is nested deeper than the limit of %d", feed.MaxDepth)
		}
	}
	r.closeTo(0)
	if len(r.all) == 0 {
		return errors.New("it has no <outline> with an http(s) xmlUrl")
	}
	if !documentEnd.Match(data) {
		r.log.Warnf("%s has no </opml>; if it was cut short, feeds are missing", r.path)
	}
	return nil
}

func (r *reader) section(line int, text string) {
	stray := "it is not in an <outline> tag"
	switch {
	case opening.MatchString(text):
		o := readOutline(text)
		r.outline(line, &o)
		line, text = line+countLines(text[:o.size]), text[o.size:]
	case closing.MatchString(text):
		r.closeTo(max(r.depth-1, 0))
	case strings.HasPrefix(text, "<!--"):
		stray = "it is in a comment"
	}
	pieces := mention.Split(text, -1)
	for _, before := range pieces[:len(pieces)-1] {
		line += countLines(before)
		_, tag, _ := strings.CutLast(before, "<")
		r.skip(line, new(attributes(tag)).name(), errors.New(stray))
	}
}

func (r *reader) outline(line int, o *outline) {
	if len(r.folders) > 0 {
		r.folders[len(r.folders)-1].used = true
	}
	switch {
	case o.fault != nil:
		r.skip(line, o.name(), o.fault)
	case len(o.addresses) > 1:
		r.skip(line, o.name(), fmt.Errorf("it has %d xmlUrl attributes", len(o.addresses)))
	case len(o.addresses) == 1:
		r.subscribe(line, o.name(), o.addresses[0])
	default:
		r.folders = append(r.folders, folder{name: o.name(), line: line, depth: r.depth})
	}
	if o.empty {
		r.closeTo(r.depth)
	} else {
		r.depth++
	}
}

func (r *reader) closeTo(depth int) {
	r.depth = depth
	for last := len(r.folders) - 1; last >= 0 && r.folders[last].depth >= depth; last-- {
		if f := r.folders[last]; !f.used {
			r.skip(f.line, f.name, errors.New("it has no xmlUrl"))
		}
		r.folders = r.folders[:last]
	}
}

func (r *reader) skip(line int, name string, reason error) {
	r.skipped++
	r.log.Warnf("%s:%d: skipped %s: %v", r.path, line, describe(name), reason)
}

// describe names an outline. Some are named by their address, secret and all.
func describe(name string) string {
	if name == "" {
		return "an outline"
	}
	name, _ = new(secret.Set).Hide(name, "", secret.Maybe)
	return fmt.Sprintf("%.200q", name)
}

// subscribe accepts only web addresses: someone else's OPML must not name a
// local file, or a ${NAME} that would send a secret to their host.
func (r *reader) subscribe(line int, name, written string) {
	address := written
	if rest, ok := strings.CutPrefix(address, "feed:"); ok {
		address = rest
		if strings.HasPrefix(rest, "//") {
			address = "http:" + rest
		}
	}
	address = strings.ReplaceAll(address, "${", "$%7B")
	u, err := links.ParseWeb(address)
	if err != nil {
		r.skip(line, cmp.Or(name, written), fmt.Errorf("its xmlUrl is %w", err))
		return
	}
	s, known := r.byURL[links.RequestKey(u)]
	if known {
		r.duplicates++
		r.log.Warnf("%s:%d: %s is a duplicate of the feed on line %d",
			r.path, line, describe(cmp.Or(name, written)), s.line)
	} else {
		s = &subscription{line: line, name: name, host: u.Hostname(), address: address, tagged: map[string]bool{"": true}}
		if name == written || name == address {
			s.name = ""
		}
		r.byURL[links.RequestKey(u)], r.all = s, append(r.all, s)
	}
	for _, f := range r.folders {
		if !s.tagged[f.name] {
			s.tags, s.tagged[f.name] = append(s.tags, f.name), true
		}
	}
}
