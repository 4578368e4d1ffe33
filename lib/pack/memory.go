package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/folder"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// memoryFile is a copy of the last head that this machine signed. It is in the
// publication's folder, so restoring a backup of the site does not turn it back too.
const memoryFile = "head.json"

func (u *update) folder() site.Dir {
	return site.Dir(folder.Of(u.State, u.key, u.head.FormerKeys))
}

// checkMemory refuses a site that does not continue the last head that this machine signed.
func (u *update) checkMemory() error {
	if u.State == "" || u.Force {
		return nil
	}
	last, file, err := site.ReadUnverifiedAs(u.folder(), memoryFile, wire.ParseHead)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			u.Log.Warnf("a restored backup would go unnoticed in this run: in %s: %v", u.folder(), err)
		}
		return nil
	}
	_, unknownKey := wire.NewKeyring(u.key).With(u.head.FormerKeys...).Verify(file.Object)
	u.remembered = &site.Head{Head: last, Document: file}
	var fault string
	switch {
	case u.head.Count() < last.Count():
		fault = fmt.Sprintf("holds %s, but this machine has signed %d", diag.Count(u.head.Count(), "record"), last.Count())
	case unknownKey != nil:
		fault = "is from before a key rotation that this machine made"
	case u.chainAt(last.Count()) != last.Chain():
		fault = fmt.Sprintf("does not hold the %s that this machine signed", diag.Count(last.Count(), "record"))
	default:
		return nil
	}
	return fmt.Errorf("%s %s for this publication; %w", u.Site, fault, ErrRestored)
}

// chainAt returns the site's chain at a position, or zero if it cannot be read.
func (u *update) chainAt(position int64) wire.Chain {
	chain, inHead := u.head.ChainAt(position)
	if inHead || position == 0 {
		return chain
	}
	number := (position - 1) / int64(u.discovery.PageSize)
	if page, _, err := site.ReadUnverifiedAs(u.Site, wire.PagePath(number), wire.ParsePage); err == nil {
		chain, _ = page.ChainAt(position)
	}
	return chain
}

// remember keeps the head of u, which is now in place. One that differs from the
// kept head only in its date would refuse nothing more, and is spared the write.
func (u *update) remember() {
	kept := u.remembered
	if u.State == "" || kept != nil && kept.Count() == u.head.Count() && kept.Signer.Kid == u.key.Kid {
		return
	}
	head, err := os.ReadFile(u.Site.Path(wire.HeadPath))
	if err == nil {
		err = os.MkdirAll(string(u.folder()), 0o700)
	}
	if err == nil {
		err = durable.WriteFile(u.folder().Path(memoryFile), head)
	}
	if err != nil {
		u.Log.Warnf("cannot keep the head, so a restored backup would go unnoticed: %v", err)
	}
}
