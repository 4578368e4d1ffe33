package fetch

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/wire"
)

// An unpublished poll is dropped once it is older than backlogAge and
// backlogPolls newer ones wait. The count keeps a wrong clock from dropping any.
const (
	backlogAge   = 8 * 24 * time.Hour
	backlogPolls = 200
)

// ledger is what one publication has been given of one source.
type ledger struct {
	History history `json:"history"`

	// Backlog is the polls that differed from the one before and are not known
	// to be published, oldest first. Every run prints them all. Serial numbers them.
	Backlog []unpublishedPoll `json:"backlog,omitzero"`
	Serial  int               `json:"serial"`
	// ReportedAt is the last_success_at of the latest run that printed a backlog,
	// and Head a checksum of the site's head before that run. Once the site has
	// that time under another head, the run was packed and the backlog is published.
	ReportedAt wire.Time `json:"reported_at,omitzero"`
	Head       uint32    `json:"head"`
	// PublishedAt is the last ReportedAt that the site was seen to have.
	PublishedAt wire.Time `json:"published_at,omitzero"`
}

type unpublishedPoll struct {
	Serial     int       `json:"serial"`
	Sum        uint32    `json:"sum"`
	FeedURL    string    `json:"feed_url,omitzero"`
	ObservedAt wire.Time `json:"observed_at"`
	// Gap is set if the poll left one open.
	Gap bool `json:"gap,omitzero"`
}

func (p *poll) ledgerFile() string { return cache.Name(p.publication.path, p.source.ID) + ".ledger" }

func (p *poll) backlogFile(serial int) string { return fmt.Sprintf("%s-%d", p.ledgerFile(), serial) }

// loadLedger drops from the backlog what the site has published since.
func (p *poll) loadLedger() {
	if p.publication == nil {
		p.History = p.state.History
		return
	}
	p.ledger = cache.Load[ledger](p.cache, p.ledgerFile())
	p.loaded = new(p.ledger)
	published := p.publication.sources[p.source.ID].LastSuccessAt
	if published.Sub(p.PublishedAt) < 0 { // the site was restored or replaced, so its records must tell
		p.History, p.PublishedAt = history{}, published
	}
	if len(p.Backlog) > 0 && !published.IsZero() && published.Sub(p.ReportedAt) == 0 && p.Head != p.publication.head {
		p.dropBacklog(len(p.Backlog))
		p.PublishedAt = published
	}
}

func (p *poll) dropBacklog(n int) {
	for _, old := range p.Backlog[:n] {
		p.obsolete = append(p.obsolete, p.backlogFile(old.Serial))
	}
	p.Backlog = slices.Clone(p.Backlog[n:])
}

func (p *poll) saveLedger() {
	if p.publication == nil {
		return
	}
	if len(p.Backlog) > 0 {
		p.ReportedAt, p.Head = p.report.LastSuccessAt, p.publication.head
	}
	if !reflect.DeepEqual(&p.ledger, p.loaded) {
		p.cache.Save(p.ledgerFile(), &p.ledger)
	}
	for _, name := range p.obsolete {
		p.cache.Remove(name)
	}
	p.loaded = nil
}

// enqueue adds the current poll to the backlog.
func (p *poll) enqueue(lines []byte) {
	if p.publication == nil || len(lines) == 0 {
		return
	}
	// Items with one observed_at are one poll, so two polls must not share a second.
	if n := len(p.Backlog); n > 0 && p.Backlog[n-1].ObservedAt.Sub(p.state.ObservedAt) == 0 {
		p.clock.WaitUntil(context.Background(), p.state.ObservedAt.Std().Add(time.Millisecond))
		p.state.ObservedAt = wire.Ceil(p.clock.Now())
	}
	p.Serial++
	added := unpublishedPoll{p.Serial, cache.Sum(lines), p.source.FeedURL, p.state.ObservedAt, p.gap}
	if added.Sum == p.state.ItemsSum {
		p.cache.Link(p.key+".items", p.backlogFile(p.Serial), lines)
	} else {
		p.cache.Replace(p.backlogFile(p.Serial), lines)
	}
	p.Backlog = append(slices.Clip(p.Backlog), added)

	expired := 0
	for len(p.Backlog)-expired > backlogPolls && added.ObservedAt.Sub(p.Backlog[expired].ObservedAt) > backlogAge {
		expired++
	}
	if expired > 0 {
		p.dropBacklog(expired)
		p.lostBacklog("it has not been published for over a week")
	}
}

func (p *poll) lostBacklog(why string) {
	p.History.GapAt = wire.Ceil(p.clock.Now())
	p.warn("possible gap: an unpublished poll was dropped, because %s", why)
}

// unpublished yields each poll of the backlog with its lines, which are nil
// if it is the last and they are the current ones.
func (p *poll) unpublished(current []byte) iter.Seq2[unpublishedPoll, []byte] {
	return func(yield func(unpublishedPoll, []byte) bool) {
		backlog := p.believableBacklog()
		for i, u := range backlog {
			if u.Gap {
				p.History.GapAt = u.ObservedAt
			}
			if i == len(backlog)-1 && u.Sum == p.sumOf(current) {
				yield(u, nil)
				return
			}
			lines, sum, ok := p.cache.Read(p.backlogFile(u.Serial))
			if !ok || sum != u.Sum {
				p.lostBacklog("its file in the cache is damaged")
			} else if !yield(u, lines) {
				return
			}
		}
	}
}

// sumOf returns the checksum of the current lines, or of the page that they are the brief copy of.
func (p *poll) sumOf(current []byte) uint32 {
	if p.brief {
		return p.state.PageSum
	}
	return cache.Sum(current)
}

// believableBacklog returns the backlog with its times in order, after the
// last published poll and not in the future. A time that is not was taken by a
// wrong clock, and becomes the latest that it can have been.
func (p *poll) believableBacklog() []unpublishedPoll {
	if len(p.Backlog) == 0 {
		return nil
	}
	now := p.clock.Now()
	earliest := p.publication.sources[p.source.ID].LastSuccessAt
	if earliest.Ahead(now) {
		earliest = wire.Time{}
	}
	backlog, latest := slices.Clone(p.Backlog), wire.Ceil(now)
	for i := range slices.Backward(backlog) {
		at := &backlog[i].ObservedAt
		if at.Sub(latest) > 0 || earliest.Sub(*at) > wire.MaxSkew {
			*at = latest
		}
		latest = wire.Floor(at.Std().Add(-time.Second))
	}
	return backlog
}
