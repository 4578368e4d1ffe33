// Package verify is the consumer: it verifies a site and delivers its records,
// in order and, with a state, once each.
//
// Nothing is delivered until all of it has been hashed into the chain of a head
// that a pin signed. The state moves only after delivery, so a crash repeats the
// last batch at worst, and never leaves a gap.
package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/internal/web"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/verify/internal/remote"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Now as [Follower.Since] starts after the last record.
const Now = -1

// Follower is one run's settings. All but Pins and Location are optional.
type Follower struct {
	Pins     *wire.Keyring
	Location string
	// State is the directory that remembers what was delivered.
	State string
	// Since is the position at which an empty or absent state starts.
	Since int64
	// Exec, if set, gets the records in place of the output.
	Exec func(batch *os.File) error
	JQ   *jq.Program
	// Mirror is a directory to keep a copy of the site in.
	Mirror string
	// Extends is a head file that the site must extend.
	Extends string
	// MaxAge replaces three cadences as the age at which a head is stale.
	MaxAge  time.Duration
	Contact string
	Log     *diag.Log

	// Tests stand in for the clock and the network.
	now    func() time.Time
	sleep  func(time.Duration)
	adjust func(*remote.Site)
}

type run struct {
	Follower
	site    *location
	extends []byte
	mirror  *mirror

	state, next state      // as found, and as it is to be saved
	held        *site.Head // the state's
	remark      string
}

// Run polls the site once.
func (f Follower) Run(out io.Writer) (err error) {
	r := &run{Follower: f}
	if r.now == nil {
		r.now, r.sleep = time.Now, time.Sleep
	}
	r.site, err = r.locate()
	if err != nil {
		return err
	}
	if err := r.readExtends(); err != nil {
		return err
	}
	if r.State != "" {
		unlock, err := lockState(r.State)
		if err != nil {
			return err
		}
		defer unlock()
		r.state, r.held, err = loadState(r.State)
		if err != nil {
			return err
		}
		r.next = r.state
	}
	if r.Mirror != "" {
		r.mirror, err = r.openMirror()
		if err != nil {
			return err
		}
		defer r.mirror.close()
	}

	c, err := r.verify()
	if c != nil && c.batch != nil {
		defer c.batch.Close()
	}
	if err != nil {
		return r.giveUp(explain(err))
	}
	return r.finish(c, out)
}

func (r *run) verify() (*catchUp, error) {
	head, err := r.poll()
	if err != nil {
		return nil, err
	}
	c := &catchUp{run: r, head: head, from: r.state.Position}
	if r.held == nil {
		c.from = r.Since
		if r.Since == Now {
			c.from = head.Count()
		}
	}
	if c.from > head.Count() {
		return nil, diag.Hint(diag.Unavailable.Errorf("cannot start at position %d: the site has only %s", c.from,
			diag.Count(head.Count(), "record")),
			"positions count from 0; a cache may be serving an old head")
	}
	c.earlier, err = r.earlierHeads(head)
	if err != nil {
		return nil, err
	}
	if err := c.gather(); err != nil {
		return c, err
	}
	return c, r.commitMirror(head)
}

// giveUp ends a run that verified nothing. Of the state, only a Retry-After changes.
func (r *run) giveUp(err error) error {
	if diag.StatusOf(err) != diag.Unavailable {
		return err
	}
	if r.held != nil && r.next.Head == r.state.Head {
		if stale := r.staleness(r.held); stale != nil {
			r.Log.Warnf("%v", stale)
		}
	}
	if host := r.site.web; r.State != "" && host != nil && !host.RetryAt().IsZero() {
		if r.state.Location != r.site.name {
			r.state.Location, r.state.PolledAt, r.state.Validators = r.site.name, time.Time{}, web.Validators{}
		}
		r.state.RetryAt = host.RetryAt()
		return cmp.Or(r.state.save(r.State), err)
	}
	return err
}

func (r *run) finish(c *catchUp, out io.Writer) error {
	r.next.Position = c.from
	if r.State != "" && r.held == nil && c.batch.Size() > 0 {
		// Where to start, and that the state can be written, are settled before anything is delivered.
		if err := r.next.save(r.State); err != nil {
			return err
		}
	}
	err := r.deliver(c.batch, out)
	if err == nil {
		r.next.Position, r.next.Page = c.head.Count(), c.nextPage
	}
	if r.State != "" {
		if r.site.web != nil {
			r.next.RetryAt = r.site.web.RetryAt()
		}
		if !reflect.DeepEqual(r.next, r.state) {
			err = errors.Join(err, r.next.save(r.State))
		}
	}
	if err != nil {
		return err
	}
	if kept := r.keptPages(); kept != "" {
		_ = os.RemoveAll(string(kept))
	}
	what := fmt.Sprintf("verified %s of %d", diag.Count(c.head.Count()-c.from, "record"), c.head.Count())
	if r.State != "" {
		what = fmt.Sprintf("%s, of %d", diag.Count(c.head.Count()-c.from, "new record"), c.head.Count())
	}
	r.Log.Notef("%s; the head is signed by key %s and %s old%s", what, c.head.Signer.Kid, max(r.age(c.head), 0), r.remark)
	return r.staleness(c.head)
}
