// Package durable replaces files so that a crash leaves each one either old or
// new, and never a later file new while an earlier one is old.
//
// Temporary names are fixed, so the caller must hold the directory's [Lock].
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

const tempSuffix = ".rsas-tmp"

// Batch is a set of files that are all staged before the first is replaced,
// so that a full disk changes nothing. They are for a web server to serve, so
// anyone may read them, and the directories made for them, whatever the umask.
type Batch struct {
	// Root is the directory that names are relative to.
	Root string
	// Fault, if set, is asked before each file operation, and an error from
	// it stands in for the operation. Tests use it to simulate crashes.
	Fault func(op, path string) error

	private bool // leave the modes to the umask
	staged  []string
	syncing errgroup.Group
	once    sync.Once
}

func (b *Batch) do(op, path string, f func() error) error {
	if b.Fault != nil {
		if err := b.Fault(op, path); err != nil {
			return &fs.PathError{Op: op, Path: path, Err: err}
		}
	}
	return f()
}

func temp(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+tempSuffix)
}

// Stage writes the next contents of a file under a temporary name.
func (b *Batch) Stage(name string, data []byte) error {
	b.once.Do(func() { b.syncing.SetLimit(8) })
	path := filepath.Join(b.Root, name)
	if err := b.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	var f *os.File
	err := b.do("create", path, func() (err error) {
		f, err = os.OpenFile(temp(path), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
		return err
	})
	if err != nil {
		return err
	}
	b.staged = append(b.staged, path)
	if !b.private {
		MakeReadable(temp(path))
	}
	err = b.do("write", path, func() error {
		_, err := f.Write(data)
		return err
	})
	if err != nil {
		return errors.Join(err, f.Close())
	}
	b.syncing.Go(func() error { return errors.Join(b.do("sync", path, f.Sync), f.Close()) })
	return nil
}

// Commit puts the staged files in place, in the order that they were staged.
func (b *Batch) Commit() error {
	if err := b.syncing.Wait(); err != nil {
		return err
	}
	for len(b.staged) > 0 {
		path := b.staged[0]
		if err := b.do("rename", path, func() error { return os.Rename(temp(path), path) }); err != nil {
			return err
		}
		b.staged = b.staged[1:]
		if err := b.syncDir(filepath.Dir(path)); err != nil {
			return err
		}
	}
	return nil
}

// Discard removes whatever was staged and not committed.
func (b *Batch) Discard() {
	_ = b.syncing.Wait()
	for _, path := range b.staged {
		_ = b.do("remove", path, func() error { return os.Remove(temp(path)) })
	}
	b.staged = nil
}

func (b *Batch) mkdir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := b.mkdir(parent); err != nil {
		return err
	}
	err := b.do("mkdir", dir, func() error { return os.Mkdir(dir, 0o777) })
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if !b.private {
		MakeReadable(dir)
	}
	return b.syncDir(parent)
}

func (b *Batch) syncDir(dir string) error {
	if runtime.GOOS == "windows" { // which cannot sync a directory
		return nil
	}
	return b.do("syncdir", dir, func() error {
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	})
}

// MakeReadable lets anyone read a file or a directory, and takes no right away.
// It reports no failure, since some file systems have modes that cannot change.
func MakeReadable(path string) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	mode := info.Mode() | 0o444
	if info.IsDir() {
		mode |= 0o111
	}
	if mode != info.Mode() {
		_ = os.Chmod(path, mode)
	}
}

// MkdirAll durably creates a directory and its parents, as the umask allows.
func MkdirAll(dir string) error { return (&Batch{private: true}).mkdir(filepath.Clean(dir)) }

// MkdirAllReadable is [MkdirAll] for directories that anyone may read.
func MkdirAllReadable(dir string) error { return new(Batch).mkdir(filepath.Clean(dir)) }

// WriteFile durably replaces one file, which is as readable as the umask allows.
func WriteFile(path string, data []byte) error {
	b := Batch{Root: filepath.Dir(path), private: true}
	defer b.Discard()
	if err := b.Stage(filepath.Base(path), data); err != nil {
		return err
	}
	return b.Commit()
}

// Sweep removes the temporary files that a killed process left in dir.
func Sweep(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if filepath.Ext(e.Name()) == tempSuffix {
			err = errors.Join(err, os.Remove(filepath.Join(dir, e.Name())))
		}
	}
	return err
}
