package deploy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// otherPaths are the files of a site besides its head and pages.
var otherPaths = []string{wire.DiscoveryPath, wire.SourcesPath, wire.SpecPath, wire.LandingPath}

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

	others := map[string][]byte{wire.DiscoveryPath: document.Raw}
	_, document, err = site.ReadAs(r.Site, wire.SourcesPath, r.ring, wire.ParseSources)
	if err == nil {
		others[wire.SourcesPath] = document.Raw
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, path := range []string{wire.SpecPath, wire.LandingPath} {
		others[path], err = os.ReadFile(r.Site.Path(path))
		if err != nil {
			return nil, err
		}
	}
	return others, nil
}

func (r *run) checkClock() error {
	if now := time.Now(); r.head.GeneratedAt.Ahead(now) {
		return diag.Hint(
			fmt.Errorf("the clock reads %s, but the head of %s is dated %s", wire.Floor(now), r.Site, r.head.GeneratedAt),
			"consumers would call that head stale; set the clock that is wrong, and publish again")
	}
	return nil
}

// statPages returns the size and date of each page, through symbolic links.
func (r *run) statPages() ([]fs.FileInfo, error) {
	var pages []fs.FileInfo
	for n := range r.head.LastPage + 1 {
		info, err := os.Stat(r.Site.Path(wire.PagePath(n)))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is missing", wire.PagePath(n))
		} else if err != nil {
			return nil, err
		}
		pages = append(pages, info)
	}
	return pages, nil
}
