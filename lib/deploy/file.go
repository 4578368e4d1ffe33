package deploy

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// The values of Cache-Control.
const (
	cacheForever = "public, max-age=31536000, immutable"
	cacheBriefly = "public, max-age=60"
	cacheNever   = "no-cache"
)

// digest stands for a file's contents. The zero value is a missing file.
type digest [sha256.Size]byte

// file is a staged file, and what the host had in its place when last read.
type file struct {
	path         string
	cacheControl string
	want, found  digest
	foundIn      site.Dir
}

func (f *file) isNew() bool { return f.found == digest{} }

// stage keeps a copy of a file that has been verified.
func (r *run) stage(path string, data []byte, cacheControl string, theirs site.Dir) error {
	found, err := digestOf(theirs, path)
	if err != nil {
		return err
	}
	r.files = append(r.files, &file{path, cacheControl, sha256.Sum256(data), found, theirs})
	if err := os.MkdirAll(filepath.Dir(r.staged.Path(path)), 0o777); err != nil {
		return err
	}
	return os.WriteFile(r.staged.Path(path), data, 0o666)
}

// file returns one that has been staged.
func (r *run) file(path string) *file {
	return r.files[slices.IndexFunc(r.files, func(f *file) bool { return f.path == path })]
}

func digestOf(dir site.Dir, path string) (digest, error) {
	f, err := os.Open(dir.Path(path))
	if errors.Is(err, fs.ErrNotExist) {
		return digest{}, nil
	} else if err != nil {
		return digest{}, err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return digest(h.Sum(nil)), err
}

// pending returns the files that the host does not have yet.
func pending(files []*file) []*file {
	return slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.found == f.want })
}

func pathsOf(files []*file) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.path
	}
	return paths
}

func pagePaths(numbers []int64) []string {
	paths := make([]string, len(numbers))
	for i, n := range numbers {
		paths[i] = wire.PagePath(n)
	}
	return paths
}
