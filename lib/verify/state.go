package verify

import (
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/web"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	stateVersion = 1
	stateFile    = "state.json"
)

// state is what a consumer remembers. It is one file, so it changes atomically.
type state struct {
	Version int `json:"version"`
	// Position is that of the next record to deliver. The chain there is the
	// one that Head commits to, and Page is no later than the page that holds it.
	Position int64 `json:"position"`
	Page     int64 `json:"page"`
	// Head is the text of the newest head verified, and Key the key that signed it.
	Head string `json:"head,omitzero"`
	Key  string `json:"key,omitzero"`
	// HeadAhead is set if the head was dated in the future, so its date counts for nothing.
	HeadAhead bool `json:"head_ahead,omitzero"`
	// Extended holds the chains of other copies' heads that Head is known to
	// extend, so that one which has fallen far behind costs no pages on each poll.
	Extended []string `json:"extended,omitempty"`
	// HasSources is set once the site's list of sources has been used.
	HasSources bool `json:"has_sources,omitzero"`
	// FailingSince is when, with Head stale, a fresh head first could not be followed.
	FailingSince time.Time `json:"failing_since,omitzero"`

	// The rest is for polling one location politely.
	Location   string         `json:"location,omitzero"`
	Validators web.Validators `json:"validators,omitzero"`
	PolledAt   time.Time      `json:"polled_at,omitzero"`
	RetryAt    time.Time      `json:"retry_at,omitzero"`

	// Sum is the SHA-256 of the canonical form of all the other members.
	Sum string `json:"sum,omitzero"`
}

// moveTo forgets what the state knows of any other location.
func (s *state) moveTo(location string) {
	if s.Location != location {
		s.Location, s.Validators, s.PolledAt, s.RetryAt = location, web.Validators{}, time.Time{}, time.Time{}
	}
}

func stateSum(o wire.Object) string {
	sum := sha256.Sum256(o.AppendWithout(nil, "sum"))
	return keys.Encode(sum[:])
}

// openState creates, locks and reads the state directory.
func (r *run) openState() error {
	if err := durable.MkdirAll(r.State); err != nil {
		return diag.Usage.Errorf("making the state: %w", err)
	}
	unlock, err := durable.Lock(r.State, func() error {
		return diag.Hint(diag.Unavailable.Errorf("another run is using the state in %s", r.State),
			"let it finish; nothing is lost")
	})
	if err != nil {
		return err
	}
	r.onClose(unlock)
	_ = durable.Sweep(r.State)
	r.state, r.held, err = loadState(r.State)
	if err == nil {
		err = r.recoverProgress()
	}
	r.next = r.state
	r.next.FailingSince = time.Time{}
	return err
}

// loadState returns a nil head if nothing has been verified yet.
func loadState(dir string) (s state, held *site.Head, err error) {
	path := filepath.Join(dir, stateFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil, nil
	} else if err != nil {
		return s, nil, diag.Hint(fmt.Errorf("reading the state: %w", err), "give a directory that you can read and write")
	}
	o, err := wire.ParseObject(data)
	if err == nil {
		err = json.Unmarshal(o.Bytes, &s)
	}
	if s.Version > stateVersion {
		return s, nil, diag.Hint(fmt.Errorf("%s has version %d, and this program reads version %d", path, s.Version,
			stateVersion), "upgrade this program")
	}
	if err == nil && s.Sum != stateSum(o) {
		err = errors.New("its checksum does not match")
	}
	if err == nil && s.Head != "" {
		held, err = site.DecodeHeadUnverified([]byte(s.Head))
		if err == nil {
			held.Signer, err = keys.ParsePublic(s.Key)
		}
	}
	if err != nil {
		return s, nil, diag.Hint(diag.Failed.Errorf("the state %s is %w: %w", path, ErrDamagedState, err),
			"restore it, or move %s aside and start again at the first position that was not handled", dir)
	}
	return s, held, nil
}

// write replaces the state file, and updates s.Sum.
func (s *state) write(dir string) error {
	s.Version, s.Sum = stateVersion, ""
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	o, err := wire.ParseObject(data)
	if err != nil {
		return err
	}
	s.Sum = stateSum(o)
	data, err = json.Marshal(s)
	if err == nil {
		err = durable.WriteFile(filepath.Join(dir, stateFile), append(data, '\n'))
	}
	if err != nil {
		return diag.Hint(fmt.Errorf("saving the state: %w", err), "the next run will deliver this run's records again")
	}
	return nil
}
