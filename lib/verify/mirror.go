package verify

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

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
	unlock func()
	// suspect is set once a walk that read its pages has failed.
	suspect bool
}

func (r *run) openMirror() (_ *mirror, err error) {
	m := &mirror{dir: site.Dir(r.Mirror), staged: &durable.Batch{Root: r.Mirror}}
	if m.dir.Real() == r.site.name {
		return nil, diag.Hint(diag.Usage.Errorf("the mirror is the site itself"), "give another directory")
	}
	if err := m.dir.Exclude("state", r.State); err != nil {
		return nil, err
	}
	if err := durable.MkdirAll(m.dir.Path(wire.Dir)); err != nil {
		return nil, diag.Usage.Errorf("making the mirror: %w", err)
	}
	m.unlock, err = sitewrite.Lock(m.dir, r.Log)
	if err != nil {
		return nil, err
	}
	files, _, err := m.dir.PageFiles()
	for files[m.pages] != nil {
		m.pages++
	}
	if err == nil && m.dir.Has(wire.HeadPath) {
		m.raw, err = os.ReadFile(m.dir.Path(wire.HeadPath))
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *mirror) close() {
	m.discard()
	m.unlock()
}

// needs reports whether the mirror must be written to match head. It is never
// taken back to an older one.
func (m *mirror) needs(head *site.Head) bool {
	switch {
	case m == nil:
		return false
	case m.head == nil || m.head.Count() != head.Count():
		return m.head == nil || m.head.Count() < head.Count()
	case bytes.Equal(m.raw, head.Raw):
		return m.suspect || m.pages <= head.LastPage || !m.dir.Has(wire.DiscoveryPath)
	}
	return head.GeneratedAt.Sub(m.head.GeneratedAt) >= 0 && !m.head.Retires(head.Signer)
}

// firstMissing returns the first page that the mirror may lack in its final form.
func (m *mirror) firstMissing() int64 {
	if m.head == nil {
		return 0
	}
	return min(m.pages, m.head.LastPage)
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
		if old, _, err := site.ReadUnverifiedAs(m.dir, wire.PagePath(p.Number), wire.ParsePage); err == nil &&
			old.End() > p.End() && site.Agree(old.Span, p.Span) {
			return nil
		}
	}
	return sitewrite.StageChanged(m.staged, wire.PagePath(p.Number), p.Raw)
}

// commitMirror adds the documents that are not pages, and puts the head in place last.
func (r *run) commitMirror(head *site.Head) error {
	m := r.mirror
	if !m.needs(head) {
		return nil
	}
	ring := head.Ring(r.Pins)
	discovery, file, err := site.ReadAs(r.site, wire.DiscoveryPath, ring, wire.ParseDiscovery)
	if err == nil && head.Retires(file.Signer) {
		err = diag.Unavailable.Errorf("%s is from before the key was rotated", wire.DiscoveryPath)
	}
	if err == nil {
		err = sitewrite.StageChanged(m.staged, wire.DiscoveryPath, file.Raw)
	}
	if err != nil {
		return err
	}

	// A site need not have a list of sources. The mirror keeps the newest that it has seen.
	kept, _, _ := site.ReadAs(m.dir, wire.SourcesPath, ring, wire.ParseSources)
	sources, file, err := site.ReadAs(r.site, wire.SourcesPath, ring, wire.ParseSources)
	switch {
	case diag.StatusOf(err) == diag.Unavailable:
		if !errors.Is(err, fs.ErrNotExist) {
			r.Log.Warnf("not mirrored: %v", err)
		}
		sources, err = kept, nil
	case err != nil:
	case head.Retires(file.Signer) || kept != nil && kept.GeneratedAt.Sub(sources.GeneratedAt) > 0:
		sources = kept
	default:
		err = sitewrite.StageChanged(m.staged, wire.SourcesPath, file.Raw)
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
