package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/internal/secret"
)

// registry reads the whole file, and records every fault in it.
func (f *file) registry() *Registry {
	top, tables := f.parse()
	if top == nil {
		return nil
	}
	top.allow("contact", "interval", "since", "jq", "source")
	r := &Registry{Contact: strings.TrimSpace(top.text("contact"))}
	if !httpguts.ValidHeaderFieldValue(r.Contact) {
		top.fail("contact", errors.New("contact must be one line of text"))
	}
	defaults := &Source{
		Interval: top.duration("interval", defaultInterval),
		Since:    top.moment("since", time.Time{}, dateOrTime),
		Filters:  top.filters("the top-level jq"),
	}
	for _, t := range tables {
		r.Sources = append(r.Sources, t.source(defaults))
	}
	if len(r.Sources) == 0 && len(f.faults) == 0 {
		top.fail("", diag.Hint(errors.New("there are no sources"), "add a [[source]] entry with an id and a url"))
	}
	return r
}

func (t *table) source(defaults *Source) *Source {
	t.allow("id", "url", "name", "tags", "disabled", "interval", "spacing", "headers", "private", "public",
		"charset", "since", "jq", "max_items", "accept", "replaced")
	s := &Source{
		ID:          t.text("id"),
		Name:        plaintext.Clean(t.text("name"), 200),
		Disabled:    t.flag("disabled"),
		Interval:    t.duration("interval", defaults.Interval),
		OwnInterval: t.has("interval"),
		Spacing:     t.duration("spacing", 0),
		Charset:     t.charset(),
		Since:       t.moment("since", defaults.Since, dateOrTime),
		Accept:      t.moment("accept", time.Time{}, zonedTime),
		Replaced:    t.flag("replaced"),
		Filters:     append(t.filters("jq"), defaults.Filters...),
		MaxItems:    t.maxItems(),
		Headers:     t.pairs("headers"),
		Private:     t.flag("private"),
	}
	for _, tag := range t.list("tags") {
		s.Tags = append(s.Tags, plaintext.Clean(tag, 100))
	}
	if err := item.CheckSource(s.ID); err != nil {
		t.fail("id", fmt.Errorf("id %w", err))
	} else if line := t.claim(t.file.ids, "id", strings.ToLower(s.ID)); line > 0 {
		t.fail("id", fmt.Errorf("duplicate id %q, first used on line %d", s.ID, line))
	}
	t.fail("url", t.address(s))
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		t.fail("headers", s.setHeader(name, s.Headers[name]))
	}
	return s
}

// address fills in where a source is, and checks that this may be published.
func (t *table) address(s *Source) error {
	public := t.flag("public")
	if err := s.locate(t.text("url"), filepath.Dir(t.file.path)); err != nil {
		return err
	}
	switch certainty, err := secret.Check(s.FeedURL); {
	case certainty == secret.Password, certainty == secret.Named && !public:
		return err
	case !public:
		s.Question = err
	}
	if s.Disabled {
		return nil
	}
	request := cmp.Or(s.Path, s.FeedURL)
	if s.URL != nil {
		request = links.RequestKey(s.URL)
	}
	if line := t.claim(t.file.urls, "url", request); line > 0 {
		return fmt.Errorf("duplicate url, first used on line %d", line)
	}
	return nil
}

// locate reads an address, or a path that starts from dir.
func (s *Source) locate(address, dir string) error {
	address = strings.TrimSpace(address)
	isURL := strings.Contains(address, "://") || strings.HasPrefix(address, "${")
	lacksScheme := strings.Contains(address, "${") || strings.Contains(address, "?") ||
		strings.HasPrefix(strings.ToLower(address), "www.")
	switch {
	case address == "":
		return errors.New("url is missing")
	case isURL:
		s.FeedURL = address
		return s.blame(address, s.setURL(address))
	case lacksScheme:
		return errors.New("url must start with https:// or http://")
	case filepath.IsAbs(address):
		s.Path = filepath.Clean(address)
	default:
		s.Path = filepath.Join(dir, address)
	}
	return nil
}

func (s *Source) setURL(address string) error {
	expanded, err := s.Secrets.ExpandURL(address)
	if err != nil {
		return err
	}
	s.URL, err = links.ParseWeb(expanded)
	if err != nil {
		return fmt.Errorf("url is %w; write https://host/path, or the path of a local file", err)
	}
	return nil
}

func (s *Source) setHeader(name, value string) (err error) {
	if !httpguts.ValidHeaderFieldName(name) {
		return fmt.Errorf("%.40q is not a header name", name)
	}
	s.Headers[name], err = s.Secrets.ExpandHeader(name, value)
	if err == nil && !httpguts.ValidHeaderFieldValue(s.Headers[name]) {
		err = fmt.Errorf("the value of header %s holds a line break or control character", name)
	}
	return s.blame(value, err)
}

// blame returns an error about a text if it lies in the registry. One that may lie in the
// environment fails this source alone, unless that is disabled: its secrets may be long gone.
func (s *Source) blame(text string, err error) error {
	if !strings.Contains(text, "${") || errors.Is(err, secret.ErrSyntax) && !s.Disabled {
		return err
	}
	if !s.Disabled {
		s.Fault = cmp.Or(s.Fault, err)
	}
	return nil
}
