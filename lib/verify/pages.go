package verify

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// pageStore spares the host a second download of a page. It serves pages from
// local copies, which are verified like anything else, on every use.
type pageStore struct {
	host      site.Store
	downloads downloads
	// copies are asked for a frozen page before the host is.
	copies []site.Dir
	// unchanged is the path of an open page that a copy may serve all the same,
	// and spoiled is that of a page that no copy may serve. Either may be "".
	unchanged, spoiled string
	copied             sync.Map // the paths that were served from copies

	// peeked holds the pages that were looked at ahead of a walk, by path. Their bytes are in peekedBytes.
	peeked      map[string]site.File
	peekedBytes *spool.Buffer
}

func (r *run) newPageStore() *pageStore {
	s := &pageStore{host: r.site, downloads: r.downloads()}
	if s.downloads != "" {
		s.copies = append(s.copies, site.Dir(s.downloads))
	}
	if r.mirror != nil {
		s.copies = append(s.copies, r.mirror.dir)
		s.unchanged = r.mirror.unchangedPage(r.head)
	}
	return s
}

// Open implements [site.Store].
func (s *pageStore) Open(path string, limit int64) (site.File, error) {
	if f := s.peeked[path]; f != nil {
		return f, nil
	}
	for _, dir := range s.copies {
		f, err := dir.Open(path, limit)
		if err != nil {
			continue
		}
		if path != s.spoiled && (path == s.unchanged || isFrozen(f)) {
			s.copied.Store(path, true)
			return f, nil
		}
		_ = f.Close()
	}
	f, err := s.host.Open(path, limit)
	if err == nil && f.Size() <= limit && isFrozen(f) {
		s.downloads.keep(path, f)
	}
	return f, err
}

func isFrozen(f site.File) bool {
	start, err := f.Bytes(0, min(f.Size(), 512))
	return err == nil && wire.LooksFrozen(start)
}

// peek reads the one page of a route. A later walk is given the very same bytes,
// so the host cannot show one watermark to peek and another to the walk.
func (s *pageStore) peek(route site.Route) (page *site.Page, err error) {
	err = site.Walk(route, site.NoWork, func(p *site.Page, _ struct{}) error {
		page = p
		return nil
	})
	if page == nil { // an error that came with a page, the walk will meet again
		return nil, err
	}
	if s.peeked == nil {
		s.peeked, s.peekedBytes = map[string]site.File{}, spool.New(spoolMemory)
	}
	offset, err := s.peekedBytes.Append(page.Raw)
	s.peeked[wire.PagePath(page.Number)] = section{s.peekedBytes, offset, int64(len(page.Raw))}
	return page, err
}

func (s *pageStore) forgetPeeked() {
	if s.peeked != nil {
		_ = s.peekedBytes.Close()
		s.peeked = nil
	}
}

// section is a part of a buffer, as a [site.File].
type section struct {
	buffer       *spool.Buffer
	offset, size int64
}

func (s section) Size() int64                           { return s.size }
func (s section) Bytes(offset, n int64) ([]byte, error) { return s.buffer.Bytes(s.offset+offset, n) }
func (s section) Close() error                          { return nil }

// failedPage returns the path of the page that err is about, or "", and whether a copy served it.
func (s *pageStore) failedPage(err error) (path string, copied bool) {
	if failed, ok := errors.AsType[*site.PageError](err); ok {
		path = wire.PagePath(failed.Page)
	}
	_, copied = s.copied.Load(path)
	return path, copied
}

// hostLacks reports whether err means that the host did not give a page whole.
func (s *pageStore) hostLacks(err error) bool {
	path, copied := s.failedPage(err)
	return path != "" && !copied && errors.Is(err, ErrUnavailable)
}

// distrustCopies gives up the copies that may have caused err, and reports
// whether there were any. A site is judged only by what it serves now.
func (s *pageStore) distrustCopies(err error) (found bool) {
	defer s.copied.Clear()
	s.forgetPeeked()
	path, copied := s.failedPage(err)
	switch {
	case s.hostLacks(err):
		s.downloads.forget(path) // which may be cut short
		return false
	case copied && s.spoiled == "":
		s.spoiled = path
		return true
	}
	s.downloads.forget("")
	s.copies = nil
	for range s.copied.Range {
		return true
	}
	return false
}

// downloads is where a state keeps frozen pages until their records have been
// delivered. The zero value keeps none.
type downloads string

func (r *run) downloads() downloads {
	if r.State == "" || r.site.web == nil {
		return ""
	}
	return downloads(filepath.Join(r.State, "downloads"))
}

// keep is best effort: a copy that is missing or torn is downloaded again.
func (d downloads) keep(path string, f site.File) {
	body, isDownload := f.(*spool.Buffer)
	if d == "" || !isDownload {
		return
	}
	name := site.Dir(d).Path(path)
	_ = os.MkdirAll(filepath.Dir(name), 0o777)
	if out, err := os.Create(name); err == nil {
		in, _ := body.Reader()
		_, _ = io.Copy(out, in)
		_ = out.Close()
	}
}

// forget drops one page, or with "" all of them.
func (d downloads) forget(path string) {
	if d != "" {
		_ = os.RemoveAll(site.Dir(d).Path(path))
	}
}
