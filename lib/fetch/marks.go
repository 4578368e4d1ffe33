package fetch

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/rsas-feed/rsas/lib/internal/links"
)

// maxPinned is how many items at the top of a feed may be pinned there.
const maxPinned = 3

// marks is a sorted set of hashes by which items are recognized in another
// poll. That is far less than identity: it only has to find one item in common.
type marks []uint64

// marks returns an item's marks, with 0 for those that it lacks. A guid alone
// is none, since some feeds number their items from 1 on every page.
func (o outline) marks(line []byte) [4]uint64 {
	if o.GUID == "" && o.Link == "" && o.Title == "" {
		return [4]uint64{mark("line", string(line), "")}
	}
	host, path := links.Loose(o.Link)
	all := [4]uint64{mark("link", host, path), mark("guid", o.GUID, o.Date), mark("title", o.Title, o.Date)}
	if o.Title != "" {
		all[3] = mark("guid and title", o.GUID, o.Title)
	}
	return all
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

// itemMarks returns the marks of each item. One that several different items
// have, such as one link for all, shows nothing and is left out.
func (p *page) itemMarks() [][4]uint64 {
	if p.marks != nil {
		return p.marks
	}
	holder, shared := map[uint64][]byte{}, map[uint64]bool{}
	for line := range bytes.Lines(p.lines) {
		own := p.outlines[len(p.marks)].marks(line)
		for _, m := range own {
			if other, held := holder[m]; held && !bytes.Equal(other, line) {
				shared[m] = true
			}
			holder[m] = line
		}
		p.marks = append(p.marks, own)
	}
	for i := range p.marks {
		for j, m := range p.marks[i] {
			if shared[m] {
				p.marks[i][j] = 0
			}
		}
	}
	return p.marks
}

func marksOf(items [][4]uint64) marks {
	all := make(marks, 0, 4*len(items))
	for _, own := range items {
		all = append(all, own[:]...)
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(m uint64) bool { return m == 0 })
}

// scrollingMarks returns the marks of the items that will leave the feed in
// their turn. An old item that is pinned above newer ones would hide every gap.
func (p *page) scrollingMarks() marks {
	items := p.itemMarks()
	pinned := 0
	for len(items) > 2*maxPinned && pinned < maxPinned && p.olderThan(pinned, maxPinned) {
		pinned++
	}
	return marksOf(items[pinned:])
}

func (p *page) olderThan(i, j int) bool {
	return p.outlines[i].Date != "" && p.outlines[i].Date < p.outlines[j].Date
}

// count returns how many of an item's marks are in the set.
func (all marks) count(own [4]uint64) (n int) {
	for _, m := range own {
		if _, found := slices.BinarySearch(all, m); found {
			n++
		}
	}
	return n
}

// shared returns how many of a page's items are recognized.
func (all marks) shared(p *page) (n int) {
	for _, own := range p.itemMarks() {
		n += min(all.count(own), 1)
	}
	return n
}

// MarshalText writes the set as one string, which is quick to read back.
func (all marks) MarshalText() ([]byte, error) {
	packed, err := binary.Append(nil, binary.BigEndian, []uint64(all))
	return base64.RawStdEncoding.AppendEncode(nil, packed), err
}

// UnmarshalText is the inverse of MarshalText.
func (all *marks) UnmarshalText(text []byte) error {
	packed, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err == nil {
		*all = make(marks, len(packed)/8)
		_, err = binary.Decode(packed, binary.BigEndian, []uint64(*all))
	}
	return err
}
