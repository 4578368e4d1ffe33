package fetch

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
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
	return outbox.Shelf(filepath.Join(p.folder, kind, fileName(p.source.ID)))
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

// hold keeps a doubtful poll. A run that prints only refuses it.
func (p *poll) hold(items []item.Content, at wire.Time, why *doubt) error {
	if p.box != nil {
		if err := p.shelve(heldShelf, items, at, why.note); err != nil {
			return err
		}
		p.accepted.Held = len(p.shelf(heldShelf).Polls())
	}
	p.asked.Held, p.asked.HeldSince = why.reason, cmp.Or(p.asked.HeldSince, at)
	return nil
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

// acceptsLatest is accepts for a poll that has just come. Without an outbox, that stands for those that were refused.
func (p *poll) acceptsLatest(at wire.Time) bool {
	return p.accepts(at) || p.box == nil && !p.asked.HeldSince.IsZero() && p.accepts(p.asked.HeldSince)
}

// allows reports whether the registry lets a held poll through.
func (p *poll) allows(entry outbox.Entry) bool {
	if p.accepts(entry.Time) {
		return true
	}
	if entry.Note != floodNote || !p.edited {
		return false
	}
	items, _ := p.readShelved(entry)
	return len(recent(items, p.source.Since)) <= cmp.Or(p.source.MaxItems, floodItems)
}

// release passes on, each in a run of its own, the shelved polls that the registry now lets through.
func (p *poll) release() error {
	if !p.active() || p.folder == "" {
		return nil
	}
	held := p.shelf(heldShelf).Polls()
	if p.box == nil {
		p.accepted.Held = len(held)
		return nil
	}
	p.countHeld(len(held))
	if secretsMayBeNew := p.saved.Asked.Request != p.asked.Request && !p.source.Secrets.Empty(); secretsMayBeNew {
		if err := p.box.Rewrite(p.name, p.redactPoll); err != nil {
			return cannotKeep(err)
		}
	}
	if p.edited {
		for _, entry := range p.shelf(asideShelf).Polls() {
			if err := p.unshelve(entry, p.retry); err != nil {
				return err
			}
		}
	}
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

// redactPoll returns a poll that waits as it would be had the source always had its present address and secrets.
func (p *poll) redactPoll(lines []byte) []byte {
	var origin item.Origin
	first, _, _ := bytes.Cut(lines, []byte("\n"))
	items, err := decode(lines)
	if err != nil || json.Unmarshal(first, &origin) != nil {
		return lines // which rsas-mint will refuse
	}
	p.redact(items)
	origin.FeedURL = p.source.FeedURL
	content, _ := encode(items) // they were within its limit before
	return withOrigin(nil, origin, content)
}

// countHeld flags a gap if fewer polls are held than were. If the source's state is lost, the site knows how many were.
func (p *poll) countHeld(now int) {
	before := p.accepted.Held
	if p.saved.Asked.Request == "" {
		before = p.publication.sources[p.source.ID].Held
	}
	p.accepted.Held = now
	if now < before {
		p.flagGap(wire.Ceil(time.Now()), "%s went from %s unpublished", diag.Count(before-now, "poll"), p.shelf(heldShelf))
	}
	if now == 0 && p.asked.Held != "" { // so that it is judged again
		p.asked.Digest, p.asked.FullAt = 0, time.Time{}
	}
}

// unshelve gives a shelved poll to pass, and removes its file if that is done with it.
func (p *poll) unshelve(entry outbox.Entry, pass func(*page, wire.Time, *outbox.Run) (done bool, err error)) error {
	items, err := p.readShelved(entry)
	if err != nil {
		p.tell("cannot read %s: %v; mend or delete the file", entry.Path, err)
		return nil
	}
	at := notAfter(entry.Time, time.Now())
	into, err := p.box.NewRun(at)
	if err != nil {
		return cannotKeep(err)
	}
	defer p.box.DropEmptyRun()
	done, err := pass(&page{Items: items}, at, into)
	if err == nil {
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
		p.asked.Held, p.asked.HeldSince = "", wire.Time{}
	}
	return p.accept(all, at, into)
}
