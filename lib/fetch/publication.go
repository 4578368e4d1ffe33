package fetch

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// publication is the site that a run fetches for. A file of it that cannot be read
// tells nothing: a later stage will complain, and polling must go on meanwhile.
type publication struct {
	dir site.Dir
	// sources is nil if the site has no list of them that can be read, and damaged is set if it has one all the same.
	sources map[string]wire.Source
	damaged bool
	// drained is set if no poll was waiting in the outbox when the run began.
	drained bool
	// addresses has every listed one, and owners the id of each that has been published from.
	addresses map[string]bool
	owners    map[string]string

	// archive reads all of its records, once.
	archive func() map[string]*archived
}

const maxLatest = 20

// archived is what a site's records show of one source.
type archived struct {
	items []itemMarks
	// latest is its last maxLatest records, or up to twice as many.
	latest []item.Content
	// polls counts its records by their observed_at.
	polls map[wire.Time]int
}

func (a *archived) largestPoll() (most int) {
	for _, records := range a.polls {
		most = max(most, records)
	}
	return most
}

func readPublication(dir site.Dir) *publication {
	p := &publication{dir: dir, addresses: map[string]bool{}, owners: map[string]string{}}
	p.archive = sync.OnceValue(p.readArchive)
	list, _, err := site.ReadUnverifiedAs(dir, wire.SourcesPath, wire.ParseSources)
	if err != nil {
		p.damaged = !errors.Is(err, fs.ErrNotExist)
		return p
	}
	p.sources = make(map[string]wire.Source, len(list.Sources))
	for _, s := range list.Sources {
		p.sources[s.ID], p.addresses[s.FeedURL] = s, true
		if s.FeedURL != "" && !s.LastSuccessAt.IsZero() {
			p.owners[looseAddress(s.FeedURL)] = s.ID
		}
	}
	return p
}

func looseAddress(feedURL string) string {
	host, rest := links.Loose(feedURL)
	return host + "/" + rest
}

// publishes, lastSuccess and checkNotRenamed also serve a run without a site.

func (p *publication) publishes(feedURL string) bool { return p != nil && p.addresses[feedURL] }

func (p *publication) lastSuccess(id string) wire.Time {
	if p == nil {
		return wire.Time{}
	}
	return p.sources[id].LastSuccessAt
}

// checkNotRenamed refuses a new id for a feed that has been published under another.
func (p *publication) checkNotRenamed(s *registry.Source) error {
	if p == nil || s.FeedURL == "" || !p.lastSuccess(s.ID).IsZero() {
		return nil
	}
	if old, taken := p.owners[looseAddress(s.FeedURL)]; taken {
		return fmt.Errorf("the site has published this url as the source %q, and a new id would publish every "+
			"item again; set id = %[1]q, and use name to call it something else", old)
	}
	return nil
}

func (p *publication) neverPolled(id string) bool {
	return p.sources != nil && p.lastSuccess(id).IsZero()
}

// isBefore reports whether the site knows of no poll of a source as late as at.
func (p *publication) isBefore(id string, at wire.Time) bool {
	return !p.damaged && p.lastSuccess(id).Sub(at) < 0
}

// believes reports whether a reading of the clock can be right, by not being before the head.
func (p *publication) believes(now time.Time) bool {
	head, err := site.ReadHeadUnverified(p.dir)
	return err == nil && !head.GeneratedAt.Ahead(now)
}

func (p *publication) readArchive() map[string]*archived {
	all := map[string]*archived{}
	head, err := site.ReadHeadUnverified(p.dir)
	if err != nil {
		return nil
	}
	marksOfPage := func(page *site.Page) (items []itemMarks, _ error) {
		for _, r := range page.Records {
			c := item.Content{GUID: item.Scalar(r.GUID), Link: r.Link, Title: r.Title, Summary: r.Summary}
			if !r.PublishedAt.IsZero() {
				c.PublishedAt = r.PublishedAt.String()
			}
			items = append(items, marksOfItem(&c))
		}
		return items, nil
	}
	route := site.Route{Store: p.dir, Head: head, Last: head.LastPage}
	_ = site.WalkUnverified(route, marksOfPage, func(page *site.Page, items []itemMarks) error {
		for i, r := range page.Records {
			if all[r.Source] == nil {
				all[r.Source] = &archived{polls: map[wire.Time]int{}}
			}
			a := all[r.Source]
			a.items = append(a.items, items[i])
			a.polls[r.ObservedAt]++
			if len(a.latest) == 2*maxLatest {
				a.latest = slices.Delete(a.latest, 0, maxLatest)
			}
			a.latest = append(a.latest, item.Content{Link: strings.Clone(r.Link), Title: strings.Clone(r.Title)})
		}
		return nil
	})
	return all
}
