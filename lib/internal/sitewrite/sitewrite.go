// Package sitewrite is what the publisher and a mirror share when they write a
// site: its lock, and the files that are not signed.
package sitewrite

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
	"github.com/rsas-feed/rsas/spec"
)

// Lock takes a site's lock, waiting if it must, and clears away the temporary
// files of a run that was killed.
func Lock(dir site.Dir, log *diag.Log) (unlock func(), err error) {
	unlock, err = durable.Lock(dir.Path(wire.Dir), func() error {
		log.Notef("waiting for another run to finish with %s", dir)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, path := range []string{wire.HeadPath, wire.PagePath(0), wire.DiscoveryPath, wire.SpecPath} {
		if err := durable.Sweep(filepath.Dir(dir.Path(path))); err != nil {
			unlock()
			return nil, err
		}
	}
	return unlock, nil
}

// StageUnsigned stages the specification and the landing page.
func StageUnsigned(batch *durable.Batch, head *wire.Head, key keys.Public, discovery *wire.Discovery, sources *wire.Sources) error {
	page, err := renderLanding(head, key, discovery, sources)
	if err != nil {
		return err
	}
	if err := StageChanged(batch, wire.SpecPath, spec.Text); err != nil {
		return err
	}
	return StageChanged(batch, wire.LandingPath, page)
}

// StageChanged leaves alone a file that already has these contents, so that
// its ETag holds and a deploy skips it.
func StageChanged(batch *durable.Batch, path string, data []byte) error {
	if old, err := os.ReadFile(site.Dir(batch.Root).Path(path)); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return batch.Stage(path, data)
}
