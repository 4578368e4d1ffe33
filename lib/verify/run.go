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

	"golang.org/x/net/http/httpguts"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/internal/web"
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
	// dueIn is how long until the next poll, if this run is too early to make one.
	dueIn time.Duration

	head       *site.Head    // the one to go by
	from       int64         // the position of the first of records
	records    *spool.Buffer // verified, one a line
	superseded bitset        // the lines of records that Current leaves out
	nextPage   int64         // no later than the page that will hold the next new record
	sources    *sourceList   // nil unless it was needed

	delivering bool // whether anything has been handed over
	// notesProgress makes each delivery a note in progress, in place of a synced state.
	notesProgress bool
	progress      *os.File
	// summary says what was verified, and staleSources is set if that was a stale list.
	summary      string
	staleSources error
}

// run verifies the site, and calls use, which hands things over with [run.deliver].
func (o Options) run(ctx context.Context, use func(*run) error) error {
	r := &run{Options: o, ctx: ctx}
	defer r.close()
	if err := cmp.Or(ctx.Err(), r.checkOptions()); err != nil {
		return err
	}
	if err := r.open(); err != nil {
		return err
	}
	err := r.verify()
	if err == nil {
		err = use(r)
	}
	switch {
	case err == nil:
		return r.finish()
	case !r.delivering:
		return r.giveUp(err)
	}
	if failed := r.save(); failed != nil {
		return errors.Join(err, failed)
	}
	return err
}

func (o Options) checkOptions() error {
	switch {
	case o.Since < Now || o.MaxAge < 0:
		return diag.Usage.Errorf("a position or an age is negative")
	case o.Current && o.State != "":
		return diag.Usage.Errorf("the current items cannot be followed with a state")
	case !httpguts.ValidHeaderFieldValue(o.Contact):
		return diag.Usage.Errorf("the contact must be one line of text")
	}
	return nil
}

// open takes the locks and reads what is on this machine. It makes no request.
func (r *run) open() (err error) {
	if r.now == nil {
		r.now, r.after = time.Now, time.After
	}
	r.pins, err = loadPins(r.Pins)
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
func (r *run) verify() (err error) {
	r.head, err = r.poll()
	if err != nil {
		return err
	}
	count := r.head.Count()
	switch {
	case r.held != nil:
		r.from = r.state.Position
	case r.Since == Now:
		r.from = count
	default:
		r.from = r.Since
	}
	if r.from > count {
		return diag.Hint(
			diag.Unavailable.Errorf("cannot start at position %d: the site has only %s", r.from, diag.Count(count, "record")),
			"positions count from 0; a cache may be serving an old head")
	}
	r.next.Position = r.from
	r.summary = fmt.Sprintf("verified %s of %d", diag.Count(count-r.from, "record"), count)
	if r.State != "" {
		r.summary = fmt.Sprintf("%s, of %d", diag.Count(count-r.from, "new record"), count)
	}

	r.onClose(r.discardRecords)
	if err := r.checkHistory(); err != nil {
		return err
	}
	if r.Current {
		if err := r.findSuperseded(); err != nil {
			return err
		}
	}
	return r.commitMirror()
}

// deliver calls give, and if it succeeds moves the state to position end.
func (r *run) deliver(end int64, give func() error) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	// Where to start, and that the state can be written, are settled before anything is delivered.
	if !r.delivering && (r.held == nil || r.notesProgress) {
		if err := r.save(); err != nil {
			return err
		}
	}
	r.delivering = true
	if err := give(); err != nil {
		return err
	}
	r.advance(end)
	if r.notesProgress {
		return r.noteProgress()
	}
	err := r.save()
	if err != nil {
		r.next = r.state // a run that fails has not moved past what it last gave
		_ = r.state.write(r.State)
	}
	return err
}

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

// finish ends a run that delivered all there was.
func (r *run) finish() error {
	r.advance(r.head.Count())
	if err := r.save(); err != nil {
		return err
	}
	if kept := r.keptPages(); kept != "" {
		_ = os.RemoveAll(string(kept))
	}
	remark := ""
	if r.dueIn > 0 {
		remark = fmt.Sprintf("; not polled, the next poll is due in %s", r.dueIn.Round(time.Second))
	}
	r.Log.Notef("%s; the head is signed by key %s and %s old%s",
		r.summary, r.head.Signer.Kid, max(r.age(r.head.GeneratedAt), 0), remark)
	return cmp.Or(r.staleness(r.head), r.staleSources)
}

// giveUp ends a run that delivered nothing. The state keeps its head and its position.
func (r *run) giveUp(err error) error {
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	if r.State == "" || !errors.Is(err, ErrUnavailable) {
		return explain(err)
	}
	s := r.state
	if host := r.site.web; host != nil && !host.RetryAt().IsZero() {
		if s.Location != r.site.name {
			s.Location, s.PolledAt, s.Validators = r.site.name, time.Time{}, web.Validators{}
		}
		s.RetryAt = host.RetryAt()
	}
	if r.held != nil && r.staleness(r.held) != nil {
		// A fresh head shows that the publisher is alive, and earns the site some time.
		alive := r.head != nil && r.staleness(r.head) == nil
		if alive && (s.FailingSince.IsZero() || s.FailingSince.After(r.now())) {
			s.FailingSince = r.now()
		}
		if !alive || r.now().Sub(s.FailingSince) > r.maxAge(r.head) {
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
