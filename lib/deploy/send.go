package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// attempts is how often files are sent before they are given up on.
const attempts = 3

const runAgain = "run the same command again"

// send uploads the staged files that the host lacks, a step at a time. After
// each step, one download reads it back and checks that the next may go ahead.
func (r *run) send(ctx context.Context) error {
	steps := group(pending(r.files))
	if len(steps) == 0 {
		return nil
	}
	if err := r.reread(ctx, steps[0]); err != nil {
		return err
	}
	steps = append(steps, nil)
	for i, step := range steps[:len(steps)-1] {
		if err := r.sendStep(ctx, step, steps[i+1]); err != nil {
			return err
		}
	}
	if lost := pending(r.files); len(lost) > 0 {
		return diag.Mark(fmt.Errorf("%s at %s was damaged or removed during the upload", lost[0].path, r.Host), ErrRace)
	}
	return nil
}

// group splits files into steps. A head or page that replaces another goes by
// itself, so that it can be made conditional on what it replaces. So does the
// first page, which decides between two machines before either sends more.
func group(files []*file) [][]*file {
	var steps [][]*file
	for i, f := range files {
		together := i > 0 && f.cacheControl == files[i-1].cacheControl
		switch f.cacheControl {
		case cacheNever:
			together = false
		case cacheForever:
			together = together && i > 1 && f.isNew() && files[i-1].isNew()
		}
		if !together {
			steps = append(steps, nil)
		}
		steps[len(steps)-1] = append(steps[len(steps)-1], f)
	}
	return steps
}

// sendStep goes by what it reads back, since an upload that was reported to
// fail may have arrived, and one that was reported to succeed may be mangled.
func (r *run) sendStep(ctx context.Context, step, next []*file) error {
	var failure error
	for attempt := 0; len(pending(step)) > 0; attempt++ {
		files := pending(step)
		if attempt == attempts {
			return r.gaveUp(files[0], failure)
		}
		u := Upload{
			From: r.staged, Paths: pathsOf(files), CacheControl: files[0].cacheControl,
			New: !slices.ContainsFunc(files, func(f *file) bool { return !f.isNew() }),
			// A refusal with the files unchanged is from a host that cannot take conditions.
			Conditional: attempt < attempts-1,
			Recheck:     func() error { return r.reread(ctx, files) },
		}
		if len(files) == 1 && !u.New {
			u.Replaces, _ = os.ReadFile(files[0].foundIn.Path(files[0].path))
		}
		failure = r.Host.Send(ctx, u)
		if errors.Is(failure, ErrRace) {
			return failure
		}
		if err := r.reread(ctx, slices.Concat(files, next)); err != nil {
			return err
		}
	}
	for _, f := range step {
		if slices.Contains(r.damaged, f.path) {
			r.Log.Warnf("replaced %s, which was damaged at the host; a cache in front of it may need purging", f.path)
		}
	}
	return nil
}

// reread downloads files, and the contested ones. It fails if someone else has
// written to any.
func (r *run) reread(ctx context.Context, files []*file) error {
	files = slices.Clone(files)
	for _, f := range r.contested {
		if !slices.Contains(files, f) {
			files = append(files, f)
		}
	}
	dir, err := r.fetch(ctx, pathsOf(files))
	if err != nil {
		return diag.Hint(fmt.Errorf("the upload was interrupted, with an unknown result: %w", err), runAgain)
	}
	for _, f := range files {
		found, err := digestOf(dir, f.path)
		if err != nil {
			return err
		}
		if found != f.found && found != f.want && r.isSigned(dir, f.path) {
			return diag.Mark(fmt.Errorf("%s at %s changed during the upload, and was left as it is now", f.path, r.Host),
				ErrRace)
		}
		f.found, f.foundIn = found, dir
	}
	return nil
}

// isSigned tells a document that a publisher wrote from one that was mangled.
func (r *run) isSigned(dir site.Dir, path string) bool {
	_, _, err := site.ReadAs(dir, path, r.ring, func(o wire.Object) (*wire.Object, error) { return &o, nil })
	_, unknownKey := errors.AsType[wire.UnknownKidError](err)
	return err == nil || unknownKey
}

// gaveUp says what was last read back.
func (r *run) gaveUp(f *file, failure error) error {
	state := "the host still has its earlier head"
	switch head := r.file(wire.HeadPath); {
	case head.found == head.want:
		state = "the host has the site's head"
	case head.isNew():
		state = "the host has no head, so consumers cannot read it"
	case !r.isSigned(head.foundIn, head.path):
		state = "the host's head is damaged, so consumers cannot read it"
	}
	return diag.Hint(fmt.Errorf("the upload was interrupted at %s, and %s: %w", f.path, state,
		cmp.Or(failure, errors.New("the file does not read back as it was sent"))), runAgain)
}
