package fetch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/outbox"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/wire"
)

// A source has two shelves. Both keep items as the feed gave them, so that
// they meet the registry as it is on the day when they are let through.
const (
	// heldShelf has the polls that are too doubtful to sign unseen.
	heldShelf = "held"
	// asideShelf has the items on which a filter failed, until the filter changes.
	asideShelf = "aside"
)

func (p *poll) shelf(kind string) outbox.Shelf {
	if p.home == "" {
		return ""
	}
	return outbox.Shelf(filepath.Join(p.home, kind, p.name))
}

func (p *poll) shelve(kind string, items []item.Content, at wire.Time, note string) error {
	lines, err := encode(items)
	if err != nil {
		return err
	}
	dropped, err := p.shelf(kind).Put(at, note, withOrigin(nil, p.origin(at), lines))
	if dropped > 0 {
		p.flagGap(at, "dropped the oldest of the polls in %s, which keeps at most %d polls and %d MiB",
			p.shelf(kind), outbox.MaxShelved, outbox.MaxShelvedBytes>>20)
	}
	return cannotKeep(err)
}

func (p *poll) hold(items []item.Content, at wire.Time, note string) error {
	err := p.shelve(heldShelf, items, at, note)
	p.accepted.Held = len(p.shelf(heldShelf).Polls())
	return err
}

// setAside keeps the items that are not kept yet. A run that prints has no need to, as it prints them all every time.
func (p *poll) setAside(items []item.Content, at wire.Time) error {
	if p.box == nil || len(items) == 0 {
		return nil
	}
	kept := map[uint32]bool{}
	for _, entry := range p.shelf(asideShelf).Polls() {
		earlier, _ := p.readShelved(entry)
		for i := range earlier {
			kept[digestOf(earlier[i:i+1])] = true
		}
	}
	items = slices.DeleteFunc(slices.Clone(items), func(c item.Content) bool { return kept[digestOf([]item.Content{c})] })
	if len(items) == 0 {
		return nil
	}
	return p.shelve(asideShelf, items, at, "filter")
}

func (p *poll) readShelved(entry outbox.Entry) (items []item.Content, err error) {
	lines, err := os.ReadFile(entry.Path)
	if err == nil {
		items, err = decode(lines)
	}
	p.redact(items)
	return items, err
}

// accepts reports whether the curator has accepted whatever was observed at a time.
func (p *poll) accepts(at wire.Time) bool { return !at.Std().After(p.source.Accept) }

// allows reports whether the registry lets a held poll through.
func (p *poll) allows(entry outbox.Entry) bool {
	var count int
	_, notFlood := fmt.Sscanf(entry.Note, floodNote, &count)
	return p.accepts(entry.Time) || notFlood == nil && count <= p.source.MaxItems
}

// release passes on, each in a run of its own, the shelved polls that the registry now lets through.
func (p *poll) release() error {
	if !p.active() {
		return nil
	}
	if p.box != nil && p.accepted.Rules != rulesDigest(p.source) {
		for _, entry := range p.shelf(asideShelf).Polls() {
			if err := p.unshelve(entry, p.retry); err != nil {
				return err
			}
		}
	}
	held := p.shelf(heldShelf).Polls()
	if missing := p.accepted.Held - len(held); missing > 0 {
		p.flagGap(wire.Ceil(time.Now()), "%s went from %s unpublished", diag.Count(missing, "poll"), p.shelf(heldShelf))
		if len(held) == 0 { // so that it is judged again
			p.asked.Digest, p.asked.FullAt = 0, time.Time{}
		}
	}
	p.accepted.Held = len(held)
	for i, entry := range held {
		if !p.allows(entry) {
			continue
		}
		err := p.unshelve(entry, func(all *page, at wire.Time, into *outbox.Run) (bool, error) {
			return true, p.releaseHeld(all, at, into, i == len(held)-1)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// unshelve gives a shelved poll to pass, and removes its file if that is done with it.
func (p *poll) unshelve(entry outbox.Entry, pass func(*page, wire.Time, *outbox.Run) (done bool, err error)) error {
	items, err := p.readShelved(entry)
	if err != nil {
		p.tell("cannot read %s: %v; mend or delete the file", entry.Path, err)
		return nil
	}
	at := notAfter(entry.Time, time.Now())
	into, err := p.newDestination(at)
	if err != nil {
		return err
	}
	if p.box != nil {
		defer p.box.DropEmptyRun()
	}
	done, err := pass(&page{Items: items}, at, into)
	if err == nil && into != nil {
		err = cannotKeep(into.Commit())
	}
	if err != nil || !done {
		return err
	}
	p.save()
	return cannotKeep(os.Remove(entry.Path))
}

// retry passes on a poll that is not the source's latest, and reports whether every item got through the filters.
func (p *poll) retry(all *page, at wire.Time, into *outbox.Run) (done bool, err error) {
	lines, err := encode(all.Items)
	if err != nil {
		return false, err
	}
	result, err := p.passOn(lines, at, into)
	return result.SetAside == 0, err
}

// releaseHeld passes on a held poll. Unless the feed has flowed again since, it becomes the accepted one.
func (p *poll) releaseHeld(all *page, at wire.Time, into *outbox.Run, isLatest bool) error {
	p.accepted.Held--
	if p.asked.Held == "" || at.Sub(p.accepted.At) < 0 {
		p.accepted.Most = max(p.accepted.Most, len(all.Items))
		_, err := p.retry(all, at, into)
		return err
	}
	all.Title = p.asked.Title
	if p.recall(all).leavesGap {
		p.flagGap(at, "a poll that was held has no item of the one before")
	}
	p.asked.SuccessAt = at
	if isLatest {
		p.asked.Held = ""
	}
	return p.accept(all, at, into)
}
