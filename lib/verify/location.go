package verify

import (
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

func isURL(place string) bool { return strings.Contains(place, "://") }

// withoutSecrets is for naming a path that may be a URL typed without its scheme.
func withoutSecrets(path string) string {
	path, _, _ = strings.Cut(path, "?")
	if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, "@") {
		return path[strings.LastIndex(first, "@")+1:]
	}
	return path
}

func (r *run) locate(place string) (*location, error) {
	if !isURL(place) && place != "" {
		dir := site.Dir(filepath.Clean(siteRoot(filepath.ToSlash(place))))
		if !dir.Has(wire.HeadPath) {
			return nil, diag.Hint(
				diag.Usage.Errorf("%s is not a site: it has no %s", withoutSecrets(string(dir)), wire.HeadPath),
				"give the site's top directory, or its URL starting with https://")
		}
		return &location{Store: dir, name: dir.Real()}, nil
	}
	u, err := links.ParseWeb(place)
	if err != nil {
		return nil, diag.Hint(diag.Usage.Errorf("a location is not a valid http(s) URL"),
			"give a site's directory or its URL")
	}
	u.Path, u.RawPath, u.Fragment = strings.TrimSuffix(siteRoot(u.Path), "/")+"/", "", ""
	web := remote.New(r.ctx, u, r.Client, release.UserAgent("rsas-verify", r.Contact))
	r.onClose(web.Close)
	return &location{Store: web, web: web, name: remote.Name(u)}, nil
}
