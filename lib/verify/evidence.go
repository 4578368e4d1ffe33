package verify

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// The files of an evidence directory: the earlier head, and the site's.
const (
	heldFile    = "held.json"
	offeredFile = "offered.json"
)

// rewritten keeps two heads that contradict each other, and reports them.
func (r *run) rewritten(head *site.Head, e earlierHead) error {
	if _, err := r.pins.Verify(e.Object); err != nil && e.Head != r.held {
		return diag.Hint(fmt.Errorf("the site does not extend %s, which the retired key %q signed", e.name, e.Signer.Kid),
			"a thief of the old key could have made it; pin that key too if you saw the head before the rotation")
	}
	where, err := r.keepEvidence(head, e)
	if err != nil {
		where = fmt.Sprintf("nowhere (%v)", err)
	}
	return diag.Hint(diag.Rewritten.Errorf("history was rewritten: the site, with %d records, contradicts %s, with %d; "+
		"both signed heads are kept in %s", head.Count(), e.name, e.Count(), where),
		"ask the publisher what happened; to accept the new history, move the old state or mirror aside and start again")
}

// keepEvidence keeps the first pair of heads that showed a fork, so that a cron
// job that meets the same fork every hour does not fill the disk. It writes only
// to a directory that it has just made, since others can write to $TMPDIR.
func (r *run) keepEvidence(head *site.Head, e earlierHead) (dir string, err error) {
	name := fmt.Sprint("evidence-", e.Count())
	if e.site != nil { // whose count may grow with every run
		name = fmt.Sprintf("evidence-%.4x", sha256.Sum256([]byte(r.site.name+"\n"+e.name)))
	}
	if r.State == "" {
		name = "rsas-" + name
	}
	parent, ring := cmp.Or(r.State, os.TempDir()), head.Ring(r.pins)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		kept := site.Dir(filepath.Join(parent, entry.Name()))
		if strings.HasPrefix(entry.Name()+"-", name+"-") &&
			sameHistory(kept, heldFile, e.Head, ring) && sameHistory(kept, offeredFile, head, ring) {
			return string(kept), nil
		}
	}

	dir = filepath.Join(parent, name)
	err = os.Mkdir(dir, 0o755)
	if errors.Is(err, fs.ErrExist) {
		dir, err = os.MkdirTemp(parent, name+"-")
	}
	if err != nil {
		return "", err
	}
	return dir, errors.Join(
		durable.WriteFile(filepath.Join(dir, heldFile), e.Raw),
		durable.WriteFile(filepath.Join(dir, offeredFile), head.Raw))
}

// sameHistory reports whether a file holds a signed head that agrees with head.
func sameHistory(dir site.Dir, file string, head *site.Head, ring *wire.Keyring) bool {
	raw, err := site.Read(dir, file, wire.MaxHeadBytes)
	if err != nil {
		return false
	}
	kept, err := site.DecodeHead(raw, ring)
	return err == nil && site.Agree(kept.Span, head.Span)
}
