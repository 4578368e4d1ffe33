package fetch

import (
	"hash/fnv"
	"slices"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/summary"
)

// maxPinned is how many items at the top of a feed may be pinned there.
const maxPinned = 3

// marks is a sorted set of hashes by which items are recognized in another
// poll. That is far less than identity: it only has to find one item in common.
type marks []uint64

// itemMarks are those of one item, with 0 for each that it lacks.
type itemMarks [4]uint64

// marksOfItem makes no mark of a guid alone, since some feeds number their items from 1 on every page.
func marksOfItem(c *item.Content) itemMarks {
	guid := string(c.GUID)
	if guid == "" && c.Link == "" && c.Title == "" {
		return itemMarks{mark("text", summary.Brief(c).Summary, c.PublishedAt)}
	}
	host, path := links.Loose(c.Link)
	own := itemMarks{mark("link", host, path), mark("guid", guid, c.PublishedAt), mark("title", c.Title, c.PublishedAt)}
	if c.Title != "" {
		own[3] = mark("guid and title", guid, c.Title)
	}
	return own
}

func mark(kind, value, with string) uint64 {
	if value == "" {
		return 0
	}
	h := fnv.New64a()
	for _, s := range []string{kind, value, with} {
		h.Write([]byte(s))
		h.Write([]byte{0})
	}
	return h.Sum64()
}

// marksOfEach returns the marks of each item. One that several different items
// have, such as one link for all, shows nothing and is left out.
func marksOfEach(items []item.Content) []itemMarks {
	all := make([]itemMarks, len(items))
	holder, shared := map[uint64]itemMarks{}, map[uint64]bool{}
	for i := range items {
		all[i] = marksOfItem(&items[i])
		for _, m := range all[i] {
			if other, held := holder[m]; held && other != all[i] {
				shared[m] = true
			}
			holder[m] = all[i]
		}
	}
	for i := range all {
		for j, m := range all[i] {
			if shared[m] {
				all[i][j] = 0
			}
		}
	}
	return all
}

func (p *page) itemMarks() []itemMarks {
	if p.marks == nil {
		p.marks = marksOfEach(p.Items)
	}
	return p.marks
}

// pinned counts the old items that stand above newer ones. They never leave the feed, and would hide every gap.
func (p *page) pinned() (n int) {
	if len(p.Items) <= 2*maxPinned {
		return 0
	}
	for n < maxPinned && p.Items[n].PublishedAt != "" && p.Items[n].PublishedAt < p.Items[maxPinned].PublishedAt {
		n++
	}
	return n
}

func setOf(items ...itemMarks) marks {
	all := make(marks, 0, 4*len(items))
	for _, own := range items {
		all = append(all, own[:]...)
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(m uint64) bool { return m == 0 })
}

// count returns how many of an item's marks are in the set.
func (all marks) count(own itemMarks) (n int) {
	for _, m := range own {
		if _, found := slices.BinarySearch(all, m); found {
			n++
		}
	}
	return n
}

// recognized returns how many of the items have a mark in the set.
func (all marks) recognized(items []itemMarks) (n int) {
	for _, own := range items {
		n += min(all.count(own), 1)
	}
	return n
}
