package pack

import (
	"fmt"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// update is the next state of a Publisher's site, not yet written.
type update struct {
	*Publisher
	key  keys.Public
	head wire.Head
	// page is the one that takes the next record, and pageChanged whether it is to be written.
	page        *wire.Page
	pageChanged bool
	discovery   *wire.Discovery
	sources     *wire.Sources // nil if the site has none
	remembered  *site.Head    // the last that this machine signed, or nil
	batch       durable.Batch
}

// write signs and stages files, and then puts them in place in the same order.
// The head goes last, except in a rotation. The sources follow the pages, so
// that they never tell of a poll whose records are not there.
func (u *update) write(stages ...func() error) error {
	u.batch.Root = string(u.Site)
	defer u.batch.Discard()
	for _, step := range append(stages, u.batch.Commit) {
		if err := step(); err != nil {
			return diag.Hint(fmt.Errorf("writing %s: %w", u.Site, err),
				"the site is still valid; fix the cause and run the same command again")
		}
	}
	u.remember()
	return nil
}

// add puts a record in the open page, and stages that page if it is then full.
func (u *update) add(r wire.Record) error {
	u.page.Append(r)
	u.page.Frozen = len(u.page.Records) >= u.discovery.PageSize
	u.pageChanged = true
	if !u.page.Frozen {
		return nil
	}
	err := u.stagePage()
	u.turnPage()
	return err
}

// turnPage starts the page that follows the head's last.
func (u *update) turnPage() {
	u.page = &wire.Page{Span: u.head.Next(), Number: u.head.LastPage + 1}
	u.pageChanged = false
}

// stagePage also brings the head up to date with the page.
func (u *update) stagePage() error {
	if !u.pageChanged {
		return nil
	}
	u.Log.Progress("writing record", u.page.End(), 0)
	u.head.Span, u.head.LastPage = u.head.Slide(u.page.Span), u.page.Number
	return u.stage(wire.PagePath(u.page.Number), u.page.SigningInput, wire.MaxPageBytes)
}

func (u *update) stageOthers() error {
	if u.sources != nil {
		if err := u.stage(wire.SourcesPath, u.sources.SigningInput, wire.MaxPageBytes); err != nil {
			return err
		}
	}
	u.discovery.SetKeys(u.key, u.head.FormerKeys)
	if err := u.stage(wire.DiscoveryPath, u.discovery.SigningInput, wire.MaxPageBytes); err != nil {
		return err
	}
	for i, r := range u.head.Records { // the landing page shows these
		if r.ID == "" {
			u.head.Records[i] = reparse(r.Bytes)
		}
	}
	return sitewrite.StageUnsigned(&u.batch, &u.head, u.key, u.discovery, u.sources)
}

func (u *update) stageHead() error {
	return u.stage(wire.HeadPath, u.head.SigningInput, wire.MaxHeadBytes)
}

func (u *update) stage(path string, document func(kid string) (wire.SigningInput, error), limit int) error {
	in, err := document(u.key.Kid)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	signed, err := u.Signer.Sign(in)
	if err != nil {
		return err
	}
	if len(signed) >= limit {
		return fmt.Errorf("%s would be larger than the limit of %d MiB", path, limit>>20)
	}
	return sitewrite.StageChanged(&u.batch, path, append(signed, '\n'))
}
