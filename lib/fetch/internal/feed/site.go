package feed

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
)

// itemLinks is all that could serve as an item's link.
type itemLinks struct {
	pages, enclosures, media, comments []value
	permalink                          string
	id                                 string // in Atom
}

// site is what a feed says of where it belongs, which its items' links depend on.
type site struct {
	location, home *url.URL
	// base, if set, stands in for the location as the base of relative links.
	base   *url.URL
	hosts  []string
	budget *budget
}

// newSite takes the addresses of the feed's home page and of the feed itself.
func newSite(location *url.URL, b *budget, home, self value) *site {
	s := &site{location: location, budget: b}
	if location != nil {
		s.addHost(location.Scheme + "://" + location.Host)
	}
	s.addHost(address(self))
	// A feed that leaves the scheme off its items' links leaves it off its own too.
	if name, _, _ := strings.Cut(home.text, "/"); isDomain(name) {
		s.addHost("https://" + name)
	}
	if link := s.resolve(home); link != "" {
		s.home, _ = url.Parse(link)
		s.addHost(link)
	}
	if location == nil { // a local file says where it is from
		own, _ := links.ParseWeb(address(self))
		s.base = cmp.Or(s.home, own)
	}
	return s
}

func isDomain(name string) bool {
	const longest = 253
	if len(name) > longest || strings.ContainsAny(name, ":?#") {
		return false
	}
	suffix, listed := publicsuffix.PublicSuffix(strings.ToLower(name))
	return listed && len(name) > len(suffix)+1
}

func (s *site) addHost(link string) {
	if host, _ := links.Loose(link); host != "" {
		s.hosts = append(s.hosts, host)
	}
}

// setLinks gives an item its links.
func (s *site) setLinks(c *item.Content, l itemLinks) {
	c.Enclosure, c.Comments = s.resolve(l.enclosures...), s.resolve(l.comments...)
	c.Link = s.resolve(l.pages...)
	if c.Link == "" {
		c.Link = cmp.Or(links.Clean(l.permalink), c.Enclosure, s.ownPage(l.id), s.resolve(l.media...))
	}
}

// ownPage returns an id as a link if it names a page of the site, other than its front page.
func (s *site) ownPage(id string) string {
	link := links.Clean(id)
	if host, rest := links.Loose(link); rest != "" && slices.Contains(s.hosts, host) {
		return link
	}
	return ""
}

// resolve returns the first of these references that makes an http(s) link.
func (s *site) resolve(refs ...value) string {
	for _, v := range refs {
		if len(v.text) > links.MaxLength {
			continue
		}
		ref, base := stripControls(v.text), v.base
		if !links.IsWeb(ref) && ref != "" {
			base = s.baseFor(v)
			ref = s.withScheme(ref, base)
		}
		if link := links.Resolve(base, ref); link != "" {
			return link
		}
	}
	return ""
}

// baseFor returns nil once the budget is spent.
func (s *site) baseFor(v value) *url.URL {
	switch {
	case s.budget.spend(size(s.base)+size(v.base)) != nil:
		return nil
	case s.base == nil:
		return v.base
	case v.base == s.location: // no xml:base applies
		return s.base
	}
	return s.base.ResolveReference(v.base)
}

// withScheme completes a reference that starts with the site's host or one below it,
// which no one means as a relative path.
func (s *site) withScheme(ref string, base *url.URL) string {
	scheme := "https"
	if known := cmp.Or(s.home, base); known != nil && known.Scheme == "http" {
		scheme = "http"
	}
	whole := scheme + "://" + ref
	host, _ := links.Loose(whole)
	isOwn := func(own string) bool { return host == own || strings.HasSuffix(host, "."+own) }
	if strings.ContainsAny(host, ".:") && slices.ContainsFunc(s.hosts, isOwn) {
		return whole
	}
	return ref
}

// address returns a reference as an http(s) address to ask for, with nothing taken out, or else "".
func address(v value) string {
	u, err := url.Parse(stripControls(v.text))
	if err != nil || v.text == "" || len(v.text) > links.MaxLength {
		return ""
	}
	if v.base != nil {
		u = v.base.ResolveReference(u)
	}
	u, err = links.ParseWeb(u.String())
	if err != nil {
		return ""
	}
	return u.String()
}

func stripControls(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' {
			return -1
		}
		return r
	}, s)
}
