// Package pack is the only writer of a publication: it starts, extends and
// rotates the key of a site.
//
// Every change is checked in full before the first byte is written, is made
// under the site's lock, and takes effect when the head is replaced. A run
// that is cut short at any point leaves a site that verifies, and running
// again finishes the job. Frozen pages are never written twice.
package pack

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

const defaultTitle = "RSAS publication"

// Why a change is refused, for [errors.Is].
var (
	ErrExists         = errors.New("already a site")
	ErrWrongKey       = errors.New("wrong key")
	ErrNoInput        = errors.New("no record and no heartbeat on standard input, so nothing was written")
	ErrKeyUsed        = errors.New("the new key or its kid is not new")
	ErrSignCommand    = errors.New("the signing command")
	ErrLateWithdrawal = errors.New("a withdrawal is not the item's next revision")
	ErrOutgrown       = errors.New("the archive has grown since this record was minted")
	ErrDiscovery      = errors.New("the discovery document is damaged")
	ErrSources        = errors.New("the sources document is damaged")
	ErrRestored       = errors.New("extending it would fork history")
	ErrClock          = errors.New("the clock is behind the site's head")
)

// Publisher changes one site.
type Publisher struct {
	Site   site.Dir
	Signer Signer
	// Cache holds the index, and State the publications' folders. Either may be "", for none.
	Cache, State string
	Log          *diag.Log

	// These replace the site's, unless they are zero; see [wire.Discovery].
	Title, URL, Description, Contact string
	Cadence                          time.Duration
	// Clear names settings to remove: "description", "url" or "contact".
	Clear []string
	// MintedAgainst names a copy of the head that was taken before the records were
	// minted. Without one, they are taken to be minted while Append is reading them.
	MintedAgainst string
	// Force accepts a clock that went back and a site that was restored.
	Force bool
}

// Init makes an empty site. A pageSize of 0 means the default.
func (p *Publisher) Init(pageSize int) error {
	if err := cmp.Or(p.checkSettings(), p.checkUnused()); err != nil {
		return err
	}
	empty := wire.NewSpan(0, wire.Chain{})
	u := &update{
		Publisher:   p,
		key:         p.Signer.Public(),
		head:        wire.Head{Span: empty, GeneratedAt: wire.Ceil(time.Now()), Cadence: cmp.Or(p.Cadence, time.Hour)},
		page:        &wire.Page{Span: empty},
		pageChanged: true,
		discovery:   &wire.Discovery{Title: defaultTitle, PageSize: cmp.Or(pageSize, wire.DefaultPageSize)},
	}
	u.key.Kid = cmp.Or(u.key.Kid, keys.DefaultKid)
	u.describe()
	startsOver := u.checkMemory() != nil
	unlock, err := sitewrite.Lock(p.Site, p.Log)
	if err != nil {
		return err
	}
	defer unlock()
	if err := p.checkUnused(); err != nil {
		return err
	}
	if err := u.write(u.stagePage, u.stageOthers, u.stageHead); err != nil {
		return err
	}
	if startsOver {
		p.Log.Warnf("this key has published before, and the new site takes that one's place, outbox and all; " +
			"anyone who followed it will find its history rewritten, so give a new publication a new key")
	}
	p.Log.Notef("made an empty site in %s; consumers pin: %s", p.Site, u.key)
	return nil
}

// lock checks what the Publisher was given, and takes the lock of a site that exists.
func (p *Publisher) lock() (unlock func(), err error) {
	if err := cmp.Or(p.Site.Check(), p.checkSettings()); err != nil {
		return nil, err
	}
	return sitewrite.Lock(p.Site, p.Log)
}

// checkUnused allows only what an interrupted Init can have left.
func (p *Publisher) checkUnused() error {
	if p.Site.Has(wire.HeadPath) {
		return fmt.Errorf("%s is %w", p.Site, ErrExists)
	}
	_, last, err := p.Site.PageFiles()
	if err != nil || last < 0 {
		return err
	}
	page, _, err := site.ReadUnverifiedAs(p.Site, wire.PagePath(0), wire.ParsePage)
	if err == nil && last == 0 && page.End() == 0 {
		return nil
	}
	return diag.Hint(fmt.Errorf("%s has archive pages but no head, and a new site would overwrite them", p.Site),
		"restore %s from the live site or a backup; any older head of this site will do", wire.HeadPath)
}

// readHead returns the site's head, which key must have signed.
func (p *Publisher) readHead(key keys.Public) (*site.Head, error) {
	head, err := site.ReadHeadUnverified(p.Site)
	if err != nil {
		return nil, p.Site.Damaged(err)
	}
	if head.Retires(key) {
		return nil, diag.Hint(
			fmt.Errorf("%s has retired this key, and is now signed by key %q", p.Site, head.Signer.Kid), "use that key")
	}
	signer, err := wire.NewKeyring(keys.Public{Key: key.Key}).Verify(head.Object)
	if err != nil {
		_, _, notOurs := site.ReadAs(p.Site, wire.DiscoveryPath, wire.NewKeyring(key), wire.ParseDiscovery)
		if notOurs == nil && head.Signer.Kid == cmp.Or(key.Kid, head.Signer.Kid) {
			return nil, p.Site.Damaged(fmt.Errorf("%s: %w", wire.HeadPath, err))
		}
		return nil, fmt.Errorf("%w: %s is signed by another key (kid %q), not by %s",
			ErrWrongKey, p.Site, head.Signer.Kid, key)
	}
	if key.Kid != "" && key.Kid != signer.Kid {
		return nil, diag.Hint(fmt.Errorf("%s knows this key as %q, not as %q", p.Site, signer.Kid, key.Kid),
			"make the key file's first line read: %s", signer)
	}
	head.Signer = signer
	return head, nil
}
