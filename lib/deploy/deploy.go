// Package deploy copies a site to a static host, in an order that keeps the
// host's copy valid, and reads back what it sent.
//
// Nothing is sent until all that will be sent has been verified, and has been
// found to extend what the host holds. A damaged file at the host is replaced,
// but an intact one from another history stops the run.
//
// The work does not grow with the archive: an old page is read only if its size
// or date gives a reason, so damage that changes neither takes CheckAll to find.
package deploy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Why a site is not deployed.
var (
	// ErrAhead is a host that has records, or a head, that the site lacks.
	ErrAhead = errors.New("the host is ahead of the site")
	// ErrOtherHistory is a host that holds a fork, or another publication.
	ErrOtherHistory = errors.New("the host holds another history")
	// ErrOtherPage is a page at the host with records that the site lacks.
	ErrOtherPage = errors.New("the host holds another page")
	// ErrRace is a host that someone else wrote to during the run.
	ErrRace = errors.New("another deploy is under way")
)

// Host is where a site is served from. Paths are those within a site.
type Host interface {
	fmt.Stringer
	// List returns the files under [wire.Dir].
	List(ctx context.Context) ([]Entry, error)
	// Fetch downloads into dir those of the paths that exist.
	Fetch(ctx context.Context, paths []string, dir site.Dir) error
	// Send stores files. If it fails, those that they replace should still be there.
	Send(ctx context.Context, u Upload) error
}

// Entry is a file in a host's listing.
type Entry struct {
	Path    string
	Size    int64
	ModTime time.Time
}

// Upload is files that may arrive in any order.
type Upload struct {
	From         site.Dir
	Paths        []string
	CacheControl string
	// New says that the host had none of the files a moment ago. Otherwise, if
	// there is just one file, Replaces is what it held.
	New      bool
	Replaces []byte
	// Conditional asks the host to refuse the files, if it can, unless New or
	// Replaces is still true.
	Conditional bool
	// Recheck fails if someone else has written to the host. A host that sends
	// files under other names first calls it before it renames them.
	Recheck func() error
}

// Options say what to deploy.
type Options struct {
	Site site.Dir
	Host Host
	// CheckAll compares every page with the host's.
	CheckAll bool
	Log      *diag.Log
}

// digest stands for a file's contents. The zero value is a missing file.
type digest [sha256.Size]byte

// run is one deployment.
type run struct {
	Options
	head *site.Head
	ring *wire.Keyring

	// staged holds verified copies of what the host should have. Only these are
	// sent, so that a publisher may change the site meanwhile.
	staged site.Dir
	order  []string // of sending
	want   map[string]digest
	// fetched holds the host's files as they were last read.
	fetched site.Dir
	found   map[string]digest

	// listed is the host's pages, by number, and deployed the date of its head.
	listed   map[int64]Entry
	deployed time.Time
	// theirHead is nil if it is missing or does not parse. headFault says why the
	// one that the host has is not a valid head of this publication.
	theirHead *site.Head
	headFault error

	// openPage is the path of the site's last page, unless that is frozen.
	openPage string
	damaged  map[string]bool // paths at the host
	// pagesRead counts the pages that were verified on both sides.
	pagesRead int64
}

// Run brings the host up to date with the site.
func Run(ctx context.Context, o Options) error {
	work, err := os.MkdirTemp("", "rsas-deploy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	r := &run{
		Options: o, staged: site.Dir(filepath.Join(work, "staged")), fetched: site.Dir(filepath.Join(work, "fetched")),
		want: map[string]digest{}, found: map[string]digest{}, listed: map[int64]Entry{}, damaged: map[string]bool{},
	}
	if err := r.plan(ctx); err != nil {
		return diag.Failed.Errorf("%w; nothing was uploaded", err)
	}
	sent := len(r.pending(r.order))
	if err := r.send(ctx); err != nil {
		return diag.Failed.Errorf("%w", err)
	}
	unread := ""
	if n := r.head.LastPage + 1 - r.pagesRead; n > 0 {
		unread = fmt.Sprintf("; checked only the size of %s", diag.Count(n, "older page"))
	}
	r.Log.Notef("%s is up to date, through page %d: sent and read back %s%s",
		r.Host, r.head.LastPage, diag.Count(sent, "file"), unread)
	return nil
}

// stage keeps a copy of a file that has been verified.
func (r *run) stage(path string, data []byte) error {
	r.order = append(r.order, path)
	r.want[path] = sha256.Sum256(data)
	if err := os.MkdirAll(filepath.Dir(r.staged.Path(path)), 0o777); err != nil {
		return err
	}
	return os.WriteFile(r.staged.Path(path), data, 0o666)
}

// fetch downloads files, in place of any earlier copies.
func (r *run) fetch(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	for _, path := range paths {
		if err := os.RemoveAll(r.fetched.Path(path)); err != nil {
			return err
		}
	}
	if err := r.Host.Fetch(ctx, paths, r.fetched); err != nil {
		return fmt.Errorf("cannot read from %s: %w", r.Host, err)
	}
	for _, path := range paths {
		found, err := digestOf(r.fetched.Path(path))
		if err != nil {
			return err
		}
		r.found[path] = found
	}
	return nil
}

func digestOf(name string) (digest, error) {
	f, err := os.Open(name)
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

// hostLacks reports whether a file was missing when the host was last asked for it.
func (r *run) hostLacks(path string) bool { return r.found[path] == digest{} }
