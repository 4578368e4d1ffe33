package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// attempts is how often files are sent before they are given up on.
const attempts = 3

const runAgain = "run the same command again"

func (r *run) cacheControl(path string) string {
	switch {
	case path == wire.HeadPath, path == r.openPage:
		return "no-cache"
	case slices.Contains(otherPaths, path):
		return "public, max-age=60"
	}
	return "public, max-age=31536000, immutable"
}

// pending returns the files that the host does not have yet.
func (r *run) pending(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return r.found[path] == r.want[path] })
}

// nextStep splits off the files that can be sent together. A head or page that replaces another goes
// by itself, so that it can be made conditional on what it replaces. So does the first page, which
// decides between two machines before either sends more.
func (r *run) nextStep(paths []string, isFirst bool) (step, rest []string) {
	together := func(a, b string) bool {
		newAndFrozen := !isFirst && r.hostLacks(a) && r.hostLacks(b) && a != r.openPage
		return r.cacheControl(a) == r.cacheControl(b) && (newAndFrozen || slices.Contains(otherPaths, a))
	}
	n := min(1, len(paths))
	for n < len(paths) && together(paths[0], paths[n]) {
		n++
	}
	return paths[:n], paths[n:]
}

// send uploads the staged files that the host lacks, a step at a time. After
// each step, one download reads it back and checks that the next may go ahead.
func (r *run) send(ctx context.Context) error {
	step, rest := r.nextStep(r.pending(r.order), true)
	if len(step) == 0 {
		return nil
	}
	err := r.reread(ctx, step)
	for err == nil && len(step) > 0 {
		var next []string
		next, rest = r.nextStep(rest, false)
		err = r.sendStep(ctx, step, next)
		step = next
	}
	if lost := r.pending(r.order); err == nil && len(lost) > 0 {
		return diag.Mark(fmt.Errorf("%s at %s was damaged or removed during the upload", lost[0], r.Host), ErrRace)
	}
	return err
}

// sendStep goes by what it reads back, since an upload that was reported to
// fail may have arrived, and one that was reported to succeed may be mangled.
func (r *run) sendStep(ctx context.Context, step, next []string) error {
	var failure error
	for attempt := 0; len(r.pending(step)) > 0; attempt++ {
		paths := r.pending(step)
		if attempt == attempts {
			return r.gaveUp(paths[0], failure)
		}
		u := Upload{
			From: r.staged, Paths: paths, CacheControl: r.cacheControl(paths[0]),
			New: !slices.ContainsFunc(paths, func(path string) bool { return !r.hostLacks(path) }),
			// A refusal with the files unchanged is from a host that cannot take conditions.
			Conditional: attempt < attempts-1,
			Recheck:     func() error { return r.reread(ctx, paths) },
		}
		if len(paths) == 1 && !u.New {
			u.Replaces, _ = os.ReadFile(r.fetched.Path(paths[0]))
		}
		failure = r.Host.Send(ctx, u)
		if errors.Is(failure, ErrRace) {
			return failure
		}
		if err := r.reread(ctx, slices.Concat(paths, next)); err != nil {
			return err
		}
	}
	for _, path := range step {
		if r.damaged[path] {
			r.Log.Warnf("replaced %s, which was damaged at the host; a cache in front of it may need purging", path)
		}
	}
	return nil
}

// reread downloads files, and those that any other deploy would write too: the head, and
// the last page of the site and of the host. It fails if someone else has written to any.
func (r *run) reread(ctx context.Context, paths []string) error {
	hostsLast := min(cmp.Or(r.theirHead, r.head).LastPage, r.head.LastPage)
	paths = append(slices.Clip(paths), wire.HeadPath, wire.PagePath(r.head.LastPage), wire.PagePath(hostsLast))
	before := maps.Clone(r.found)
	if err := r.fetch(ctx, paths); err != nil {
		return diag.Hint(fmt.Errorf("the upload was interrupted, with an unknown result: %w", err), runAgain)
	}
	for _, path := range r.pending(paths) {
		if r.found[path] != before[path] && r.isSigned(path) {
			return diag.Mark(fmt.Errorf("%s at %s changed during the upload, and was left as it is now", path, r.Host),
				ErrRace)
		}
	}
	return nil
}

// isSigned tells a document at the host that a publisher wrote from one that was mangled.
func (r *run) isSigned(path string) bool {
	_, _, err := site.ReadAs(r.fetched, path, r.ring, func(o wire.Object) (*wire.Object, error) { return &o, nil })
	_, unknownKey := errors.AsType[wire.UnknownKidError](err)
	return err == nil || unknownKey
}

// gaveUp says what was last read back.
func (r *run) gaveUp(path string, failure error) error {
	state := "the host still has its earlier head"
	switch {
	case r.found[wire.HeadPath] == r.want[wire.HeadPath]:
		state = "the host has the site's head"
	case r.hostLacks(wire.HeadPath):
		state = "the host has no head, so consumers cannot read it"
	case !r.isSigned(wire.HeadPath):
		state = "the host's head is damaged, so consumers cannot read it"
	}
	return diag.Hint(fmt.Errorf("the upload was interrupted at %s, and %s: %w", path, state,
		cmp.Or(failure, errors.New("the file does not read back as it was sent"))), runAgain)
}
