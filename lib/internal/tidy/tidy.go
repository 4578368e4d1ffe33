// Package tidy gives a record the link that this release would publish for it.
//
// It is applied to new items and to archived records alike, so an item that an earlier release published with a
// tracking parameter or a private link is still recognised.
package tidy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Masked ends the host of a guid that stands in for a private link.
const Masked = ".invalid"

var (
	localDomains = []string{"localhost", "localdomain", "local", "internal", "lan", "home", "corp"}
	carrierNAT   = netip.MustParsePrefix("100.64.0.0/10")
)

// Link cleans a record's link, and drops it if it is private and the feed is public. An item that was known by such
// an address keeps its path in the guid, under a host that leads nowhere.
func Link(r *wire.Record) {
	r.Link = links.Clean(r.Link)
	if !IsPrivate(r.Link) || !links.IsWeb(r.FeedURL) || IsPrivate(r.FeedURL) {
		return
	}
	r.GUID, r.Link = cmp.Or(r.GUID, r.Link), ""
	if IsPrivate(r.GUID) {
		host, rest := links.Loose(links.Clean(r.GUID))
		sum := sha256.Sum256([]byte(host))
		r.GUID = links.Clean(fmt.Sprintf("http://%x%s/%s", sum[:4], Masked, rest))
	}
}

// IsPrivate reports a link whose host, as it is written, is of one machine or one local network.
func IsPrivate(link string) bool {
	if !links.IsWeb(link) {
		return false
	}
	_, host, _ := strings.Cut(link, "://")
	host = host[:strings.IndexAny(host+"/", "/?#")]
	host = host[strings.LastIndexByte(host, '@')+1:]
	host = strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
	_, domain, dotted := strings.CutLast(host, ".")
	if isName := dotted && strings.IndexFunc(domain, unicode.IsLetter) == 0; isName {
		return slices.Contains(localDomains, domain) || strings.HasSuffix(host, ".home.arpa")
	}
	// What is not an address is now a bare name, or a short form such as 127.1.
	address, _ := netip.ParseAddr(host)
	return !address.IsGlobalUnicast() || address.IsPrivate() || carrierNAT.Contains(address.Unmap())
}
