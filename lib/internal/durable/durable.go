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
	"slices"

	"golang.org/x/sync/errgroup"
)

const tempSuffix = ".rsas-tmp"

// Batch is a set of files that are all staged before the first is replaced,
// so that a full disk changes nothing. They are for a web server to serve, so
// anyone may read them, and the directories made for them, whatever the umask.
type Batch struct {
	// Root is the directory that names are relative to.
	Root string

	private bool     // leave the modes to the umask
	staged  []string // names
	syncing errgroup.Group
}

func (b *Batch) path(name string) string { return filepath.Join(b.Root, name) }

func temp(name string) string {
	return filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+tempSuffix)
}

// Stage writes the next contents of a file under a temporary name.
func (b *Batch) Stage(name string, data []byte) error {
	if len(b.staged) == 0 {
		b.syncing.SetLimit(8)
	}
	path := b.path(temp(name))
	if err := b.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	b.staged = append(b.staged, name)
	if !b.private {
		MakeReadable(path)
	}
	if _, err := f.Write(data); err != nil {
		return errors.Join(err, f.Close())
	}
	b.syncing.Go(func() error { return errors.Join(f.Sync(), f.Close()) })
	return nil
}

// Pending returns the name of the file that holds what name will hold after the commit.
func (b *Batch) Pending(name string) string {
	if slices.Contains(b.staged, name) {
		return temp(name)
	}
	return name
}

// Commit puts the staged files in place, in the order that they were staged.
func (b *Batch) Commit() error {
	if err := b.syncing.Wait(); err != nil {
		return err
	}
	for len(b.staged) > 0 {
		name := b.staged[0]
		if err := os.Rename(b.path(temp(name)), b.path(name)); err != nil {
			return err
		}
		b.staged = b.staged[1:]
		if err := syncDir(filepath.Dir(b.path(name))); err != nil {
			return err
		}
	}
	return nil
}

// Discard removes whatever was staged and not committed.
func (b *Batch) Discard() {
	_ = b.syncing.Wait()
	for _, name := range b.staged {
		_ = os.Remove(b.path(temp(name)))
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
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if !b.private {
		MakeReadable(dir)
	}
	return syncDir(parent)
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" { // which cannot sync a directory, and where rsas-verify keeps state too
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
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
