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

// anchor is an earlier head that the site must extend.
type anchor struct {
	*site.Head
	name string
}

func (r *run) heldAnchor() anchor { return anchor{r.held, "the head held in " + r.State} }

// readExtends reads the head file of --extends.
func (r *run) readExtends() (err error) {
	if r.Extends == "" {
		return nil
	}
	if r.extends, err = textfile.Read(r.Extends, wire.MaxHeadBytes); err == nil {
		_, err = site.DecodeHeadUnverified(r.extends)
	}
	if err != nil {
		return diag.Hint(diag.Usage.Errorf("--extends %s: %w", r.Extends, err), "give a saved copy of the site's %s", wire.HeadPath)
	}
	return nil
}

// anchors returns the earlier heads, having checked what head alone can show.
func (r *run) anchors(head *site.Head) ([]anchor, error) {
	var all []anchor
	if r.held != nil {
		all = append(all, r.heldAnchor())
	}
	if r.extends != nil {
		a, err := r.verifyAnchor(head, r.extends, r.Extends)
		if err != nil {
			return nil, err
		}
		if a.Count() > head.Count() {
			return nil, behind(head, a)
		}
		all = append(all, a)
	}
	if r.mirror != nil && r.mirror.raw != nil {
		a, err := r.verifyAnchor(head, r.mirror.raw, r.mirror.dir.Path(wire.HeadPath))
		if err != nil {
			return nil, err
		}
		r.mirror.head, all = a.Head, append(all, a)
	}
	return all, nil
}

func (r *run) verifyAnchor(head *site.Head, raw []byte, name string) (anchor, error) {
	seen, err := site.DecodeHead(raw, head.Ring(r.Pins))
	if err != nil {
		return anchor{}, diag.Hint(diag.Failed.Errorf("%s is not a head of this publication: %w", name, err),
			"it must be signed by a pinned key, or by one that the site has retired")
	}
	a := anchor{seen, name}
	if contradicts(head, seen, false) {
		return a, r.rewritten(head, a)
	}
	return a, nil
}

// rewritten keeps two heads that contradict each other, and reports them.
func (r *run) rewritten(head *site.Head, a anchor) error {
	if _, err := r.Pins.Verify(a.Object); err != nil && a.Head != r.held {
		return diag.Hint(fmt.Errorf("the site does not extend %s, but that head is signed by the retired key %q", a.name, a.Signer.Kid),
			"whoever has the old key could have made it, so it proves nothing; pin that key too if you saw the head before the rotation")
	}
	where, err := r.keepEvidence(a.Head, head)
	if err != nil {
		where = fmt.Sprintf("nowhere (%v)", err)
	}
	return diag.Hint(diag.Rewritten.Errorf("history was rewritten: the site, with %d records, contradicts %s, with %d; both signed heads are kept in %s",
		head.Count(), a.name, a.Count(), where),
		"ask the publisher what happened; to accept the new history, move the old state or mirror aside and start again, skipping each (id, rev) already handled")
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
	return dir, errors.Join(durable.WriteFile(filepath.Join(dir, "held.json"), earlier.Raw), durable.WriteFile(filepath.Join(dir, "offered.json"), later.Raw))
}
