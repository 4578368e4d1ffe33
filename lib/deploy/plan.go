package deploy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// otherPaths are the files of a site besides its head and pages.
var otherPaths = []string{wire.DiscoveryPath, wire.SourcesPath, wire.SpecPath, wire.LandingPath}

// plan stages what the host should have, or says why it must be left alone.
func (r *run) plan(ctx context.Context) error {
	if err := r.Site.Check(); err != nil {
		return err
	}
	files, err := r.readSite()
	if err != nil {
		return r.Site.Damaged(err)
	}
	var ours []fs.FileInfo // of each page, through symbolic links
	for n := range r.head.LastPage + 1 {
		info, err := os.Stat(r.Site.Path(wire.PagePath(n)))
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s is missing", wire.PagePath(n))
		}
		if err != nil {
			return r.Site.Damaged(err)
		}
		ours = append(ours, info)
	}
	if now := time.Now(); r.head.GeneratedAt.Ahead(now) {
		return diag.Hint(
			fmt.Errorf("the clock reads %s, but the head of %s is dated %s", wire.Floor(now), r.Site, r.head.GeneratedAt),
			"consumers would call that head stale; set the clock that is wrong, and publish again")
	}

	if err := r.survey(ctx); err != nil {
		return err
	}
	first, err := r.firstUnsettled(ctx, ours)
	if err != nil {
		return err
	}
	if err := r.planPages(ctx, first); err != nil {
		return err
	}
	for _, path := range otherPaths {
		if data, ok := files[path]; ok {
			if err := r.stage(path, data); err != nil {
				return err
			}
		}
	}
	return r.stage(wire.HeadPath, r.head.Raw)
}

// readSite verifies the site's head and returns its other files, by path.
//
// The key is the one that the site's discovery document names. That finds
// damage, which is all that a tool without a pin can do.
func (r *run) readSite() (map[string][]byte, error) {
	discovery, document, err := site.ReadUnverifiedAs(r.Site, wire.DiscoveryPath, wire.ParseDiscovery)
	if err != nil {
		return nil, err
	}
	active := slices.IndexFunc(discovery.Keys, func(k wire.Key) bool { return k.Status == "active" })
	if active < 0 {
		return nil, fmt.Errorf("%s: no key is active", wire.DiscoveryPath)
	}
	key, err := keys.NewPublic(discovery.Keys[active].Kid, discovery.Keys[active].Key)
	pins := wire.NewKeyring(key)
	if err == nil {
		_, err = pins.Verify(document.Object)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", wire.DiscoveryPath, err)
	}
	r.head, err = site.ReadHead(r.Site, pins)
	if err != nil {
		return nil, err
	}
	r.ring = r.head.Ring(pins)

	files := map[string][]byte{wire.DiscoveryPath: document.Raw}
	_, document, err = site.ReadAs(r.Site, wire.SourcesPath, r.ring, wire.ParseSources)
	if err == nil {
		files[wire.SourcesPath] = document.Raw
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, path := range []string{wire.SpecPath, wire.LandingPath} {
		files[path], err = os.ReadFile(r.Site.Path(path))
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// survey lists the host, fetches its files that are not pages, and checks its head.
func (r *run) survey(ctx context.Context) error {
	entries, err := r.Host.List(ctx)
	if err != nil {
		return fmt.Errorf("cannot list %s: %w", r.Host, err)
	}
	headless := true
	for _, e := range entries {
		if n, ok := wire.PageNumber(path.Base(e.Path)); ok && e.Path == wire.PagePath(n) {
			r.listed[n] = e
		} else if e.Path == wire.HeadPath {
			headless, r.deployed = false, e.ModTime
		}
	}
	if err := r.fetch(ctx, append([]string{wire.HeadPath}, otherPaths...)); err != nil {
		return err
	}
	if headless != r.hostLacks(wire.HeadPath) {
		return r.disagrees(wire.HeadPath)
	} else if headless {
		return nil
	}
	r.theirHead, r.headFault = site.ReadHeadUnverified(r.fetched)
	if r.headFault == nil {
		_, r.headFault = site.DecodeHead(r.theirHead.Raw, r.ring)
	}
	r.damaged[wire.HeadPath] = r.headFault != nil
	return r.checkHead(r.theirHead)
}

// checkHead makes the checks of the host's head that need no page.
func (r *run) checkHead(theirs *site.Head) error {
	_, unknownKey := errors.AsType[wire.UnknownKidError](r.headFault)
	switch {
	case theirs == nil:
		return nil
	// A bad signature is taken for damage only if the head's records are the site's.
	case unknownKey, r.headFault != nil && (theirs.Count() == 0 || theirs.Count() > r.head.Count()),
		!site.Agree(theirs.Span, r.head.Span):
		return r.contradicted()
	case theirs.Count() > r.head.Count():
		return diag.Mark(fmt.Errorf("%s, with %s, does not extend the site at %s, which has %d",
			r.Site, diag.Count(r.head.Count(), "record"), r.Host, theirs.Count()), ErrAhead)
	// As for a consumer, a date in the future orders nothing, and a rotation outranks any date.
	case theirs.Count() == r.head.Count() && theirs.GeneratedAt.Sub(r.head.GeneratedAt) > 0 &&
		r.headFault == nil && !theirs.GeneratedAt.Ahead(time.Now()) && theirs.Signer.Kid == r.head.Signer.Kid:
		return diag.Mark(fmt.Errorf("the head at %s, dated %s, is newer than that of %s, dated %s",
			r.Host, theirs.GeneratedAt, r.Site, r.head.GeneratedAt), ErrAhead)
	}
	return nil
}

// contradicted reports a head at the host that is not from the site's history.
func (r *run) contradicted() error {
	err := fmt.Errorf("%s does not extend the site at %s, and consumers would find that history was rewritten",
		r.Site, r.Host)
	if r.headFault != nil {
		err = fmt.Errorf("%s at %s is not a head of this publication: %w", wire.HeadPath, r.Host, r.headFault)
	}
	return diag.Mark(err, ErrOtherHistory)
}

func (r *run) disagrees(path string) error {
	return fmt.Errorf("%s lists one thing for %s and serves another; it is failing, or being written to", r.Host, path)
}
