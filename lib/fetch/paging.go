package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	// maxPages is how many older pages are read to close one gap.
	maxPages = 10
	// maxTries is how many polls try to close a gap that a passing fault keeps open.
	maxTries = 4
)

// errPassing marks a fault that the next poll may not meet.
var errPassing = errors.New("the fault may pass")

// pager reads a feed's older pages until one overlaps an earlier poll.
type pager struct {
	*baseline
	// first is the response with the newest page.
	first  *client.Response
	newest *page
	// from is the response with the last page that was read, and last is that page.
	from *client.Response
	last *page

	// The items wait in parts, since many sources may be paging at once.
	parts []buffered
	size  int
	seen  []itemMarks
	urls  []string
	// reachedPrevious and closed are set once a page overlaps the previous poll, and the far side of any open gap.
	reachedPrevious, closed bool
}

func (p *poll) newPager(r *client.Response, newest *page, before *baseline) (*pager, error) {
	g := &pager{baseline: before, first: r, newest: newest, from: r, last: newest, reachedPrevious: !before.leavesGap}
	if r.URL != nil {
		g.urls = []string{links.RequestKey(r.URL)}
	}
	if err := g.add(newest.Items, newest.itemMarks()); err != nil {
		return nil, err
	}
	return g, nil
}

func (g *pager) add(items []item.Content, theirMarks []itemMarks) error {
	lines, err := encode(items)
	if err != nil {
		return err
	}
	if g.size > 0 && g.size+len(lines) > feed.MaxBytes {
		return errors.New("the older pages are too large")
	}
	part, err := g.buffers.put(lines)
	if err != nil {
		return err
	}
	g.parts, g.seen = append(g.parts, part), append(g.seen, theirMarks...)
	g.size += len(lines)
	return nil
}

// readOlderPages goes back as far as it must or can, and ends the poll.
func (g *pager) readOlderPages(ctx context.Context) {
	var obstacle error
	for !g.closed && obstacle == nil && ctx.Err() == nil {
		var next *url.URL
		next, obstacle = g.nextAddress()
		if obstacle != nil {
			break
		}
		g.urls = append(g.urls, links.RequestKey(next))
		request := client.Request{Source: g.source, URL: next, Cookies: g.from.Cookies, StayOnHost: true}
		g.client.Get(ctx, request, func(r *client.Response, err error) {
			g.compute(ctx, func() { obstacle = g.receiveOlder(r, err) })
		})
	}
	g.compute(ctx, func() {
		if err := g.end(obstacle); err != nil {
			g.fail(g.first, err)
		}
	})
}

func (g *pager) nextAddress() (next *url.URL, err error) {
	own := g.first.URL
	switch {
	case own == nil || g.last.Older == "" && !g.newest.WordPress:
		return nil, errors.New("the feed has no older page")
	case len(g.urls) > maxPages:
		return nil, fmt.Errorf("%d older pages do not reach it", maxPages)
	case g.last.Older == "":
		next = withQuery(own, "paged="+strconv.Itoa(len(g.urls)+1))
	default:
		next, err = client.Follow(g.from.URL, g.last.Older)
	}
	if err != nil {
		return nil, errors.New("the link to the older page is not an http(s) URL")
	}
	if links.Host(next) != links.Host(own) && links.Host(next) != g.source.Host() {
		if next.RawQuery == "" {
			return nil, fmt.Errorf("the older page was not read: %w", client.ErrOffHost)
		}
		next = withQuery(own, next.RawQuery) // Blogger names its own host, and the blog's takes the same query
	}
	if slices.Contains(g.urls, links.RequestKey(next)) {
		return nil, errors.New("the older pages repeat")
	}
	return next, nil
}

// withQuery returns an address with more parameters, in place of any that it has by the same names.
func withQuery(address *url.URL, query string) *url.URL {
	added, _ := url.ParseQuery(query)
	kept := slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return parameter == "" || added.Has(name)
	})
	next := address.Clone()
	next.RawQuery = strings.Join(append(kept, query), "&")
	return next
}

// receiveOlder takes an older page, and returns why no further one can be read, if none can.
func (g *pager) receiveOlder(r *client.Response, err error) (obstacle error) {
	if err == nil && r.Body == nil {
		err = errors.New("it is not modified, by the source's own headers")
	}
	if err == nil {
		err = g.read(r, func(older *page) error {
			obstacle = g.takeOlder(r, older)
			return nil
		})
	}
	if err == nil {
		return obstacle
	}
	err = fmt.Errorf("the older page was not read: %w", err)
	if final := r.Status >= 300 && r.Status < 500 && !errors.Is(err, client.ErrBusy); final {
		return err
	}
	return diag.Mark(err, errPassing)
}

func (g *pager) takeOlder(r *client.Response, older *page) error {
	// A newer page may have had some of the items, as when the feed moves between
	// two requests. One mark in common may be chance, unless it is the only one.
	var items []item.Content
	var theirMarks []itemMarks
	seen := setOf(g.seen...)
	for i, own := range older.itemMarks() {
		if n := seen.count(own); n == 0 || n < min(2, len(setOf(own))) {
			items, theirMarks = append(items, older.Items[i]), append(theirMarks, own)
		}
	}
	// The newest page of an archive may hold only entries that the feed still shows.
	if len(items) == 0 && !g.last.Archived {
		return errors.New("the older pages repeat or are empty")
	}
	if err := g.add(items, theirMarks); err != nil {
		return err
	}
	g.reachedPrevious = g.reachedPrevious || g.reaches(older)
	g.closed = g.reachedPrevious
	if g.gapIsOpen() {
		g.closed = g.accepted.BeforeGap.recognized(older.itemMarks()) > 0
	}
	older.Items = nil
	g.from, g.last = r, older
	return nil
}

// end makes one poll of all the pages. If the gap is still open, obstacle says why.
func (g *pager) end(obstacle error) error {
	all := &page{Title: g.newest.Title, digest: g.newest.digest}
	for _, part := range g.parts {
		lines, err := g.buffers.take(part)
		if err != nil {
			return err
		}
		items, _ := decode(lines)
		all.Items = append(all.Items, items...)
	}
	if err := g.settle(g.first, all, g.baseline); err != nil || g.asked.Held != "" {
		return err
	}
	switch {
	case obstacle == nil:
		g.Log.Notef("%s: closed a gap by reading %s", g.source.ID, diag.Count(len(g.parts)-1, "older page"))
	case !g.reachedPrevious:
		g.flagGap(wire.Ceil(g.first.Finished), "no item is left from the previous poll, and %v; "+
			"some may have gone by unseen, so %s", obstacle, g.gapAdvice())
	}
	a := g.accepted
	a.Tries++
	switch {
	case !errors.Is(obstacle, errPassing) || a.Tries >= maxTries:
		a.BeforeGap, a.Tries = nil, 0
	case len(a.BeforeGap) > 0:
	case g.unpublished || len(g.previous) == 0:
		a.BeforeGap = g.archived
	default:
		a.BeforeGap = g.previous
	}
	return nil
}

func (g *pager) gapAdvice() string {
	if _, byMaxAge := g.asked.dueAt(g.source); byMaxAge {
		return "write an interval on this source, which wins over the host's Cache-Control: max-age"
	}
	return "shorten its interval, or set replaced = true if the feed is replaced whole each time"
}
