package verify

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// mirror is a copy of the site that holds only what has been verified. Its
// methods do nothing on a nil mirror.
type mirror struct {
	dir    site.Dir
	raw    []byte     // its head's file, or nil
	head   *site.Head // the same, once verified
	pages  int64      // how many it has, from zero without a gap
	staged *durable.Batch
	// suspect is set once a walk that read its pages has failed.
	suspect bool
}

func (r *run) openMirror() error {
	m := &mirror{dir: site.Dir(r.Mirror), staged: &durable.Batch{Root: r.Mirror}}
	if m.dir.Real() == r.site.name {
		return diag.Hint(diag.Usage.Errorf("the mirror is the site itself"), "give another directory")
	}
	if err := m.dir.Exclude("state", r.State); err != nil {
		return err
	}
	if err := durable.MkdirAllReadable(m.dir.Path(wire.Dir)); err != nil {
		return diag.Usage.Errorf("making the mirror: %w", err)
	}
	if err := r.lockMirror(m.dir); err != nil {
		return err
	}
	r.mirror = m
	r.onClose(m.discard)
	files, _, err := m.dir.PageFiles()
	for files[m.pages] != nil {
		m.pages++
	}
	if err == nil && m.dir.Has(wire.HeadPath) {
		m.raw, err = os.ReadFile(m.dir.Path(wire.HeadPath))
	}
	return err
}

// lockMirror waits for the lock until the context ends. The wait itself cannot
// be interrupted, so a lock that comes too late is given back.
func (r *run) lockMirror(dir site.Dir) error {
	var release func()
	taken := make(chan error)
	go func() {
		var err error
		release, err = sitewrite.Lock(dir, r.Log)
		taken <- err
	}()
	select {
	case err := <-taken:
		if err == nil {
			r.onClose(release)
		}
		return err
	case <-r.ctx.Done():
		go func() {
			if <-taken == nil {
				release()
			}
		}()
		return r.ctx.Err()
	}
}

// replaces reports whether a document is as new as the mirror's, whose date counts for nothing if it is in the future.
func replaces(offered, kept wire.Time) bool {
	return offered.Sub(kept) >= 0 || kept.Ahead(time.Now())
}

// needs reports whether the mirror must be written to match head. It is never
// taken back to an older one.
func (m *mirror) needs(head *site.Head) bool {
	switch {
	case m == nil:
		return false
	case m.head == nil:
		return true
	case m.head.Count() != head.Count():
		return m.head.Count() < head.Count()
	case bytes.Equal(m.raw, head.Raw):
		return m.suspect || m.pages <= head.LastPage || !m.dir.Has(wire.DiscoveryPath)
	}
	return replaces(head.GeneratedAt, m.head.GeneratedAt) && !m.head.Retires(head.Signer)
}

// firstToRead returns the first page that the mirror may lack in its final form.
// That is page zero if head is the first to state a watermark, which only all
// the records can bear out.
func (m *mirror) firstToRead(head *site.Head) int64 {
	if m.head == nil || head.Watermark.Known() && !m.head.Watermark.Known() {
		return 0
	}
	return min(m.pages, m.head.LastPage)
}

// unchangedPage returns the path of the last page if the mirror has it already,
// because head brings no record and no key that is new. Otherwise it returns "".
func (m *mirror) unchangedPage(head *site.Head) string {
	if m.head == nil || m.head.Count() != head.Count() || !m.head.Signer.Same(head.Signer) {
		return ""
	}
	return wire.PagePath(head.LastPage)
}

func (m *mirror) discard() {
	if m != nil {
		m.staged.Discard()
	}
}

func (m *mirror) stage(p *site.Page, head *site.Head) error {
	if !m.needs(head) {
		return nil
	}
	if p.End() > head.Count() && head.Retires(p.Signer) {
		return fmt.Errorf("%s holds records beyond the head, signed by the retired key %q", wire.PagePath(p.Number),
			p.Signer.Kid)
	}
	// A cache may serve an open page that is shorter than the mirror's.
	if !p.Frozen {
		kept, _, err := site.ReadUnverifiedAs(m.dir, wire.PagePath(p.Number), wire.ParsePage)
		if err == nil && kept.End() > p.End() && site.Agree(kept.Span, p.Span) {
			return nil
		}
	}
	return sitewrite.StageChanged(m.staged, wire.PagePath(p.Number), p.Raw)
}

// commitMirror adds the documents that are not pages, and puts the head in place last.
func (r *run) commitMirror() error {
	m, head := r.mirror, r.head
	if !m.needs(head) {
		return nil
	}
	discovery, file, err := r.readUnchained(wire.DiscoveryPath, wire.ParseDiscovery)
	if err == nil {
		err = sitewrite.StageChanged(m.staged, wire.DiscoveryPath, file.Raw)
	}
	if err != nil {
		return err
	}

	// A site need not have a list of sources. The mirror keeps the newest that it has seen.
	sources, _, _ := site.ReadAs(m.dir, wire.SourcesPath, head.Ring(r.pins), wire.ParseSources)
	offered, err := r.fetchSources()
	switch {
	case errors.Is(err, ErrUnavailable):
		if !errors.Is(err, fs.ErrNotExist) {
			r.Log.Warnf("not mirrored: %v", err)
		}
		err = r.ctx.Err()
	case err == nil && (sources == nil || replaces(offered.GeneratedAt, sources.GeneratedAt)):
		sources = offered.Sources
		err = sitewrite.StageChanged(m.staged, wire.SourcesPath, offered.Raw)
	}
	if err == nil {
		err = sitewrite.StageUnsigned(m.staged, head.Head, head.Signer, discovery, sources)
	}
	if err == nil {
		err = m.staged.Stage(wire.HeadPath, head.Raw)
	}
	if err == nil {
		err = m.staged.Commit()
	}
	return err
}
