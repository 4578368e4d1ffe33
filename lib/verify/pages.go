package verify

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// pageStore spares the host a second download of a frozen page. It serves
// pages from local copies, and keeps those that it downloads until their records
// have been delivered. Copies are verified like anything else, on every use.
type pageStore struct {
	site.Store
	// keep is where downloads are kept, or "".
	keep site.Dir
	// copies are looked in before the site.
	copies []site.Dir
	// unchanged is the path of an open page that a copy may serve all the same, or "".
	unchanged string
	// distrusted paths are always taken from the site.
	distrusted map[string]bool

	copied sync.Map // the paths that were served from copies
}

func (s *pageStore) Open(path string, limit int64) (site.File, error) {
	for _, dir := range s.copies {
		f, err := dir.Open(path, limit)
		if err != nil {
			continue
		}
		if (path == s.unchanged || isFrozen(f)) && !s.distrusted[path] {
			s.copied.Store(path, true)
			return f, nil
		}
		_ = f.Close()
	}
	f, err := s.Store.Open(path, limit)
	if err == nil && s.keep != "" && f.Size() <= limit && isFrozen(f) {
		s.save(path, f)
	}
	return f, err
}

func isFrozen(f site.File) bool {
	start, err := f.Bytes(0, min(f.Size(), 512))
	return err == nil && wire.LooksFrozen(start)
}

// save is best effort: a copy that is missing or torn is downloaded again.
func (s *pageStore) save(path string, f site.File) {
	_ = os.MkdirAll(filepath.Dir(s.keep.Path(path)), 0o777)
	out, err := os.Create(s.keep.Path(path))
	if err != nil {
		return
	}
	defer out.Close()
	const step = 1 << 20
	for at := int64(0); at < f.Size() && err == nil; at += step {
		var part []byte
		part, err = f.Bytes(at, min(step, f.Size()-at))
		if err == nil {
			_, err = out.Write(part)
		}
	}
}

// usedCopy reports whether a path, or with "" any, was served from a copy.
func (s *pageStore) usedCopy(path string) (used bool) {
	s.copied.Range(func(copied, _ any) bool {
		used = path == "" || copied == path
		return !used
	})
	return used
}

// forget drops one kept file, or with "" all of them.
func (s *pageStore) forget(path string) {
	if s.keep != "" {
		_ = os.RemoveAll(s.keep.Path(path))
	}
}
