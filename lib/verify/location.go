package verify

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/release"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/verify/internal/remote"
	"github.com/rsas-feed/rsas/lib/wire"
)

// location is where a site is.
type location struct {
	site.Store
	// web is nil for a directory.
	web *remote.Site
	// name has no credentials, and is the same however the site was named.
	name string
}

// siteRoot strips the name of a site's head, discovery or landing file. The
// discovery file is not read: nothing in it may be trusted, and its link to
// the head is fixed.
func siteRoot(path string) string {
	for _, file := range []string{wire.HeadPath, wire.DiscoveryPath, wire.LandingPath} {
		if strings.HasSuffix("/"+path, "/"+file) {
			return strings.TrimSuffix(path, file)
		}
	}
	return path
}

func (f *Follower) locate() (*location, error) {
	if !strings.Contains(f.Location, "://") {
		dir := site.Dir(filepath.Clean(siteRoot(filepath.ToSlash(f.Location))))
		if !dir.Has(wire.HeadPath) {
			return nil, diag.Hint(diag.Usage.Errorf("%s is not a site: it has no %s", dir, wire.HeadPath),
				"give the site's top directory, or its URL starting with https://")
		}
		return &location{Store: dir, name: dir.Real()}, nil
	}
	u, err := links.ParseWeb(f.Location)
	if err != nil {
		return nil, diag.Hint(diag.Usage.Errorf("the location is not a valid http(s) URL"),
			"give a site's directory or its URL")
	}
	u.Path, u.RawPath, u.Fragment = strings.TrimSuffix(siteRoot(u.Path), "/")+"/", "", ""
	web := remote.New(u, release.UserAgent("rsas-verify", f.Contact))
	if f.adjust != nil {
		f.adjust(web)
	}
	return &location{Store: web, web: web, name: (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()}, nil
}
