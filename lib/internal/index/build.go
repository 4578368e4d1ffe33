package index

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	// maxPending bounds the entries held in memory while pages are read.
	maxPending = 250_000
	// growth is how many times larger a segment must be than all later ones
	// together to be left alone. It keeps them few.
	growth = 8
)

var errScratch = errors.New("using a temporary file")

// SiteCache returns the directory within cache that belongs to a site, or ""
// if cache is.
func SiteCache(cache string, dir site.Dir) string {
	if cache == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(dir.Real()))
	return filepath.Join(cache, "sites", fmt.Sprintf("%x", sum[:12]))
}

// open reads what the cache does not cover.
func (x *Index) open(warm bool) error {
	stamps, err := x.stamps()
	if err != nil {
		return x.opts.Site.Damaged(err)
	}
	if warm {
		x.loadSegments(stamps)
	}
	cached := len(x.segments) > 0
	if err := x.catchUp(stamps); errors.Is(err, errScratch) {
		return err
	} else if err != nil {
		x.damaged.Store(cached) // judge the site only on a reading of all of it
		return x.opts.Site.Damaged(err)
	}
	x.compact()
	x.sweep()
	return nil
}

// stamps returns for each page a hash of the sizes and times of the page files
// before it. A page that was touched is thereby read again.
func (x *Index) stamps() ([]uint64, error) {
	files, last, err := x.opts.Site.PageFiles()
	if err != nil {
		return nil, err
	}
	var stamps []uint64
	h := fnv.New64a()
	for n := range max(last, x.opts.Head.LastPage) + 1 {
		if files[n] == nil {
			return nil, fmt.Errorf("%s is missing", wire.PagePath(n))
		}
		info, err := files[n].Info()
		if err != nil {
			return nil, err
		}
		stamps = append(stamps, h.Sum64())
		_ = binary.Write(h, order, []int64{info.Size(), info.ModTime().UnixNano()})
	}
	return stamps, nil
}

// covered returns where the segments end.
func (x *Index) covered() site.Mark {
	if len(x.segments) == 0 {
		return site.Mark{}
	}
	return x.segments[len(x.segments)-1].To
}

// loadSegments picks files that fit end to end from page zero, longest first.
func (x *Index) loadSegments(stamps []uint64) {
	entries, _ := os.ReadDir(x.dir)
	var found []*segment
	for _, e := range entries {
		if e.Type().IsRegular() && filepath.Ext(e.Name()) == segmentSuffix {
			if s := x.openSegment(filepath.Join(x.dir, e.Name())); s != nil {
				found = append(found, s)
			}
		}
	}
	slices.SortFunc(found, func(a, b *segment) int {
		return cmp.Or(cmp.Compare(a.From.Page, b.From.Page), cmp.Compare(b.To.Page, a.To.Page))
	})
	for _, s := range found {
		if s.From == x.covered() && s.To.Page <= x.opts.Head.LastPage && s.Stamp == stamps[s.To.Page] {
			x.segments = append(x.segments, s)
		} else {
			closeAll(s)
		}
	}
}

func (x *Index) catchUp(stamps []uint64) error {
	head := x.opts.Head
	last := int64(len(stamps) - 1)
	route := site.Route{Store: x.opts.Site, Head: head, From: x.covered(), Last: last, Ring: x.opts.Ring}
	x.Recent = head.Span
	var pending []entry
	walk := site.Walk[[]entry]
	if x.opts.Unverified {
		walk = site.WalkUnverified
	}
	err := walk(route, entriesOf, func(p *site.Page, entries []entry) error {
		pending, x.Last = append(pending, entries...), p
		if p.End() > head.Count() {
			if p.Signer.Kid != head.Signer.Kid {
				return fmt.Errorf("%s holds records beyond the head, signed by key %q and not by the site's key %q",
					wire.PagePath(p.Number), p.Signer.Kid, head.Signer.Kid)
			}
			x.Recent = x.Recent.Slide(p.Span)
		}
		x.opts.Log.Progress("indexing record", p.End(), head.Count())
		if p.Frozen && (p.Number+1 == head.LastPage && x.dir != "" || len(pending) >= maxPending) {
			full := newTable(pending)
			pending = pending[:0]
			return x.store(full, p, stamps)
		}
		return nil
	})
	x.memory = newTable(pending)
	return err
}

// store writes the entries up to the end of a frozen page as a segment. If that cannot go in the cache, or the head
// does not vouch for the page yet, it goes in a temporary file, so that memory stays bounded all the same.
func (x *Index) store(t table, last *site.Page, stamps []uint64) error {
	f := footer{From: x.covered(), To: last.Next(), Entries: uint64(len(t))}
	if f.To.Page <= x.opts.Head.LastPage {
		f.Stamp = stamps[f.To.Page]
	} else {
		x.dir = ""
	}
	s, err := x.writeSegment(f, t.cursor())
	if err != nil && x.dir != "" {
		x.opts.Log.Warnf("cannot write the cache, so every run reads the whole archive: %v", err)
		x.dir = ""
		s, err = x.writeSegment(f, t.cursor())
	}
	if err != nil {
		return diag.Hint(fmt.Errorf("%w: %w", errScratch, err), "set TMPDIR to a directory with room")
	}
	x.segments = append(x.segments, s)
	return nil
}

// compact merges the newest segments into one.
func (x *Index) compact() {
	first, total := len(x.segments), uint64(0)
	for ; first > 0 && (total == 0 || x.segments[first-1].Entries <= growth*total); first-- {
		total += x.segments[first-1].Entries
	}
	parts := x.segments[first:]
	if len(parts) < 2 {
		return
	}
	last := parts[len(parts)-1]
	f := footer{From: parts[0].From, To: last.To, Stamp: last.Stamp, Entries: total}
	if merged, err := x.writeSegment(f, pruned(merge(parts))); err == nil {
		closeAll(parts...)
		x.segments = append(x.segments[:first], merged)
	}
}

// sweep removes segments that are not in use, and files that were abandoned
// half written. Another process that has one open can still read it.
func (x *Index) sweep() {
	entries, _ := os.ReadDir(x.dir)
	for _, e := range entries {
		unused := filepath.Ext(e.Name()) == segmentSuffix &&
			!slices.ContainsFunc(x.segments, func(s *segment) bool { return s.name() == e.Name() })
		info, err := e.Info()
		abandoned := err == nil && strings.HasPrefix(e.Name(), unfinishedPrefix) && time.Since(info.ModTime()) > time.Hour
		if unused || abandoned {
			_ = os.Remove(filepath.Join(x.dir, e.Name()))
		}
	}
}
