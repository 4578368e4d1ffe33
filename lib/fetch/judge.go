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

// baseline is what a poll that changed is judged against: the accepted poll, and the archive where that will not do.
type baseline struct {
	*poll
	// last is the accepted poll, and previous marks those of its items that will leave the feed in their turn.
	last     *page
	previous marks
	// records is what the archive has of the source, and archived marks them, if they were needed.
	records  *archived
	archived marks
	// unpublished is set if being in the accepted poll does not show that an item was published.
	unpublished bool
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
	floodNote    = "flood"
)

func (p *poll) recall(newest *page) *baseline {
	stored, _ := p.stored()
	b := &baseline{poll: p, last: new(page), unpublished: p.accepted.Lost, most: p.accepted.Most}
	b.last.Items, _ = decode(stored)
	b.previous = setOf(b.last.itemMarks()[b.last.pinned():]...)
	if len(newest.Items) == 0 {
		return b
	}
	if b.needsArchive(newest) {
		b.consultArchive(newest)
	}
	if b.reaches(newest) {
		return b
	}
	hasPast := len(b.archived) > 0 || len(b.previous) > 0 && !b.unpublished
	b.leavesGap, b.takeover = hasPast && !p.source.Replaced, b.checkTakeover(newest)
	return b
}

// needsArchive spares an outbox the reading of it while the source's own state tells all.
func (b *baseline) needsArchive(newest *page) bool {
	if b.publication == nil || b.publication.neverPolled(b.source.ID) {
		return false
	}
	polledElsewhere := b.publication.lastSuccess(b.source.ID).Sub(b.asked.SuccessAt) > 0
	return b.box == nil || b.unpublished || len(b.previous) == 0 || polledElsewhere && !b.reaches(newest)
}

func (b *baseline) consultArchive(newest *page) {
	b.records = b.publication.archive()[b.source.ID]
	if b.records == nil {
		return
	}
	b.archived = setOf(b.records.items...)
	if b.box == nil {
		// What was only printed may have been lost. The one exception is a poll that the
		// site knows of and has nothing of, since a filter in the pipeline dropped it all.
		knownToSite := !b.publication.isBefore(b.source.ID, b.accepted.At)
		b.unpublished = !knownToSite || b.archived.recognized(b.last.itemMarks()) > 0
	}
	if b.most == 0 {
		b.most = max(b.records.largestPoll(), b.archived.recognized(newest.itemMarks()), b.droppedBefore(newest.Items))
	}
}

// reaches reports whether a page goes back to an item that has been dealt with.
func (b *baseline) reaches(p *page) bool {
	if !b.unpublished && b.previous.recognized(p.itemMarks()) > 0 {
		return true
	}
	if len(b.archived) == 0 {
		return false
	}
	scrolling := p.Items[p.pinned():]
	return b.archived.recognized(marksOfEach(b.sift(scrolling).Kept)) > 0 || b.droppedBefore(scrolling) > 0
}

// droppedBefore counts the items that were in the feed at the last poll, and that the registry drops.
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

// checkTakeover is for a page that leaves a gap. A blog that has moved keeps its posts'
// titles, one that is renamed keeps its host, and a link blog keeps its own title.
func (b *baseline) checkTakeover(newest *page) *doubt {
	before, now := b.last.Items, newest.Items
	titleKnown := len(before) > 0
	if !titleKnown && b.records != nil {
		before, now = b.records.latest, b.sift(now).Kept
	}
	hosts, titles := map[string]bool{}, map[string]bool{}
	for _, c := range before {
		host, _ := links.Loose(c.Link)
		hosts[host], titles[c.Title] = true, c.Title != ""
	}
	// The archive does not have the feed's title, so there a link blog is known by its many hosts.
	sameFeed := titleKnown && strings.EqualFold(newest.Title, b.accepted.Title) || !titleKnown && len(hosts) > 2
	if len(before) == 0 || sameFeed || b.previous.recognized(newest.itemMarks()) > 0 {
		return nil
	}
	ownHost, _ := links.Loose(b.source.FeedURL)
	samePosts, strangeLinks, example := 0, 0, ""
	for _, c := range now {
		if titles[c.Title] {
			samePosts++
		}
		if host, _ := links.Loose(c.Link); host != "" && host != ownHost && !hosts[host] {
			strangeLinks++
			example = cmp.Or(example, host)
		}
	}
	moved := 2*samePosts > min(len(before), len(now))
	if moved || 2*strangeLinks <= len(now) {
		return nil
	}
	reason := fmt.Sprintf("the feed may have changed hands: it is now called %.60q, "+
		"no item is left, and it links to %.80s", newest.Title, example)
	return &doubt{b.inert(reason), takeoverNote}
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
	return &doubt{reason, floodNote}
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
