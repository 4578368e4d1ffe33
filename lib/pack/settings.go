package pack

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Limits in code points. Longer text is refused, since a cut could change its meaning.
const (
	maxDescription = 2000
	maxContact     = 500
)

// Set changes the settings alone. The head keeps its date, since nothing shows that
// the publisher is alive, unless that date is in the future or records lay beyond it.
func (p *Publisher) Set() error {
	unlock, err := p.lock()
	if err != nil {
		return err
	}
	defer unlock()
	head, err := p.readHead(p.Signer.Public())
	if err != nil {
		return err
	}
	u, err := p.resume(head, nil)
	if err != nil {
		return err
	}
	if u.head.Count() == head.Count() && !head.GeneratedAt.Ahead(time.Now()) {
		u.head.GeneratedAt = head.GeneratedAt
	}
	return u.write(u.stagePage, u.stageOthers, u.stageHead)
}

// checkSettings checks what the Publisher was given.
func (p *Publisher) checkSettings() error {
	if p.URL != "" {
		if _, err := wire.SiteRoot(p.URL); err != nil {
			return diag.Hint(diag.Usage.Errorf("the site's address %w", err),
				"give the public address of the site's directory, such as https://example.org/news/")
		}
	}
	for _, name := range p.Clear {
		if clearable(new(wire.Discovery))[name] == nil {
			return diag.Usage.Errorf("cannot clear %q: only description, url and contact can be cleared", name)
		}
	}
	return cmp.Or(
		checkText("description", p.Description, maxDescription),
		checkText("contact", p.Contact, maxContact),
		p.Site.Exclude("cache", p.Cache),
		p.Site.Exclude("state directory", p.State))
}

func checkText(noun, text string, limit int) error {
	n := utf8.RuneCountInString(plaintext.Clean(text, limit*2))
	if !utf8.ValidString(text) || text != "" && (n == 0 || n > limit) {
		return diag.Usage.Errorf("the %s is not 1 to %d visible characters of UTF-8", noun, limit)
	}
	return nil
}

func clearable(d *wire.Discovery) map[string]*string {
	return map[string]*string{"description": &d.Description, "url": &d.URL, "contact": &d.Contact}
}

// describe puts in the discovery document what the Publisher was told about the publication.
func (u *update) describe() {
	d := u.discovery
	for _, name := range u.Clear {
		*clearable(d)[name] = ""
	}
	d.Title = cmp.Or(plaintext.Clean(u.Title, wire.MaxTitle), d.Title)
	d.URL = cmp.Or(strings.TrimSpace(u.URL), d.URL)
	d.Description = cmp.Or(plaintext.Clean(u.Description, maxDescription), d.Description)
	d.Contact = cmp.Or(plaintext.Clean(u.Contact, maxContact), d.Contact)
}

// loadDiscovery reads the site's discovery document into u. Given a title, it
// makes anew one that is missing.
func (u *update) loadDiscovery(ring *wire.Keyring) (err error) {
	u.discovery, _, err = site.ReadAs(u.Site, wire.DiscoveryPath, ring, wire.ParseDiscovery)
	if errors.Is(err, fs.ErrNotExist) && u.Title != "" {
		u.discovery, err = &wire.Discovery{Title: defaultTitle, PageSize: pageSizeOf(u.page)}, nil
	}
	if err != nil {
		return diag.Mark(diag.Failed.Errorf("the site %s is damaged: %w", u.Site, err), ErrDiscovery)
	}
	u.describe()
	return nil
}

// pageSizeOf recovers the page size from the pages, or picks one that fits them.
func pageSizeOf(last *wire.Page) int {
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
