package verify

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/textfile"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// earlierHead is an earlier head that the site must extend.
type earlierHead struct {
	*site.Head
	name string
}

func (r *run) heldHead() earlierHead { return earlierHead{r.held, "the head held in " + r.State} }

// readExtends reads the head that the site must extend.
func (r *run) readExtends() (err error) {
	if r.Extends == "" {
		return nil
	}
	r.extends, err = textfile.Read(r.Extends, wire.MaxHeadBytes)
	if err == nil {
		_, err = site.DecodeHeadUnverified(r.extends)
	}
	if err != nil {
		return diag.Hint(diag.Usage.Errorf("the head to extend, %s: %w", r.Extends, err),
			"give a saved copy of the site's %s", wire.HeadPath)
	}
	return nil
}

// earlierHeads returns the earlier heads, having checked what head alone can show.
func (r *run) earlierHeads(head *site.Head) ([]earlierHead, error) {
	var all []earlierHead
	if r.held != nil {
		all = append(all, r.heldHead())
	}
	if r.extends != nil {
		a, err := r.verifyEarlier(head, r.extends, r.Extends)
		if err != nil {
			return nil, err
		}
		if a.Count() > head.Count() {
			return nil, behind(head, a)
		}
		all = append(all, a)
	}
	if r.mirror != nil && r.mirror.raw != nil {
		a, err := r.verifyEarlier(head, r.mirror.raw, r.mirror.dir.Path(wire.HeadPath))
		if err != nil {
			return nil, err
		}
		r.mirror.head, all = a.Head, append(all, a)
	}
	return all, nil
}

func (r *run) verifyEarlier(head *site.Head, raw []byte, name string) (earlierHead, error) {
	seen, err := site.DecodeHead(raw, head.Ring(r.Pins))
	if err != nil {
		return earlierHead{}, diag.Hint(diag.Failed.Errorf("%s is not a head of this publication: %w", name, err),
			"it must be signed by a pinned key, or by one that the site has retired")
	}
	a := earlierHead{seen, name}
	if contradicts(head, seen, false) {
		return a, r.rewritten(head, a)
	}
	return a, nil
}

// rewritten keeps two heads that contradict each other, and reports them.
func (r *run) rewritten(head *site.Head, a earlierHead) error {
	if _, err := r.Pins.Verify(a.Object); err != nil && a.Head != r.held {
		return diag.Hint(fmt.Errorf("the site does not extend %s, which the retired key %q signed", a.name, a.Signer.Kid),
			"a thief of the old key could have made it; pin that key too if you saw the head before the rotation")
	}
	where, err := r.keepEvidence(a.Head, head)
	if err != nil {
		where = fmt.Sprintf("nowhere (%v)", err)
	}
	return diag.Hint(diag.Rewritten.Errorf("history was rewritten: the site, with %d records, contradicts %s, with %d; "+
		"both signed heads are kept in %s", head.Count(), a.name, a.Count(), where),
		"ask the publisher what happened; to accept the new history, move the old state or mirror aside and start again")
}

// keepEvidence keeps the first pair for each earlier head, so that a cron job
// that meets the same fork every hour does not fill the disk.
func (r *run) keepEvidence(earlier, later *site.Head) (dir string, err error) {
	if r.State == "" {
		dir, err = os.MkdirTemp("", "rsas-evidence-")
	} else {
		dir = filepath.Join(r.State, fmt.Sprintf("evidence-%d", earlier.Count()))
	}
	if err != nil || site.Dir(dir).Has("offered.json") {
		return dir, err
	}
	return dir, errors.Join(durable.WriteFile(filepath.Join(dir, "held.json"), earlier.Raw),
		durable.WriteFile(filepath.Join(dir, "offered.json"), later.Raw))
}
