// Package sitewrite is what the publisher and a mirror share when they write a
// site: its lock, and the files that are not signed.
package sitewrite

import (
	"bytes"
	"os"
	"path"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
	"github.com/rsas-feed/rsas/spec"
)

// Lock takes a site's lock, waiting if it must, and readies the site for
// writing: it makes the directory if there is none, clears away the temporary
// files of a run that was killed, and mends modes that keep a web server out.
func Lock(dir site.Dir, log *diag.Log) (unlock func(), err error) {
	if err := durable.MkdirAllReadable(dir.Path(wire.Dir)); err != nil {
		return nil, err
	}
	unlock, err = durable.Lock(dir.Path(wire.Dir), func() error {
		log.Notef("waiting for another run to finish with %s", dir)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, name := range []string{wire.HeadPath, wire.PagePath(0), wire.DiscoveryPath, wire.SpecPath} {
		if err := durable.Sweep(dir.Path(path.Dir(name))); err != nil {
			unlock()
			return nil, err
		}
	}
	// The head's mode stands for the others, so that most runs need not look at them.
	if head, err := os.Stat(dir.Path(wire.HeadPath)); err != nil || head.Mode()&0o004 == 0 {
		makeReadable(dir)
	}
	return unlock, nil
}

// makeReadable opens a site to a web server. A directory that the site shares
// with other files keeps the mode that its owner gave it.
func makeReadable(dir site.Dir) {
	pages, _, _ := dir.PageFiles()
	for n := range pages {
		durable.MakeReadable(dir.Path(wire.PagePath(n)))
	}
	own := []string{wire.Dir, wire.ArchiveDir, wire.SourcesPath, wire.LandingPath, wire.DiscoveryPath, wire.SpecPath}
	shared := []string{".", path.Dir(wire.DiscoveryPath), path.Dir(wire.SpecPath)}
	for _, name := range shared {
		entries, _ := os.ReadDir(dir.Path(name))
		isOther := func(e os.DirEntry) bool {
			entry := path.Join(name, e.Name())
			return !slices.Contains(own, entry) && !slices.Contains(shared, entry)
		}
		if !slices.ContainsFunc(entries, isOther) {
			durable.MakeReadable(dir.Path(name))
		}
	}
	for _, name := range append(own, wire.HeadPath) {
		durable.MakeReadable(dir.Path(name))
	}
}

// StageUnsigned stages the specification and the landing page.
func StageUnsigned(
	batch *durable.Batch, head *wire.Head, key keys.Public, discovery *wire.Discovery, sources *wire.Sources,
) error {
	page, err := renderLanding(head, latest(head, batch), key, discovery, sources)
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
func StageChanged(batch *durable.Batch, name string, data []byte) error {
	file := site.Dir(batch.Root).Path(name)
	if info, err := os.Stat(file); err == nil && info.Size() == int64(len(data)) {
		if old, err := os.ReadFile(file); err == nil && bytes.Equal(old, data) {
			return nil
		}
	}
	return batch.Stage(name, data)
}
