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
	"errors"
	"fmt"
	"os"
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

// run is one deployment.
type run struct {
	Options
	work site.Dir // temporary
	// staged holds verified copies of what the host should have. Only these are
	// sent, so that a publisher may change the site meanwhile.
	staged site.Dir
	files  []*file // in staged, in the order of sending
	// contested are the files that any other deploy would write too: the head,
	// and the last page of the host and of the site.
	contested []*file

	head *site.Head
	ring *wire.Keyring
	// pagesRead counts the pages that were verified on both sides.
	pagesRead int64
	damaged   []string // paths at the host
}

// Run brings the host up to date with the site.
func Run(ctx context.Context, o Options) error {
	work, err := os.MkdirTemp("", "rsas-deploy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	r := &run{Options: o, work: site.Dir(work)}
	r.staged = site.Dir(r.work.Path("staged"))

	if err := r.plan(ctx); err != nil {
		return diag.Failed.Errorf("%w; nothing was uploaded", err)
	}
	sent := len(pending(r.files))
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

// fetch downloads files into a new directory.
func (r *run) fetch(ctx context.Context, paths []string) (site.Dir, error) {
	dir, err := os.MkdirTemp(string(r.work), "host-")
	if err == nil && len(paths) > 0 {
		err = r.Host.Fetch(ctx, paths, site.Dir(dir))
	}
	if err != nil {
		return "", fmt.Errorf("cannot read from %s: %w", r.Host, err)
	}
	return site.Dir(dir), nil
}
