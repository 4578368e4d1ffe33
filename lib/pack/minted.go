package pack

import (
	"bytes"
	"os"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// basis is the archive that a run's records were minted against. Once that has
// grown their ids are in doubt: another run may have given the same item another.
type basis struct {
	// lastPage is the file as it was when the run began. It may lie beyond the
	// head, since minting sees what an interrupted run left there.
	lastPage []byte
	head     *site.Head // from MintedAgainst, or nil
}

func (p *Publisher) readBasis(head *site.Head) (b basis, err error) {
	last := head.LastPage
	for p.Site.Has(wire.PagePath(last + 1)) {
		last++
	}
	b.lastPage, _ = site.Read(p.Site, wire.PagePath(last), wire.MaxPageBytes) // the index reports a damaged page
	if p.MintedAgainst == "" {
		return b, nil
	}
	raw, err := os.ReadFile(p.MintedAgainst)
	if err == nil {
		b.head, err = site.DecodeHeadUnverified(raw)
	}
	if err != nil {
		return b, diag.Hint(diag.Usage.Errorf("reading the head in %s: %w", p.MintedAgainst, err),
			"give a copy of %s that was taken before minting", p.Site.Path(wire.HeadPath))
	}
	return b, nil
}

// outgrown reports whether an archive has other records than the basis had.
func (b basis) outgrown(head *site.Head, last *site.Page) bool {
	return !bytes.Equal(b.lastPage, last.Raw) || b.head != nil && b.head.Chain() != head.Chain()
}
