// Package site is the one reader of sites. Publishers and consumers both
// use it to read a head and to walk the pages that lead to it.
//
// Errors carry an exit status. What a cache or a half-finished upload could
// explain is [diag.Unavailable]; anything else that is wrong is
// [diag.Failed]. The package knows nothing of freshness, or of what a
// consumer saw before.
package site

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Why a directory cannot be used as a site.
var (
	ErrNotASite = errors.New("not a site")
	ErrDamaged  = errors.New("damaged")
)

// ErrCrowded is the cause of a [Store]'s failure to get a file in time while it
// was getting others. A walk then goes on with one page at a time.
var ErrCrowded = errors.New("the link is crowded")

// Store gives the files of a site. It is used from several goroutines.
type Store interface {
	// Open gets a file by its path within the site. It need not read more
	// than one byte past limit. A missing file is [fs.ErrNotExist].
	Open(path string, limit int64) (File, error)
}

// File is a document that has been found, but is not yet in memory.
type File interface {
	Size() int64
	Bytes(offset, n int64) ([]byte, error)
	io.Closer
}

// Dir is a site on this machine.
type Dir string

// Path returns the place of a site's file on this machine.
func (d Dir) Path(path string) string { return filepath.Join(string(d), filepath.FromSlash(path)) }

// Open implements [Store].
func (d Dir) Open(path string, _ int64) (File, error) {
	info, err := os.Stat(d.Path(path))
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", d.Path(path))
	}
	var f *os.File
	if err == nil {
		f, err = os.Open(d.Path(path))
	}
	if err != nil {
		return nil, diag.Unavailable.Errorf("%w", err)
	}
	return diskFile{f}, nil
}

type diskFile struct{ *os.File }

func (f diskFile) Size() int64 {
	size, _ := f.Seek(0, io.SeekEnd)
	return size
}

func (f diskFile) Bytes(offset, n int64) ([]byte, error) {
	p := make([]byte, n)
	_, err := f.ReadAt(p, offset)
	return p, err
}

// Has reports whether the site has a file.
func (d Dir) Has(path string) bool {
	_, err := os.Stat(d.Path(path))
	return err == nil || errors.Is(err, fs.ErrPermission)
}

// Check fails unless d has a head.
func (d Dir) Check() error {
	if d.Has(wire.HeadPath) {
		return nil
	}
	return diag.Usage.Errorf("%s is %w: it has no %s", d, ErrNotASite, wire.HeadPath)
}

// Damaged explains that the site's own files are wrong.
func (d Dir) Damaged(err error) error {
	return diag.Hint(diag.Failed.Errorf("the site %s is %w: %w", d, ErrDamaged, err),
		"restore that file from the live site or a backup")
}

// PageFiles returns the page files that exist, by number, and the highest
// number, which is -1 if there are none.
func (d Dir) PageFiles() (files map[int64]fs.DirEntry, last int64, err error) {
	entries, err := os.ReadDir(d.Path(wire.ArchiveDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	files, last = make(map[int64]fs.DirEntry, len(entries)), -1
	for _, e := range entries {
		if n, ok := wire.PageNumber(e.Name()); ok {
			files[n], last = e, max(last, n)
		}
	}
	return files, last, nil
}

// Real returns the absolute path of d with symbolic links resolved, as far as
// the path exists.
func (d Dir) Real() string {
	path, err := filepath.Abs(string(d))
	if err != nil {
		return string(d)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Dir(parent).Real(), filepath.Base(path))
	}
	return path
}

// Exclude fails if path, which must stay private, would be served with the
// site. The noun says what it is.
func (d Dir) Exclude(noun, path string) error {
	if path == "" {
		return nil
	}
	// Both where a symbolic link stands and where it leads would be served.
	for _, place := range []string{Dir(path).Real(), filepath.Join(Dir(filepath.Dir(path)).Real(), filepath.Base(path))} {
		rel, err := filepath.Rel(d.Real(), place)
		if err == nil && rel != ".." && !strings.HasPrefix(rel, ".."+string(filepath.Separator)) {
			return diag.Hint(diag.Usage.Errorf("the %s %s is inside the site %s, where it would be published", noun, path, d),
				"move it out of the site")
		}
	}
	return nil
}
