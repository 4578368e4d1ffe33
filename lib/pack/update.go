package pack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// signBytes is about how much is handed to the signer at once.
const signBytes = 4 << 20

// update is the next state of a site, not yet written.
type update struct {
	key       keys.Public
	head      *wire.Head
	pages     []*wire.Page // those that change
	discovery *wire.Discovery
	sources   *wire.Sources // nil if the site has none
	// rotating puts the head in place first, so that no file is ever signed
	// by a key that the head does not know.
	rotating bool
}

func (p *Publisher) newUpdate(head *wire.Head, key keys.Public) *update {
	head.GeneratedAt, head.Cadence = wire.Ceil(p.now()), cmp.Or(p.Cadence, head.Cadence)
	return &update{key: key, head: head}
}

// loadNotices reads the site's discovery and sources documents into u.
func (p *Publisher) loadNotices(u *update, ring *wire.Keyring, last *site.Page) (err error) {
	u.discovery, _, err = site.ReadAs(p.Site, wire.DiscoveryPath, ring, wire.ParseDiscovery)
	if errors.Is(err, fs.ErrNotExist) && p.title() != "" {
		u.discovery, err = &wire.Discovery{PageSize: pageSizeOf(last)}, nil
	}
	if err != nil {
		return diag.Mark(diag.Failed.Errorf("the site %s is damaged: %w", p.Site, err), ErrDiscovery)
	}
	u.discovery.Title = cmp.Or(p.title(), u.discovery.Title)

	u.sources, _, err = site.ReadAs(p.Site, wire.SourcesPath, ring, wire.ParseSources)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return diag.Mark(diag.Failed.Errorf("the site %s is damaged: %w", p.Site, err), ErrSources)
	}
	return nil
}

// pageSizeOf recovers the page size from the pages, or picks one that fits them.
func pageSizeOf(last *site.Page) int {
	switch {
	case last.Frozen:
		return len(last.Records)
	case last.Number > 0:
		return int(last.First / last.Number)
	case len(last.Records) >= wire.DefaultPageSize:
		return wire.MaxPageSize
	}
	return wire.DefaultPageSize
}

// updateSources merges a report into the list. What only the site remembers,
// after a cache was deleted, is kept.
func (u *update) updateSources(report *item.Listing) {
	var before []wire.Source
	if u.sources != nil {
		before = u.sources.Sources
	}
	all := make(map[string]wire.Source, len(before))
	for _, s := range before {
		if report.Complete {
			s.Status = wire.Removed
		}
		all[s.ID] = s
	}
	for _, s := range report.Sources {
		s.LastSuccessAt = wire.Later(s.LastSuccessAt, all[s.ID].LastSuccessAt)
		s.LastGapAt = wire.Later(s.LastGapAt, all[s.ID].LastGapAt)
		all[s.ID] = s
	}
	u.sources = &wire.Sources{
		GeneratedAt: u.head.GeneratedAt,
		Sources:     slices.SortedFunc(maps.Values(all), func(a, b wire.Source) int { return cmp.Compare(a.ID, b.ID) }),
	}
}

// file is a site's file, with the document that it is to hold.
type file struct {
	path     string
	document interface{ Unsigned() ([]byte, error) }
	limit    int
}

// write signs and stages every file that changes, and then commits them.
func (p *Publisher) write(u *update) error {
	u.discovery.SetKeys(u.key, u.head.FormerKeys)
	var files []file
	for _, page := range u.pages {
		files = append(files, file{wire.PagePath(page.Number), page, wire.MaxPageBytes})
	}
	if u.sources != nil {
		files = append(files, file{wire.SourcesPath, u.sources, wire.MaxPageBytes})
	}
	files = append(files, file{wire.DiscoveryPath, u.discovery, wire.MaxPageBytes})
	head := []file{{wire.HeadPath, u.head, wire.MaxHeadBytes}}
	if u.rotating {
		files, head = append(head, files...), nil
	}

	batch := &durable.Batch{Root: string(p.Site), Fault: p.Fault}
	defer batch.Discard()
	err := p.stageSigned(batch, u.key, files)
	if err == nil {
		err = sitewrite.StageUnsigned(batch, u.head, u.key, u.discovery, u.sources)
	}
	if err == nil {
		err = p.stageSigned(batch, u.key, head)
	}
	if err == nil {
		err = batch.Commit()
	}
	if err != nil {
		return diag.Hint(fmt.Errorf("writing %s: %w", p.Site, err), "the site is still valid; fix the cause and run the same command again")
	}
	p.saveWritten(u)
	return nil
}

func (p *Publisher) stageSigned(batch *durable.Batch, key keys.Public, files []file) error {
	for total := len(files); len(files) > 0; {
		var documents [][]byte
		for size := 0; len(documents) < len(files) && size < signBytes; {
			data, err := files[len(documents)].document.Unsigned()
			if err != nil {
				return err
			}
			documents, size = append(documents, data), size+len(data)
		}
		documents, err := p.Signer.Sign(key.Kid, documents)
		if err != nil {
			return err
		}
		for i, data := range documents {
			if len(data) >= files[i].limit {
				return fmt.Errorf("%s would be larger than the limit of %d MiB", files[i].path, files[i].limit>>20)
			}
			if err := sitewrite.StageChanged(batch, files[i].path, append(data, '\n')); err != nil {
				return err
			}
		}
		files = files[len(documents):]
		p.Log.Progress("writing file", int64(total-len(files)), int64(total))
	}
	return nil
}
