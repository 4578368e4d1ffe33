// Package registry reads the curator's list of sources. It never edits the
// list, and uses no network.
package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html/charset"
	"golang.org/x/net/http/httpguts"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/internal/secret"
	"github.com/rsas-feed/rsas/lib/internal/textfile"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	maxFile         = 64 << 20
	defaultInterval = time.Hour
)

// Registry is a checked list of sources.
type Registry struct {
	Contact string
	Sources []*Source
}

// Source is one feed.
type Source struct {
	ID, Name string
	Tags     []string
	Disabled bool
	// Fault says why this source cannot be polled, while the others go on. URL may then be nil
	// with Path empty. FeedURL may hold a secret, so it must not be shown or stored.
	Fault error
	// Question is set if FeedURL may be a private address. Unless the site already publishes
	// that address, it counts as a Fault, and FeedURL must not be shown or stored.
	Question error

	Interval time.Duration
	// OwnInterval says that Interval was written on the source itself.
	OwnInterval bool
	// Spacing, unless 0, is the least time between requests to the source's host.
	Spacing time.Duration
	// Charset, unless empty, is the feed's true charset, by the name that the decoder gives it.
	Charset string
	// Since, unless zero, leaves out the items that are dated earlier.
	Since time.Time
	// Accept, unless zero, publishes the polls that were held up to that time.
	Accept time.Time
	// Replaced says that the feed is replaced whole each day, which is then not a gap.
	Replaced bool
	// Filters run in order on each item: the source's own jq, then the top-level one.
	Filters []*jq.Program
	// MaxItems, unless 0, is the most items that one poll may have.
	MaxItems int

	// Path is set for a local file. Otherwise FeedURL is the address as it may
	// be shown, and URL and Headers are what is sent, secrets filled in.
	Path    string
	FeedURL string
	URL     *url.URL
	Headers map[string]string
	// Private allows the source's host name to lead to a private address.
	Private bool
	// Secrets holds what is secret in URL and Headers.
	Secrets *secret.Set
}

// Host returns what sources are grouped by: the host, or for a file its id.
func (s *Source) Host() string {
	if s.URL == nil {
		return s.ID
	}
	return links.Host(s.URL)
}

// Faults is everything that is wrong with a registry, in order of lines.
type Faults []error

func (f Faults) Error() string { return errors.Join(f...).Error() }

// Load reads a registry. If it is faulty, the error holds [Faults].
func Load(path string) (*Registry, error) {
	data, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, diag.Hint(diag.Usage.Errorf("reading the registry: %w", err),
			"give the path of a TOML file of [[source]] entries")
	}
	l := &loader{path: path, ids: map[string]int{}, urls: map[string]int{}}
	l.load(data)
	if len(l.faults) > 0 {
		return nil, diag.Usage.Errorf("%w", l.sortedFaults())
	}
	return &l.Registry, nil
}

// ForURL returns a registry of one feed, whose id is its host or its file's name.
// A secret that is written out in the address is sent, but as the items could be
// piped on to be published, it is shown as a ${NAME} like any other.
func ForURL(address string) (*Registry, error) {
	s := &Source{Secrets: secret.NewSet(os.LookupEnv)}
	address = strings.TrimSpace(address)
	if _, err := s.locate(address, ""); err != nil {
		return nil, diag.Usage.Errorf("%w", err)
	}
	s.ID = filepath.Base(s.Path)
	if s.URL != nil {
		s.FeedURL, _ = s.Secrets.Hide(address, "")
		s.ID = s.Secrets.Redact(s.Host())
	}
	if item.CheckSource(s.ID) != nil {
		s.ID = "feed"
	}
	return &Registry{Sources: []*Source{s}}, nil
}

type loader struct {
	Registry
	path      string
	ids, urls map[string]int // the lines that have them
	faults    []fault
}

func (l *loader) load(data []byte) {
	top, tables := l.parse(data)
	if top == nil {
		return
	}
	top.allow("contact", "interval", "since", "jq")
	l.Contact = strings.TrimSpace(top.text("contact"))
	if !httpguts.ValidHeaderFieldValue(l.Contact) {
		top.fail("contact", errors.New("contact must be one line of text"))
	}
	defaults := &Source{
		Interval: top.duration("interval", defaultInterval),
		Since:    top.moment("since", time.Time{}),
		Filters:  top.filters("the top-level jq"),
	}
	for _, t := range tables {
		l.Sources = append(l.Sources, l.source(t, defaults))
	}
	if len(l.Sources) == 0 && len(l.faults) == 0 {
		top.fail("", diag.Hint(errors.New("there are no sources"), "add a [[source]] entry with an id and a url"))
	}
}

func (t *table) has(key string) bool { return t.values[key] != nil }

func (t *table) duration(key string, fallback time.Duration) time.Duration {
	if !t.has(key) {
		return fallback
	}
	d, err := wire.ParseDuration(fmt.Sprint(t.values[key]))
	if err != nil {
		t.fail(key, fmt.Errorf("%s: %w", key, err))
	}
	return d
}

// moment reads a TOML date or date-time, in quotes or not. Without a zone it is in UTC.
func (t *table) moment(key string, fallback time.Time) time.Time {
	if !t.has(key) {
		return fallback
	}
	when, err := t.parseTime(key, time.RFC3339, "2006-01-02T15:04:05", time.DateOnly)
	if err != nil {
		t.fail(key, fmt.Errorf("%s must be a date or a time, such as 2027-01-01 or 2027-03-02T10:00:00Z", key))
	}
	return when
}

