package mint

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"

	"github.com/rsas-feed/rsas/lib/wire"
)

// straighten gives every style of quotation mark one form.
func straighten(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("'‘’‚‛‹›“”„‟«»`´′″＂＇「」『』", r) {
			return '"'
		}
		return r
	}, s)
}

// revise returns the revision that follows held when the feed shows next, or nil if it would tell a consumer nothing.
//
// A revision replaces the earlier ones whole, so it keeps the members that have gone missing from the feed: they are
// far more often a scraper's bad day than an edit.
func revise(held *wire.Record, next wire.Record) *wire.Record {
	next.ID, next.Rev = held.ID, held.Rev+1
	if next.Link == "" || isLoopback(next.Link) && held.Link != "" && !isLoopback(held.Link) {
		next.Link = held.Link
	}
	next.Title = cmp.Or(next.Title, held.Title)
	newSummary := next.Summary != "" && straighten(next.Summary) != straighten(held.Summary)
	if !newSummary && straighten(next.Title) == straighten(held.Title) && trimSlash(next.Link) == trimSlash(held.Link) {
		return nil
	}
	if held.Summary != held.Title { // which would now be a stale copy of it
		next.Summary = cmp.Or(next.Summary, held.Summary)
	}
	next.PublishedAt = cmp.Or(next.PublishedAt, held.PublishedAt)
	shrink(&next)
	return &next
}

// trimSlash removes the slash that ends a link's path.
func trimSlash(link string) string {
	end := strings.IndexAny(link+"?", "?#")
	return strings.TrimRight(link[:end], "/") + link[end:]
}

// isLoopback reports a link such as a site gets when it is built for a preview.
func isLoopback(link string) bool {
	u, err := url.Parse(link)
	if err != nil {
		return false
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || address.IsUnspecified() || strings.HasSuffix("."+host, ".localhost")
}
