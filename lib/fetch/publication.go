package fetch

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// publication is the site that a run fetches for. A file of it that cannot be
// read counts as empty: a later stage will complain, and polling must go on meanwhile.
type publication struct {
	dir site.Dir
	// path is as it was given, so that it outlasts the flip of a symbolic link.
	path string
	// head is a checksum of the head's file.
	head    uint32
	sources map[string]wire.Source
	// owners has the id of each listed address that has been published from.
	owners map[string]string
	// archive reads all of the site, for the sources that the cache has forgotten.
	archive func() map[string]*archived
}

// archived is what a site's records show of one source.
type archived struct {
	items [][4]uint64
	// polls counts its records by their observed_at.
	polls map[wire.Time]int
}

func openPublication(dir site.Dir) (*publication, error) {
	if err := dir.Check(); err != nil {
		return nil, err
	}
	path, err := filepath.Abs(string(dir))
	if err != nil {
		return nil, err
	}
	head, _ := os.ReadFile(dir.Path(wire.HeadPath))
	p := &publication{dir: dir, path: path, head: cache.Sum(head), owners: map[string]string{}}
	p.archive = sync.OnceValue(p.readArchive)
	if list, _, err := site.ReadUnverifiedAs(dir, wire.SourcesPath, wire.ParseSources); err == nil {
		p.sources = make(map[string]wire.Source, len(list.Sources))
		for _, s := range list.Sources {
			p.sources[s.ID] = s
			if s.FeedURL != "" && !s.LastSuccessAt.IsZero() {
				p.owners[looseAddress(s.FeedURL)] = s.ID
			}
		}
	}
	return p, nil
}

func looseAddress(feedURL string) string {
	host, rest := links.Loose(feedURL)
	return host + "/" + rest
}

// checkNotRenamed refuses a new id for a feed that has been published under another.
func (p *publication) checkNotRenamed(s *registry.Source) error {
	if p == nil || s.FeedURL == "" || !p.sources[s.ID].LastSuccessAt.IsZero() {
		return nil
	}
	if old, taken := p.owners[looseAddress(s.FeedURL)]; taken {
		return fmt.Errorf("the site has published this url as the source %q, and a new id would publish every "+
			"item again; set id = %[1]q, and use name to call it something else", old)
	}
	return nil
}

func (p *publication) readArchive() map[string]*archived {
	all := map[string]*archived{}
	head, err := site.ReadHeadUnverified(p.dir)
	if err != nil {
		return nil
	}
	marksOfPage := func(page *site.Page) (items [][4]uint64, _ error) {
		for _, r := range page.Records {
			o := outline{GUID: r.GUID, Link: r.Link, Title: r.Title}
			if !r.PublishedAt.IsZero() {
				o.Date = r.PublishedAt.String()
			}
			items = append(items, o.marks(nil))
		}
		return items, nil
	}
	route := site.Route{Store: p.dir, Head: head, Last: head.LastPage}
	_ = site.WalkUnverified(route, marksOfPage, func(page *site.Page, items [][4]uint64) error {
		for i, r := range page.Records {
			if all[r.Source] == nil {
				all[r.Source] = &archived{polls: map[wire.Time]int{}}
			}
			a := all[r.Source]
			a.items = append(a.items, items[i])
			a.polls[r.ObservedAt]++
		}
		return nil
	})
	return all
}

// recallHistory rebuilds from the site a history that the cache has lost, as far
// as that is needed to judge a page.
func (p *poll) recallHistory(newest *page) {
	if p.History.Known || p.publication == nil {
		return
	}
	lastSuccess := p.publication.sources[p.source.ID].LastSuccessAt
	if p.publication.sources != nil && lastSuccess.IsZero() {
		return // this is its first poll
	}
	a := p.publication.archive()[p.source.ID]
	if a == nil {
		return
	}
	h := history{Known: true, Marks: marksOf(a.items)}
	h.Most = h.Marks.shared(newest)
	for _, records := range a.polls {
		h.Most = max(h.Most, records)
	}
	if len(p.source.Filters) > 0 {
		// The archive lacks what was dropped, but items from before the last poll were there then.
		earlier := 0
		for _, o := range newest.outlines {
			if o.Date != "" && o.Date < lastSuccess.String() {
				earlier++
			}
		}
		h.Most = max(h.Most, earlier, p.state.History.Most)
		if earlier > 0 {
			h.Marks = nil
		}
	}
	p.History = h
}