// instant reads a TOML date-time that has a zone, in quotes or not.
func (t *table) instant(key string) time.Time {
	if !t.has(key) {
		return time.Time{}
	}
	when, err := t.parseTime(key, time.RFC3339)
	if err != nil {
		t.fail(key, fmt.Errorf("%s must be a time with its zone, such as 2027-03-02T10:00:00Z", key))
	}
	return when
}

func (t *table) parseTime(key string, layouts ...string) (when time.Time, err error) {
	if zoned, ok := t.values[key].(time.Time); ok {
		return zoned.UTC(), nil
	}
	// TOML allows small letters, and a space in place of the T.
	text := strings.ToUpper(strings.TrimSpace(fmt.Sprint(t.values[key])))
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range layouts {
		if when, err = time.Parse(layout, text); err == nil {
			break
		}
	}
	return when.UTC(), err
}

// charset returns the decoder's name for the table's charset, if it has one.
func (t *table) charset() string {
	if !t.has("charset") {
		return ""
	}
	label := t.text("charset")
	_, name := charset.Lookup(label)
	if name == "" || name == "replacement" { // the name of those that browsers refuse to decode
		t.fail("charset", diag.Hint(fmt.Errorf("unknown charset %.40q", label),
			`write a name such as "utf-8", "windows-1252" or "shift_jis"`))
	}
	return name
}

// maxItems returns 0 if the table sets no limit.
func (t *table) maxItems() int {
	value, given := t.values["max_items"]
	n, _ := value.(int64)
	if given && n < 1 {
		t.fail("max_items", errors.New("max_items must be a whole number from 1 up, without quotes"))
	}
	return int(min(n, math.MaxInt32))
}

func (l *loader) source(t *table, defaults *Source) *Source {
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
		Since:       t.moment("since", defaults.Since),
		Accept:      t.instant("accept"),
		Replaced:    t.flag("replaced"),
		Filters:     append(t.filters("jq"), defaults.Filters...),
		MaxItems:    t.maxItems(),
		Headers:     t.pairs("headers"),
		Private:     t.flag("private"),
		Secrets:     secret.NewSet(os.LookupEnv),
	}
	t.flag("public")
	for _, tag := range t.list("tags") {
		s.Tags = append(s.Tags, plaintext.Clean(tag, 100))
	}
	if err := item.CheckSource(s.ID); err != nil {
		t.fail("id", fmt.Errorf("id %w", err))
	} else if line, used := l.ids[strings.ToLower(s.ID)]; used {
		t.fail("id", fmt.Errorf("duplicate id %q, first used on line %d", s.ID, line))
	} else {
		l.ids[strings.ToLower(s.ID)] = t.line("id")
	}
	key, err := s.locate(strings.TrimSpace(t.text("url")), filepath.Dir(l.path))
	if err := cmp.Or(secret.CheckURL(s.FeedURL), err); err != nil {
		t.fail("url", err)
	} else if line, used := l.urls[key]; used && !s.Disabled {
		t.fail("url", fmt.Errorf("duplicate url, first used on line %d", line))
	} else if !s.Disabled {
		l.urls[key] = t.line("url")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if err := s.setHeader(name, s.Headers[name]); err != nil {
			t.fail("headers", err)
		}
	}
	return s
}

// locate fills in where a source is, and returns a key that is equal for
// duplicates. A relative path starts from dir.
func (s *Source) locate(address, dir string) (string, error) {
	switch {
	case address == "":
		return "", errors.New("url is missing")
	case !strings.Contains(address, "://") && !strings.HasPrefix(address, "${"):
		if strings.Contains(address, "${") || strings.HasPrefix(strings.ToLower(address), "www.") {
			return "", errors.New("url must start with https:// or http://")
		}
		s.Path = filepath.FromSlash(address)
		if !filepath.IsAbs(s.Path) {
			s.Path = filepath.Join(dir, s.Path)
		}
		return filepath.Clean(s.Path), nil
	}
	s.FeedURL = address
	if strings.Contains(address, "${") && s.Disabled { // its secrets may be long gone
		return address, nil
	}
	expanded, err := s.Secrets.ExpandURL(address)
	if err != nil {
		return "", err
	}
	s.URL, err = links.ParseWeb(expanded)
	if err != nil {
		return "", diag.Hint(fmt.Errorf("url is %w", err), "write https://host/path, or the path of a local file")
	}
	return links.RequestKey(s.URL), nil
}

func (s *Source) setHeader(name, value string) (err error) {
	if !httpguts.ValidHeaderFieldName(name) {
		return fmt.Errorf("%.40q is not a header name", name)
	}
	if s.Disabled {
		return nil
	}
	s.Headers[name], err = s.Secrets.ExpandHeader(name, value)
	if err == nil && !httpguts.ValidHeaderFieldValue(s.Headers[name]) {
		return fmt.Errorf("the value of header %s holds a line break or control character", name)
	}
	return err
}

// Doubts lists what is allowed but probably not meant.
func (r *Registry) Doubts() []string {
	var doubts []string
	remote := false
	for _, s := range r.Sources {
		remote = remote || s.URL != nil
		if err := cmp.Or(s.Fault, s.Question); err != nil {
			doubts = append(doubts, fmt.Sprintf("%s: %v", s.ID, err))
		}
		if _, err := os.Stat(s.Path); s.Path != "" && !s.Disabled && err != nil {
			doubts = append(doubts, fmt.Sprintf("%s: no file %s; a web address starts with https://", s.ID, s.Path))
		}
	}
	if remote && r.Contact == "" {
		doubts = append(doubts,
			`there is no contact = "https://…" at the top, so hosts cannot tell who is polling them`)
	}
	return doubts
}
