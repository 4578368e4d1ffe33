// Package registry reads the curator's list of sources. It never edits the
// list, and uses no network.
package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/secret"
	"github.com/rsas-feed/rsas/lib/internal/textfile"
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
	// Fault says why this source cannot be polled, while the others go on: a variable is unset, or
	// holds more than a secret. URL may then be nil with Path empty. Its text has no secret.
	Fault error
	// Question is set if FeedURL may be a private address. Unless the site already publishes
	// that address, it counts as a Fault, and FeedURL and URL must not be shown or stored, even
	// for a source that is disabled or has a Fault too: Secrets does not know the key.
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
	Secrets secret.Set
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
	f := &file{path: path, data: data, ids: map[string]*table{}, urls: map[string]*table{}}
	r := f.registry()
	if len(f.faults) > 0 {
		return nil, diag.Usage.Errorf("%w", f.sortedFaults())
	}
	return r, nil
}

// ForURL returns a registry of one feed, whose id is its host or its file's name.
// What may be a secret in the address is sent, but as the items could be piped on
// to be published, it is shown as a ${NAME} like any other.
func ForURL(address string) (*Registry, error) {
	s := new(Source)
	if err := cmp.Or(s.locate(address, ""), s.Fault); err != nil {
		return nil, diag.Usage.Errorf("%w", err)
	}
	s.ID = filepath.Base(s.Path)
	if s.URL != nil {
		s.FeedURL, _ = s.Secrets.Hide(s.FeedURL, "", secret.Maybe)
		s.ID = s.Secrets.Redact(s.Host())
	}
	if item.CheckSource(s.ID) != nil {
		s.ID = "feed"
	}
	return &Registry{Sources: []*Source{s}}, nil
}

// Doubts lists each source's Fault and Question, and what is allowed but probably not meant.
func (r *Registry) Doubts() []string {
	var doubts []string
	remote := false
	for _, s := range r.Sources {
		remote = remote || s.URL != nil
		for _, err := range []error{s.Fault, s.Question} {
			if err != nil {
				doubts = append(doubts, fmt.Sprintf("%s: %v", s.ID, err))
			}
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
