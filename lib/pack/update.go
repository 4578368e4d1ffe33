package pack

import (
	"fmt"
	"iter"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// update is the next state of a site, not yet written.
type update struct {
	key  keys.Public
	head *wire.Head
	// page is the one that takes the next record, and pageChanged whether it is to be written.
	page        *wire.Page
	pageChanged bool
	records     iter.Seq2[wire.Record, error] // to append, or nil
	discovery   *wire.Discovery
	sources     *wire.Sources // nil if the site has none
	remembered  *site.Head    // the last that this machine signed, or nil
	// rotating puts the head in place first, so that no file is ever signed
	// by a key that the head does not know.
	rotating bool
}

// turnPage starts the page that follows the head's last.
func (u *update) turnPage() {
	u.page = &wire.Page{Span: u.head.Next(), Number: u.head.LastPage + 1}
	u.pageChanged = false
}

// write signs and stages every file that changes, and then commits them.
func (p *Publisher) write(u *update) error {
	w := &writer{u, p.Signer, &durable.Batch{Root: string(p.Site)}, p.Log}
	defer w.batch.Discard()
	err := w.stageAll()
	if err == nil {
		err = w.batch.Commit()
	}
	if err != nil {
		return diag.Hint(fmt.Errorf("writing %s: %w", p.Site, err),
			"the site is still valid; fix the cause and run the same command again")
	}
	p.remember(u)
	return nil
}

// writer stages the files of an update.
type writer struct {
	*update
	signer Signer
	batch  *durable.Batch
	log    *diag.Log
}

// stageAll gives the files in the order in which they are to be put in place. The
// sources follow the pages, so that they never tell of a poll whose records are not there.
func (w *writer) stageAll() error {
	steps := []func() error{w.stagePages, w.stageOthers, w.stageHead}
	if w.rotating {
		steps = []func() error{w.stageHead, w.stagePages, w.stageOthers}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// stagePages lays the records out in pages, and brings the head up to date as it goes.
func (w *writer) stagePages() error {
	if w.records == nil {
		return w.stagePage()
	}
	for record, err := range w.records {
		if err != nil {
			return err
		}
		w.page.Append(record)
		w.page.Frozen = len(w.page.Records) >= w.discovery.PageSize
		w.pageChanged = true
		if w.page.Frozen {
			if err := w.stagePage(); err != nil {
				return err
			}
			w.turnPage()
		}
	}
	return w.stagePage()
}

func (w *writer) stagePage() error {
	if !w.pageChanged {
		return nil
	}
	w.log.Progress("writing record", w.page.End(), 0)
	w.head.Span, w.head.LastPage = w.head.Slide(w.page.Span), w.page.Number
	return w.stage(wire.PagePath(w.page.Number), w.page, wire.MaxPageBytes)
}

func (w *writer) stageOthers() error {
	if w.sources != nil {
		if err := w.stage(wire.SourcesPath, w.sources, wire.MaxPageBytes); err != nil {
			return err
		}
	}
	w.discovery.SetKeys(w.key, w.head.FormerKeys)
	if err := w.stage(wire.DiscoveryPath, w.discovery, wire.MaxPageBytes); err != nil {
		return err
	}
	for i, r := range w.head.Records { // the landing page shows these
		if r.ID == "" {
			w.head.Records[i] = reparse(r.Bytes)
		}
	}
	return sitewrite.StageUnsigned(w.batch, w.head, w.key, w.discovery, w.sources)
}

func (w *writer) stageHead() error { return w.stage(wire.HeadPath, w.head, wire.MaxHeadBytes) }

type document interface {
	SigningInput(kid string) (wire.SigningInput, error)
}

func (w *writer) stage(path string, d document, limit int) error {
	in, err := d.SigningInput(w.key.Kid)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	signed, err := w.signer.Sign(in)
	if err != nil {
		return err
	}
	if len(signed) >= limit {
		return fmt.Errorf("%s would be larger than the limit of %d MiB", path, limit>>20)
	}
	return sitewrite.StageChanged(w.batch, path, append(signed, '\n'))
}
