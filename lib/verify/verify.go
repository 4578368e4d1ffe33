// Package verify follows an RSAS publication: it checks a site against pinned
// keys and delivers its records, oldest first.
//
// [Follow] calls a function for each record, and [FollowBatches] for several at
// a time. [Poll], on which both are built, also tells what was verified. [Find]
// checks one record that someone cites, and [Sources] says which of the
// publication's feeds are alive. Each call polls the site once and returns.
//
// Nothing is delivered until all of it has been hashed into the chain of a head
// that a pin signed. Until then records wait in a temporary file, so memory does
// not grow with the archive. The state moves only after delivery, so a crash can
// repeat what was being delivered, but never leaves a gap.
package verify

import (
	"errors"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/rsas-feed/rsas/lib/diag"
)

// The outcomes of a poll that callers tell apart with [errors.Is]. An error is
// at most one of them. One that is none of them needs a person: the site is
// invalid, the options are wrong, or the state cannot be used.
var (
	// ErrStale means that the publisher has stopped, or that the site has been
	// unavailable for too long. Whatever could be verified was delivered first.
	ErrStale error = diag.Stale
	// ErrUnavailable means that the poll should be tried again later. Nothing was delivered.
	ErrUnavailable error = diag.Unavailable
	// ErrRewritten means that the publisher has signed two histories. Nothing
	// was delivered, and the message says where both heads are kept.
	ErrRewritten error = diag.Rewritten
)

// Causes of other errors.
var (
	ErrNoPins       = errors.New("no key is pinned")
	ErrDamagedState = errors.New("damaged")
	ErrNotInArchive = errors.New("not in the archive")
)

// Now as [Options.Since] starts after the last record.
const Now = -1

// Options say what to follow, and how. Only Location and Pins are required.
type Options struct {
	// Location is the site's URL or directory. The URL's query and credentials
	// are sent to its host, and appear in no message or file.
	Location string
	// Pins are the keys to trust, obtained out of band. Each is a line such as
	// "kid k1 ed25519:…", or the name of a file of such lines.
	Pins []string
	// State is a directory, made if need be, that remembers what was delivered.
	// With it, a URL is polled at most once in the publisher's cadence.
	State string
	// Since is the position at which an empty or absent state starts, or [Now].
	Since int64
	// SinceTime, in place of Since, starts at the first record that was observed
	// at or after it, or after the last record if there is none.
	SinceTime time.Time
	// Current delivers only the latest revision of each item, and no item that
	// was withdrawn. It cannot be combined with State.
	Current bool
	// Extends lists what the site's history must extend: files that hold a
	// saved head, and the URLs or directories of other copies of the site.
	Extends []string
	// Mirror is a directory to keep a verified copy of the site in.
	Mirror string
	// Force polls even if the cadence has not passed. Retry-After still holds.
	Force bool
	// MaxAge replaces three cadences as the age at which a head is stale.
	MaxAge time.Duration
	// Client makes the requests. By default, proxies come from the environment.
	Client *http.Client
	// Contact is a URL to add to the User-Agent.
	Contact string
	// Log gets warnings, progress and a summary. By default they are dropped.
	Log *diag.Log
}

func (o Options) check() error {
	switch {
	case len(o.Pins) == 0:
		return diag.Hint(diag.Usage.Errorf("%w", ErrNoPins),
			"obtain the publisher's key line out of band; nothing can be verified without it")
	case o.Since < Now || o.MaxAge < 0:
		return diag.Usage.Errorf("a position or an age is negative")
	case o.Since != 0 && !o.SinceTime.IsZero():
		return diag.Usage.Errorf("give a position or a time to start at, not both")
	case o.Current && o.State != "":
		return diag.Usage.Errorf("the current items cannot be followed with a state")
	case !httpguts.ValidHeaderFieldValue(o.Contact):
		return diag.Usage.Errorf("the contact must be one line of text")
	}
	return nil
}
