// Package publish is the only writer of a publication: it starts, extends and
// rotates the key of a site.
//
// Every change is checked in full before the first byte is written, is made
// under the site's lock, and takes effect when the head is replaced. A run
// that is cut short at any point leaves a site that verifies, and running
// again finishes the job. Frozen pages are never written twice.
package publish

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/rsas-feed/rsas/lib/archive"
	"github.com/rsas-feed/rsas/lib/console"
	"github.com/rsas-feed/rsas/lib/durable"
	"github.com/rsas-feed/rsas/lib/index"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/problem"
	"github.com/rsas-feed/rsas/lib/signed"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Publisher changes one site.
type Publisher struct {
	Site   archive.Dir
	Signer Signer
	Cache  string
	Log    *console.Log

	// Title and Cadence replace the site's, unless they are zero.
	Title   string
	Cadence time.Duration
	// Force accepts a clock that went back and a site that was restored.
	Force bool

	// Now and Fault stand in for the clock and for a failing disk in tests.
	Now   func() time.Time
	Fault func(op, path string) error
}

func (p *Publisher) now() time.Time {
	if p.Now != nil {
		return p.Now()
	}
	return time.Now()
}

// Lock takes a site's lock, waiting if it must, and clears away the temporary
// files of a run that was killed.
func Lock(site archive.Dir, log *console.Log) (unlock func(), err error) {
	unlock, err = durable.Lock(site.Path(wire.Dir), func() error {
		log.Notef("waiting for another run to finish with %s", site)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, path := range []string{wire.HeadPath, wire.PagePath(0), wire.DiscoveryPath, wire.SpecPath} {
		if err := durable.Sweep(filepath.Dir(site.Path(path))); err != nil {
			unlock()
			return nil, err
		}
	}
	return unlock, nil
}

// Init makes an empty site. A pageSize of 0 means the default.
func (p *Publisher) Init(pageSize int) error {
	if err := cmp.Or(p.Site.Exclude("cache", p.Cache), p.checkUnused()); err != nil {
		return err
	}
	if err := durable.MkdirAll(p.Site.Path(wire.Dir)); err != nil {
		return err
	}
	unlock, err := Lock(p.Site, p.Log)
	if err != nil {
		return err
	}
	defer unlock()
	if err := p.checkUnused(); err != nil {
		return err
	}
	empty := wire.NewSpan(0, wire.Chain{})
	e := p.newEdition(&wire.Head{Span: empty, Cadence: time.Hour}, p.Signer.Public())
	e.key.Kid = cmp.Or(e.key.Kid, keys.DefaultKid)
	e.discovery = &wire.Discovery{Title: cmp.Or(p.Title, "RSAS publication"), PageSize: cmp.Or(pageSize, wire.DefaultPageSize)}
	e.pages = []*wire.Page{{Span: empty}}
	if err := p.checkWitness(e); err != nil {
		p.Log.Warnf("this key has published in %s before; anyone who followed that site will find its history rewritten", p.Site)
	}
	if err := p.write(e); err != nil {
		return err
	}
	p.Log.Notef("made an empty site in %s; consumers pin: %s", p.Site, e.key)
	return nil
}

// checkUnused allows only what an interrupted Init can have left.
func (p *Publisher) checkUnused() error {
	if p.Site.Has(wire.HeadPath) {
		return problem.Hint(fmt.Errorf("%s is already a site", p.Site),
			"leave out --init to append to it; a new publication needs a new directory and a new key")
	}
	_, last, err := p.Site.PageFiles()
	if err != nil || last < 0 {
		return err
	}
	if page, _, err := archive.ReadAs(p.Site, wire.PagePath(0), nil, wire.ParsePage); err == nil && last == 0 && page.End() == 0 {
		return nil
	}
	return problem.Hint(fmt.Errorf("%s has archive pages but no head, and --init would overwrite them", p.Site),
		"restore %s from the live site or a backup; any older head of this site will do", wire.HeadPath)
}

// readHead returns the site's head, which key must have signed.
func (p *Publisher) readHead(key keys.Public) (*archive.Head, error) {
	head, err := archive.ReadHead(p.Site, nil)
	if err != nil {
		return nil, index.Damaged(p.Site, err)
	}
	if head.Retires(key) {
		return nil, problem.Hint(fmt.Errorf("%s has retired this key, and is now signed by key %q", p.Site, head.Signer.Kid), "use that key")
	}
	signer, err := signed.NewKeyring(keys.Public{Key: key.Key}).Verify(head.Object)
	if err != nil {
		if _, _, ours := archive.ReadAs(p.Site, wire.DiscoveryPath, signed.NewKeyring(key), wire.ParseDiscovery); ours == nil &&
			head.Signer.Kid == cmp.Or(key.Kid, head.Signer.Kid) {
			return nil, index.Damaged(p.Site, fmt.Errorf("%s: %w", wire.HeadPath, err))
		}
		return nil, problem.Hint(fmt.Errorf("wrong key: %s is signed by another key (kid %q), not by %s", p.Site, head.Signer.Kid, key),
			"use the key that the site was made with; to change keys, run rsas-pack --rotate OLD_PIN")
	}
	if key.Kid != "" && key.Kid != signer.Kid {
		return nil, problem.Hint(fmt.Errorf("%s knows this key as %q, not as %q", p.Site, signer.Kid, key.Kid),
			"make the key file's first line read: %s", signer)
	}
	head.Signer = signer
	return head, nil
}

// checkClock refuses to date a head before the one that it replaces.
func (p *Publisher) checkClock(head *archive.Head) error {
	if now := p.now(); !p.Force && head.GeneratedAt.Ahead(now) {
		return problem.Hint(fmt.Errorf("the clock reads %s, but the site's head is dated %s", wire.Floor(now), head.GeneratedAt),
			"set this machine's clock; if it is right and the head's date is wrong, run once with --force")
	}
	return nil
}

var errNoInput = problem.Hint(errors.New("no record and no heartbeat on standard input, so nothing was written"),
	"an earlier stage failed, or a filter dropped every line; a filter must let the heartbeat through")
