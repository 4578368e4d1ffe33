package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	// maxPages is how many older pages are read to close one gap.
	maxPages = 10
	// maxTries is how many polls try to close a gap that a passing fault keeps open.
	maxTries = 4
)

// pager reads a feed's older pages until one overlaps an earlier poll.
type pager struct {
	*poll
	// feed is the response with the newest page, whose lines wait in parts[0].
	feed   *client.Response
	newest *page
	goal   marks

	parts []buffered
	size  int
	items [][4]uint64
	asked []string
}

// closeGap starts to page back from the newest page, and returns the first request, if there is one.
func (p *poll) closeGap(r *client.Response, newest *page, goal marks) *client.Request {
	p.pager = &pager{poll: p, feed: r, newest: newest, goal: goal}
	if err := p.pager.add(newest.lines, newest.itemMarks()); err != nil {
		p.fail(r, err)
		return nil
	}
	newest.lines, newest.brief = nil, nil
	if r.URL != nil {
		p.pager.asked = []string{links.RequestKey(r.URL)}
	}
	return p.pager.after(newest, r.Cookies)
}

func (g *pager) add(lines []byte, items [][4]uint64) error {
	part, err := g.buffers.put(lines)
	g.parts = append(g.parts, part)
	g.size += len(lines)
	g.items = append(g.items, items...)
	return err
}

// after returns the request for the page that is older than last, or ends the poll.
func (g *pager) after(last *page, cookies http.CookieJar) *client.Request {
	next, err := g.address(last)
	if err != nil {
		g.end(err, false)
		return nil
	}
	g.asked = append(g.asked, links.RequestKey(next))
	return &client.Request{Source: g.source, URL: next, Cookies: cookies, StayOnHost: true}
}

func (g *pager) address(last *page) (next *url.URL, err error) {
	switch {
	case last.url == nil || last.older == "" && !g.newest.wordPress:
		return nil, errors.New("the feed has no older page")
	case len(g.parts) > maxPages:
		return nil, fmt.Errorf("%d older pages do not reach it", maxPages)
	case last.older == "":
		next = wordPressPage(g.feed.URL, len(g.parts)+1)
	default:
		next, err = client.Follow(last.url, last.older)
	}
	switch {
	case err != nil:
		return nil, errors.New("the link to the older page is not an http(s) URL")
	case links.Host(next) != links.Host(g.feed.URL) && links.Host(next) != g.source.Host():
		return nil, fmt.Errorf("the older page was not read: %w", client.ErrOffHost)
	case slices.Contains(g.asked, links.RequestKey(next)):
		return nil, errors.New("the older pages repeat")
	}
	return next, nil
}

func wordPressPage(feed *url.URL, n int) *url.URL {
	query := slices.DeleteFunc(strings.Split(feed.RawQuery, "&"), func(parameter string) bool {
		return parameter == "" || strings.HasPrefix(parameter, "paged=")
	})
	next := *feed
	next.RawQuery = strings.Join(append(query, "paged="+strconv.Itoa(n)), "&")
	return &next
}

// receive takes an older page, and returns the request for the next, if that is needed.
func (g *pager) receive(r *client.Response, err error) *client.Request {
	var older *page
	if err == nil && r.Body == nil {
		err = errors.New("it is not modified, by the source's own headers")
	}
	if err == nil {
		older, err = g.parse(r)
	}
	if err != nil {
		final := r.Status >= 300 && r.Status < 500 && !errors.Is(err, client.ErrBusy)
		g.end(fmt.Errorf("the older page was not read: %w", err), !final)
		return nil
	}
	lines, items := g.unseen(older)
	switch {
	case g.size+len(lines) > feed.MaxBytes:
		err = errors.New("the older pages are too large")
	case len(items) == 0:
		err = errors.New("the older pages repeat or are empty")
	default:
		err = g.add(lines, items)
	}
	if err != nil || g.goal.shared(older) > 0 {
		g.end(err, false)
		return nil
	}
	return g.after(older, r.Cookies)
}

// unseen leaves out the items that a newer page had, as happens when the feed
// moves between two requests. One mark in common may be chance, unless it is the only one.
func (g *pager) unseen(older *page) (lines []byte, items [][4]uint64) {
	seen, rest := marksOf(g.items), older.itemMarks()
	for line := range bytes.Lines(older.lines) {
		own := rest[0]
		rest = rest[1:]
		if n := seen.count(own); n == 0 || n < min(2, len(marksOf([][4]uint64{own}))) {
			lines = append(lines, line...)
			items = append(items, own)
		}
	}
	return lines, items
}

// end makes one poll of all the pages. If the gap is still open, why says why.
func (g *pager) end(why error, passing bool) {
	lines := make([]byte, 0, g.size)
	for i, part := range g.parts {
		data, err := g.buffers.take(part)
		if err != nil {
			g.fail(g.feed, err)
			return
		}
		lines = append(lines, data...)
		if i == 0 {
			g.newest.lines = lines
		}
	}
	h := &g.History
	h.Tries++
	switch {
	case why == nil:
		g.Log.Notef("%s: closed a gap by reading %s", g.source.ID, diag.Count(len(g.parts)-1, "older page"))
	case h.Tries == 1 || !g.reachedBy(h.Marks):
		g.gap, h.GapAt = true, wire.Ceil(g.feed.Finished)
		g.warn("possible gap: no item is left from the previous poll, and %v; "+
			"some may have gone by unseen, so shorten its interval", why)
	}
	if why != nil && passing && h.Tries < maxTries {
		h.BeforeGap = g.goal
	} else {
		h.BeforeGap, h.Tries = nil, 0
	}
	g.succeed(g.feed, g.newest, lines)
}

// reachedBy reports whether any item of any page has one of the marks.
func (g *pager) reachedBy(all marks) bool {
	return slices.ContainsFunc(g.items, func(own [4]uint64) bool { return all.count(own) > 0 })
}
