package wire

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/keys"
)

const maxURL = 2000

// Discovery describes a publication. It is never a source of trust.
type Discovery struct {
	Title string `json:"title"`
	// URL is the site's public address; see [SiteRoot].
	URL         string `json:"url,omitzero"`
	Description string `json:"description,omitzero"`
	// Contact is where to send a takedown request.
	Contact  string `json:"contact,omitzero"`
	PageSize int    `json:"page_size"`
	Keys     []Key  `json:"keys"`
}

// ParseDiscovery reads a discovery document.
func ParseDiscovery(o Object) (*Discovery, error) {
	f := open(o, TypeDiscovery)
	d := &Discovery{
		Title:       f.text("title", optional),
		URL:         f.text("url", optional),
		Description: f.text("description", optional),
		Contact:     f.text("contact", optional),
		PageSize:    int(f.integer("page_size", 1, MaxPageSize)),
	}
	f.list("keys", required, &d.Keys)
	f.text("feed", required)
	return d, f.err
}

// SiteRoot checks an address that is to be published as a site's, and returns
// the root that it names, ending in a slash. Its errors do not quote the
// address, which may hold a secret.
func SiteRoot(address string) (string, error) {
	address = strings.TrimSpace(address)
	u, err := links.ParseWeb(address)
	switch {
	case err != nil:
		return "", fmt.Errorf("is %w", err)
	case u.User != nil || strings.ContainsAny(address, "?#"):
		return "", errors.New("has a user name, a query or a fragment")
	case len(address) > maxURL:
		return "", fmt.Errorf("is longer than the limit of %d bytes", maxURL)
	case !utf8.ValidString(address) || strings.ContainsFunc(address, needsEscape):
		return "", errors.New("has a space, a backslash or an invisible character that is not percent-encoded")
	}
	for _, file := range []string{HeadPath, LandingPath, DiscoveryPath} {
		address = strings.TrimSuffix(address, "/"+file)
	}
	return strings.TrimRight(address, "/") + "/", nil
}

func needsEscape(r rune) bool { return r == ' ' || r == '\\' || !unicode.IsPrint(r) }

// SetKeys lists the active key and the retired ones.
func (d *Discovery) SetKeys(active keys.Public, retired []keys.Public) {
	d.Keys = append(keyList([]keys.Public{active}, "active"), keyList(retired, "retired")...)
}

// SigningInput returns what the key named kid is to sign.
func (d *Discovery) SigningInput(kid string) (SigningInput, error) {
	return signingInputOf(kid, struct {
		Envelope
		*Discovery
		Feed string `json:"feed"`
		Spec string `json:"spec"`
	}{Envelope{Version, TypeDiscovery}, d, "../" + HeadPath, "../" + SpecPath})
}
