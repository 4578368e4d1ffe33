package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// run is one poll of a site, and the delivery of what it brought.
type run struct {
	Options
	ctx      context.Context
	pins     *wire.Keyring
	site     *location
	extends  []otherCopy
	mirror   *mirror
	cleanups []func()

	state, next state      // as it is on disk, and as it is to be saved
	held        *site.Head // the head that the state had at the start
	tooSoon     bool       // whether the cadence kept this run from asking the host
	head        *site.Head // the one to go by

	// The run starts at the first record from this position on for which isStart holds.
	from int64
	// cited is the record that [Find] looks for, or nil.
	cited *wire.Object

	records *queue
	// nextPage is no later than the page that will hold the next new record.
	nextPage int64
	sources  *sourceList // nil unless it was needed

	delivering bool // whether anything may have been handed over
	// notesProgress makes each delivery a note in progress, in place of a synced state.
	notesProgress bool
	progress      *os.File
	// summary says what was verified, and staleSources is set if that was a stale list.
	summary      string
	staleSources error
}

// do verifies the site, calls use, and leaves the state as far as use got.
func (r *run) do(use func(*Update) error) error {
	defer r.close()
	if err := cmp.Or(r.ctx.Err(), r.check()); err != nil {
		return err
	}
	if err := r.open(); err != nil {
		return err
	}
	u, err := r.verify()
	if err == nil {
		err = use(u)
	}
	switch {
	case err == nil:
		return r.finish(u)
	case !r.delivering:
		return r.giveUp(err)
	}
	if failed := r.save(); failed != nil {
		return errors.Join(err, failed)
	}
	return err
}

// open takes the locks and reads what is on this machine. It makes no request.
func (r *run) open() error {
	pins, err := keys.LoadPins(r.Pins...)
	r.pins = wire.NewKeyring(pins...)
	if err == nil {
		r.site, err = r.locate(r.Location)
	}
	if err == nil {
		err = r.openExtends()
	}
	if err == nil && r.State != "" {
		err = r.openState()
	}
	if err == nil && r.Mirror != "" {
		err = r.openMirror()
	}
	return err
}

func (r *run) onClose(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *run) close() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
}

// verify sets the head and the records, and brings the mirror up to date.
func (r *run) verify() (u *Update, err error) {
	r.head, err = r.poll()
	if err == nil {
		err = r.setStart()
	}
	if err == nil {
		err = r.checkHistory()
	}
	if err == nil {
		err = r.records.markReplaced()
	}
	if err == nil {
		err = r.commitMirror()
	}
	if err != nil {
		return nil, err
	}
	count, polledAt := r.head.Count(), cmp.Or(r.next.PolledAt, time.Now())
	u = &Update{
		Count: count, Chain: r.head.Chain().String(), First: count - r.records.size,
		GeneratedAt: r.head.GeneratedAt.Std(), NextDue: polledAt.Add(pollInterval(r.head)), Asked: !r.tooSoon, run: r,
	}
	r.summary = fmt.Sprintf("verified %s of %d", diag.Count(r.records.size, "record"), count)
	if r.State != "" {
		r.summary = fmt.Sprintf("%s, of %d", diag.Count(r.records.size, "new record"), count)
	}
	r.advance(u.First)
	if r.held == nil { // where a new state starts must be on disk before anything is delivered
		err = r.save()
	}
	return u, err
}

// advance moves the next state to a position.
func (r *run) advance(position int64) {
	r.next.Position = position
	if position == r.head.Count() {
		r.next.Page = r.nextPage
	}
}

// save makes the next state the one on disk.
func (r *run) save() error {
	if r.site.web != nil {
		r.next.RetryAt = r.site.web.RetryAt()
	}
	if r.State == "" || reflect.DeepEqual(r.next, r.state) {
		return nil
	}
	if err := r.next.write(r.State); err != nil {
		return err
	}
	r.state = r.next
	return nil
}

// finish ends a run that went well, and reports whether the site is stale.
func (r *run) finish(u *Update) error {
	if err := r.save(); err != nil {
		return err
	}
	r.downloads().forget("")
	remark := ""
	if r.tooSoon {
		remark = fmt.Sprintf("; not polled, the next poll is due in %s", time.Until(u.NextDue).Round(time.Second))
	}
	r.Log.Notef("%s; the head is signed by key %s and %s old%s",
		r.summary, r.head.Signer.Kid, max(ageOf(r.head.GeneratedAt), 0), remark)
	return cmp.Or(r.staleness(r.head), r.staleSources)
}

// giveUp ends a run that delivered nothing. The state keeps its head and its
// position, and notes only how the site has been failing.
func (r *run) giveUp(err error) error {
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	if r.State == "" || !errors.Is(err, ErrUnavailable) {
		return explain(err)
	}
	s := r.state
	if host := r.site.web; host != nil && !host.RetryAt().IsZero() {
		s.moveTo(r.site.name)
		s.RetryAt = host.RetryAt()
	}
	if r.held != nil && r.staleness(r.held) != nil {
		// A fresh head shows that the publisher is alive, and earns the site some time.
		alive := r.head != nil && r.staleness(r.head) == nil
		if alive && (s.FailingSince.IsZero() || s.FailingSince.After(time.Now())) {
			s.FailingSince = time.Now()
		}
		if !alive || time.Since(s.FailingSince) > r.maxAge(r.head) {
			err = r.outOfTouch(err)
		}
	}
	if !reflect.DeepEqual(s, r.state) {
		err = cmp.Or(s.write(r.State), err)
	}
	return explain(err)
}

// explain gives the next step for an error in what the site served.
func explain(err error) error {
	unknown, isUnknown := errors.AsType[wire.UnknownKidError](err)
	switch {
	case diag.HintOf(err) != "":
		return err
	case isUnknown:
		return diag.Hint(err,
			"if the publisher has rotated keys, obtain key %q out of band, not from the site, and pin it", unknown.Kid)
	case errors.Is(err, wire.ErrBadSignature):
		return diag.Hint(err, "the pin is another publication's, or the file was altered; nothing was delivered")
	case errors.Is(err, ErrUnavailable):
		return diag.Hint(err, "nothing was delivered or lost; try again later, and check the location if this lasts")
	}
	return diag.Hint(err, "nothing was delivered; if this lasts, tell the publisher")
}
