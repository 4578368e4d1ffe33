package pack

import (
	"bytes"
	"hash/maphash"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Two runs that overlap each mint ids without seeing the other's. If an item's
// text differed between their polls, its two ids differ too. So the run that
// comes second holds back whatever resembles what the first appended, and
// leaves it to the next run's minting to say whether it is the same item.

// archiveEnd is where the archive ended when a run began.
type archiveEnd struct {
	page int64
	raw  []byte // the page's file, which is parsed only if it has changed since
}

// markEnd counts in the pages that an interrupted run left beyond the head,
// since minting sees them too.
func (p *Publisher) markEnd(head *site.Head) archiveEnd {
	last := head.LastPage
	for p.Site.Has(wire.PagePath(last + 1)) {
		last++
	}
	raw, _ := site.Read(p.Site, wire.PagePath(last), wire.MaxPageBytes) // the index reports a damaged page
	return archiveEnd{last, raw}
}

// position returns the count of records at the mark, or 0 if its page was damaged.
func (e archiveEnd) position() int64 {
	o, err := wire.ParseObject(e.raw)
	if err != nil {
		return 0
	}
	page, err := wire.ParsePage(o)
	if err != nil {
		return 0
	}
	return page.End()
}

// appendedSince reads the records that lie between a mark and the last page's end.
func (p *Publisher) appendedSince(start archiveEnd, head *site.Head, last *site.Page) (lookalikes, error) {
	found := lookalikes{}
	if bytes.Equal(start.raw, last.Raw) {
		return found, nil
	}
	from := start.position()
	route := site.Route{Store: p.Site, Head: head, From: site.Anywhere(start.page), Last: last.Number}
	err := site.WalkUnverified(route, site.NoWork, func(page *site.Page, _ struct{}) error {
		for _, r := range page.Cut(from, page.End()).Records {
			found.add(&r)
		}
		return nil
	})
	return found, err
}

// lookalikes is a set of hashed traits.
type lookalikes map[uint64]struct{}

// trait is one thing that two records of a source may have in common.
type trait struct{ source, member, value string }

var traitSeed = maphash.MakeSeed()

func traitsOf(r *wire.Record) [3]trait {
	return [...]trait{{r.Source, "guid", r.GUID}, {r.Source, "link", r.Link}, {r.Source, "title", r.Title}}
}

func (l lookalikes) add(r *wire.Record) {
	for _, t := range traitsOf(r) {
		if t.value != "" {
			l[maphash.Comparable(traitSeed, t)] = struct{}{}
		}
	}
}

// match names a member that r shares with a record of the set, or returns "".
func (l lookalikes) match(r *wire.Record) string {
	for _, t := range traitsOf(r) {
		if _, ok := l[maphash.Comparable(traitSeed, t)]; ok {
			return t.member
		}
	}
	return ""
}
