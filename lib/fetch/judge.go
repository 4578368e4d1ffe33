package fetch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/filter"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
)

// Without max_items, a poll is a flood if it has more than floodItems items and
// more than floodFactor times the most that the source has had.
const (
	floodItems  = 200
	floodFactor = 4
)

// baseline is what a poll that changed is judged against.
type baseline struct {
	*poll
	// previous marks the items of the accepted poll that will leave the feed in their turn.
	previous marks
	// archived marks the source's records, if they were needed.
	archived marks
	// archiveAlone is set if being in the previous poll does not show that an item was published.
	archiveAlone bool
	// most is the most items in any poll, and 0 before the first with items.
	most int

	// These are about the newest page.
	leavesGap bool
	takeover  *doubt
}

// doubt is why a poll is held: for the curator, and as a note in its file's name.
type doubt struct{ reason, note string }

const (
	takeoverNote = "takeover"
	floodNote    = "flood-of-%d"
)

// recall sets the newest page against the accepted poll, and against the archive where that poll will not do.
func (p *poll) recall(newest *page) *baseline {
	stored, _ := p.stored()
	last := new(page)
	last.Items, _ = decode(stored)
	b := &baseline{poll: p, previous: setOf(last.itemMarks()[last.pinned():]...), most: p.accepted.Most}
	if len(newest.Items) == 0 {
		return b
	}
	b.consultArchive(last, newest)
	known := len(b.previous) > 0 || len(b.archived) > 0
	if known && !b.reaches(newest) {
		b.leavesGap = !p.source.Replaced
		b.takeover = p.checkTakeover(last, newest)
	}
	return b
}

func (b *baseline) consultArchive(last, newest *page) {
	id := b.source.ID
	if b.publication == nil || b.publication.neverPolled(id) {
		return
	}
	polledElsewhere := b.publication.sources[id].LastSuccessAt.Sub(b.asked.SuccessAt) > 0
	inDoubt := len(b.previous) == 0 || polledElsewhere && !b.reaches(newest)
	if b.box != nil && !inDoubt {
		return
	}
	records := b.publication.archive()[id]
	if records == nil {
		return
	}
	b.archived = setOf(records.items...)
	if b.box == nil {
		// What was printed may not have been published. But if nothing of the previous
		// poll was, and the site knows of that poll, a filter in the pipeline dropped it all.
		b.archiveAlone = b.archived.recognized(last.itemMarks()) > 0 || b.publication.isBefore(id, b.accepted.At)
	}
	if b.most == 0 {
		b.most = max(records.largestPoll(), b.archived.recognized(newest.itemMarks()), b.droppedBefore(newest.Items))
	}
}

// reaches reports whether a page goes back to an item that has been dealt with.
func (b *baseline) reaches(p *page) bool {
	if !b.archiveAlone && b.previous.recognized(p.itemMarks()) > 0 {
		return true
	}
	if len(b.archived) == 0 {
		return false
	}
	scrolling := p.Items[p.pinned():]
	return b.archived.recognized(marksOfEach(b.sift(scrolling).Kept)) > 0 || b.droppedBefore(scrolling) > 0
}

// droppedBefore counts the items that were in the feed at the last poll, and that the registry keeps out of the archive.
func (b *baseline) droppedBefore(items []item.Content) int {
	lastPoll := b.publication.sources[b.source.ID].LastSuccessAt.Std()
	var earlier []item.Content
	for _, c := range items {
		date, _ := c.Published()
		if date.Equal(date.Truncate(day)) && !date.IsZero() { // it may have been any time that day
			date = date.Add(day)
		}
		if !date.IsZero() && date.Before(lastPoll) || b.previous.count(marksOfItem(&c)) > 0 {
			earlier = append(earlier, c)
		}
	}
	return len(earlier) - len(b.sift(earlier).Kept)
}

// sift returns what the registry makes of some items, with no effect.
func (b *baseline) sift(items []item.Content) filter.Result {
	result, _ := b.applyRules(items, b.origin(b.asked.SuccessAt)) // a fault is reported when they are passed on
	return result
}

// checkTakeover is for a page that has no item of the last poll. A blog that has moved keeps its
// posts' titles, one that is renamed keeps its host, and a link blog keeps its own title.
func (p *poll) checkTakeover(last, newest *page) *doubt {
	if len(last.Items) == 0 || strings.EqualFold(newest.Title, p.accepted.Title) {
		return nil
	}
	ownHost, _ := links.Loose(p.source.FeedURL)
	hosts, titles := map[string]bool{ownHost: true, "": true}, map[string]bool{}
	for _, c := range last.Items {
		host, _ := links.Loose(c.Link)
		hosts[host], titles[c.Title] = true, c.Title != ""
	}
	strange, example := 0, ""
	for _, c := range newest.Items {
		if titles[c.Title] {
			return nil
		}
		if host, _ := links.Loose(c.Link); !hosts[host] {
			strange++
			example = cmp.Or(example, host)
		}
	}
	if 2*strange < len(newest.Items) {
		return nil
	}
	reason := fmt.Sprintf("the feed may have changed hands: its title went from %.60q to %.60q, "+
		"no item is left, and it links to %.80s", p.accepted.Title, newest.Title, example)
	return &doubt{p.inert(reason), takeoverNote}
}

// doubt returns why a poll should not be signed unseen, or nil.
func (b *baseline) doubt(all *page) *doubt {
	count := len(recent(all.Items, b.source.Since))
	limit := cmp.Or(b.source.MaxItems, max(floodItems, floodFactor*b.most))
	if b.takeover != nil || b.most == 0 || count <= limit {
		return b.takeover
	}
	usual := fmt.Sprintf("it has never had more than %d", b.most)
	if b.source.MaxItems > 0 {
		usual = fmt.Sprintf("max_items is %d", b.source.MaxItems)
	}
	reason := fmt.Sprintf("the feed has %d items, and %s (max_items = %[1]d would allow them)", count, usual)
	return &doubt{reason, fmt.Sprintf(floodNote, count)}
}

// recent returns the items that are not dated before a time.
func recent(items []item.Content, since time.Time) []item.Content {
	if since.IsZero() {
		return items
	}
	return slices.DeleteFunc(slices.Clone(items), func(c item.Content) bool {
		date, _ := c.Published()
		return !date.IsZero() && date.Before(since)
	})
}
