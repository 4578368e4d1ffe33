package identity

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/rsas-feed/rsas/lib/internal/figures"
	"github.com/rsas-feed/rsas/lib/internal/item"
)

// enough is the score at which a polled item is taken for an archived one.
const enough = 4

// clues speak for or against a match, and are the whole rule. lib/mint/testdata/stories.txt has cases for each.
var clues = []struct {
	points int
	name   string
	found  func(*pair) bool
}{
	{+4, "same content", func(p *pair) bool { return p.unchanged }},
	{+8, "which no other item has", func(p *pair) bool {
		return p.unchanged && (p.lasting(ByContent) || p.date == same && p.own(ByContentDate))
	}},
	{+6, "same guid", (*pair).sameGUID},
	{+7, "in a feed that keeps its guids", (*pair).keptGUID},
	{+4, "same link", (*pair).sameLink},
	{+3, "in a feed that keeps its links", (*pair).keptLink},
	{+3, "same path", func(p *pair) bool { return p.link == alike && p.own(BySlug) }},
	{+4, "same title", func(p *pair) bool { return p.ownTitle() && p.title == same && !p.renumbered(p.titleNumbers) }},
	{+12, "only a counter moved, under its own link", (*pair).counted},
	{+24, "restamped time after time", func(p *pair) bool { return p.unchanged && p.own(ByContent) && p.now.restamped }},
	{+24, "moved aside for a newcomer", (*pair).displaced},
	{+3, "same or like text", (*pair).sameText},
	{+1, "a long one", func(p *pair) bool { return p.sameText() && min(len(p.now.text), len(p.then.text)) >= longText }},
	{+1, "same date", func(p *pair) bool { return p.date == same }},
	{+5, "an exact time", (*pair).exactTime},
	{+24, "the link or the words of a withdrawn item", func(p *pair) bool {
		words := p.lasting(ByTitle) && p.title == same && p.titleNumbers != figures.Serial && p.text.agrees()
		content := p.unchanged && p.lasting(ByContent) || p.sameText() && p.exactTime()
		return p.withdrawn() && p.titleNumbers != figures.Version && (p.keptLink() || words || content)
	}},

	{-4, "new guid or link", func(p *pair) bool {
		return p.newGUID() || p.link == differs && !p.feedChanges(ofLinks) && !p.moved()
	}},
	{-5, "the next link of a series", func(p *pair) bool {
		return p.link == differs && figures.Strip(p.now.link.rest) == figures.Strip(p.then.link.rest) &&
			!p.date.agrees() && !p.moved()
	}},
	{-2, "new title", func(p *pair) bool { return p.title >= differs }},
	{-3, "another number in the title", func(p *pair) bool { return p.renumbered(p.titleNumbers) }},
	{-21, "as another issue or version has", (*pair).otherIssue},
	{-8, "nothing left but a guid or link", func(p *pair) bool {
		return p.title >= differs && !p.text.agrees() && !p.exactTime() &&
			(p.link == differs || p.text == unrelated && !p.keptGUID())
	}},
	{-1, "new text", func(p *pair) bool { return p.otherText() && !p.migrated() && !p.exactTime() }},
	{-3, "an unrelated one", func(p *pair) bool { return p.text == unrelated && !p.migrated() }},
	{-4, "new date", func(p *pair) bool {
		return p.date == differs && !p.buildTimes() && (!p.feedChanges(ofDates) || p.link.changed() && p.shift >= day)
	}},
	{-12, "published anew", func(p *pair) bool { return p.date == differs && (p.repeats() || p.succeeds()) }},
	{-48, "issued again weeks later", (*pair).reissued},
	{-48, "the next item in a slot", (*pair).nextInSlot},
}

func (p *pair) String() string {
	var found []string
	for _, c := range clues {
		if c.found(p) {
			found = append(found, fmt.Sprintf("%s %+d", c.name, c.points))
		}
	}
	return fmt.Sprintf("%s = %d", strings.Join(found, ", "), p.score)
}

// own reports whether a key singles out the polled item. Where all of the content is the same, that is the clue, and
// its parts are not counted again.
func (p *pair) own(k kind) bool { return p.poll.alone(p.now, k) && (k < ByLink || !p.unchanged) }

// lasting reports an own key that the feed has not handed from item to item in the past.
func (p *pair) lasting(k kind) bool { return p.own(k) && !p.now.reused[k] }

func (p *pair) sameGUID() bool  { return p.guid == same && p.own(ByGUID) && !p.most(ofGUIDs, 1) }
func (p *pair) keptGUID() bool  { return p.sameGUID() && p.lasting(ByGUID) && p.feedKeeps(ofGUIDs) }
func (p *pair) sameLink() bool  { return p.link == same && p.own(ByLink) }
func (p *pair) keptLink() bool  { return p.sameLink() && p.lasting(ByLink) && p.feedKeeps(ofLinks) }
func (p *pair) ownTitle() bool  { return p.own(ByTitle) || p.date == same && p.own(ByTitleDate) }
func (p *pair) sameText() bool  { return p.text.agrees() && p.own(ByText) && !p.otherText() }
func (p *pair) otherText() bool { return p.text >= differs || p.renumbered(p.textNumbers) }
func (p *pair) exactTime() bool { return p.date == same && p.poll.ownTime(p.now) }
func (p *pair) numbered() bool  { return figures.InPath(p.then.link.rest) && !p.then.atFeed() }
func (p *pair) withdrawn() bool { return p.known.Latest().Withdrawn }
func (t *traits) atFeed() bool  { return figures.IsFeed(t.link.host, t.link.rest) }

func (p *pair) newGUID() bool {
	return p.guid == differs && !p.feedChanges(ofGUIDs) && !p.buildTimes() && !p.moved()
}

// counted reports an item that stays under its link while a counter moves, whatever becomes of its guid.
func (p *pair) counted() bool {
	n := max(p.titleNumbers, p.textNumbers)
	onlyNumbers := p.sameLink() && max(p.title, p.text) == same
	vouched := func() bool { return p.date != differs && p.ownLink(true) || p.numbered() && p.guid != differs }
	return onlyNumbers && (n == figures.Tally || n == figures.Count && vouched())
}

// renumbered reports numbers that make this another item, as in the next episode. A counter does not, provided that
// the item has stayed in its place.
func (p *pair) renumbered(n figures.Change) bool {
	if n == 0 || p.counted() {
		return false
	}
	counter := n <= figures.Count || p.feedChanges(ofNumbers) && p.guid != differs
	successor := p.newGUID() && (p.feedKeeps(ofGUIDs) || !p.exactTime())
	inPlace := p.sameGUID() || !p.link.changed() && !successor
	return !counter || !inPlace
}

// otherIssue reports a number in the title that names the item: a version, or any that no guid or link vouches for.
func (p *pair) otherIssue() bool {
	if p.sameGUID() || p.sameLink() && p.guid != differs {
		corrected := p.exactTime() && p.text <= alike || p.numbered()
		return p.titleNumbers == figures.Version && p.renumbered(p.titleNumbers) && !corrected
	}
	return p.renumbered(p.titleNumbers) || p.titleNumbers != 0 && !p.sameLink() && p.text != same && !p.exactTime()
}

// migrated reports an item that kept its day when the feed changed all links, as a new generator does.
func (p *pair) migrated() bool { return p.feedChanges(ofLinks) && p.date.agrees() }

// moved reports a new link whose old entry did not scroll out of the feed, but left from above two items that stay,
// and either from below another or lately.
func (p *pair) moved() bool {
	held, was := p.poll.held, p.then.PublishedAt
	return p.link == differs && p.lasting(ByTitle) && len(held) > 1 && was.Sub(held[1]) > 0 &&
		(was.Sub(held[len(held)-1]) < 0 || p.shift < 28*day)
}

// buildTimes reports unchanged content that is dated seconds before it was fetched, or minutes before both times.
func (p *pair) buildTimes() bool {
	now, then := p.now.ObservedAt.Sub(p.now.PublishedAt), p.then.ObservedAt.Sub(p.then.PublishedAt)
	return p.unchanged && now > 0 && (now <= item.LongestRequest || then > 0 && max(now, then) <= item.LongestBuild)
}

// repeats reports, of an item with a new date, the look of a bulletin or a notice that has come round again.
func (p *pair) repeats() bool {
	switch {
	case p.keptGUID() || p.buildTimes() || p.counted():
		return false
	case p.link.changed():
		imported := p.feedChanges(ofLinks) && p.feedChanges(ofDates) && !p.daily()
		return !p.moved() && !imported
	}
	return p.guid == differs && !p.rebuilt()
}

// rebuilt reports that a new guid and date are the doing of the feed's generator, and do not mark a new issue.
func (p *pair) rebuilt() bool {
	if p.title.changed() || p.text.changed() || p.textNumbers != 0 && !p.feedChanges(ofNumbers) {
		return p.poll.oneDate && p.title == same && p.text != unrelated && p.feedChanges(ofGUIDs)
	}
	allChanged := p.feedChanges(ofGUIDs) && p.feedChanges(ofDates)
	blurb := p.now.text != "" && (len(p.now.text) < longText || !p.poll.alone(p.now, ByText))
	if bulletin := p.unchanged && blurb && p.own(ByContent) && p.daily(); bulletin {
		return allChanged && p.poll.oneDate
	}
	return allChanged || p.poll.oneDate
}

// reissued reports the same words under a date weeks later, in a feed whose other dates hold. An article that is only
// re-dated has a long text and a link of its own, and has not scrolled out of the feed.
func (p *pair) reissued() bool {
	later := p.date == differs && p.shift >= 14*day && p.now.PublishedAt.Sub(p.then.ObservedAt) > 0
	if !p.unchanged || !later || p.most(ofDates, 1) || p.poll.oneDate || p.withdrawn() {
		return false
	}
	listed := len(p.poll.held) > 0 && p.then.PublishedAt.Sub(p.poll.held[0]) > 0
	stamped := p.buildTimes() || p.now.PublishedAt.Sub(p.now.ObservedAt) == 0
	article := len(p.now.text) >= longText && p.ownLink(false)
	return (!listed || !stamped && !article) && (!p.buildTimes() || !p.ownLink(true))
}

// daily reports a date at about the same time of day, on a day after the archived item was seen.
func (p *pair) daily() bool {
	offset := (p.shift - p.shift.Round(day)).Abs()
	return p.shift > day/2 && offset <= time.Hour && p.now.PublishedAt.Sub(p.then.ObservedAt) > 0
}

// succeeds reports, of an item with a new date, the look of the next one in a place such as "today's forecast".
func (p *pair) succeeds() bool {
	other := p.title >= differs && !p.text.agrees() || p.text == unrelated ||
		p.renumbered(p.titleNumbers) || p.renumbered(p.textNumbers)
	return other && !p.keptGUID() && !p.keptLink()
}

// nextInSlot reports other words under a link that articles pass through, such as a section's page, or under such a
// guid. A story that is rewritten has a link of its own, or a guid with its number that cannot be a hash of the link.
func (p *pair) nextInSlot() bool {
	extended := strings.Contains(p.now.title, p.then.title) || strings.Contains(p.then.title, p.now.title)
	slug := strings.ContainsAny(p.then.link.rest, "-_")
	// The title alone shows another article, so a text that stays is the slot's blurb.
	foreign := p.title >= differs && p.then.atFeed() || p.title == unrelated && p.date != same && !slug
	retitled := p.title >= differs && !extended && (foreign || !p.sameText())
	otherWords := retitled || p.text == unrelated || p.title == alike && p.text == differs || p.renumbered(p.titleNumbers)
	allNew := p.text == unrelated && !extended || retitled && (foreign || p.text == differs && p.date != same)
	replaced := otherWords && p.date == differs && !p.most(ofDates, 2) || allNew && !p.exactTime()
	inPlace := p.link == same || p.link == absent && p.guid == same && !p.withdrawn()
	breaking := p.known.Rev == 1 && p.now.ObservedAt.Sub(p.then.ObservedAt) < day/2
	return inPlace && replaced && !p.ownLink(breaking || p.title == same) &&
		(p.own(ByLink) || !p.sameGUID() || !figures.InPath(p.then.guid.rest))
}

// ownLink reports an archived link with an article's number, or with two words that make up much of a title that the
// item has had. A section's name is in a title now and then, so less than that counts only if any word will do.
func (p *pair) ownLink(anyWord bool) bool {
	words := strings.FieldsFunc(strings.ToLower(p.then.link.rest), func(r rune) bool { return !unicode.IsLetter(r) })
	for back := range MaxOwners {
		title, found, shared := fold(p.earlier(back).Title), 0, 0
		for _, word := range words {
			if len(word) >= 4 && strings.Contains(title, word) && !p.label(word) {
				found++
				shared += len(word) * min(2, 1+strings.Count(p.now.title, word)) // twice if the new title has it too
			}
		}
		much := (found > 1 || p.withdrawn()) && float64(shared) >= 0.4*float64(len(title)) || shared >= len(title)
		if found > 0 && (anyWord || much) {
			return !p.then.atFeed()
		}
	}
	return p.numbered()
}

// label reports a word that keeps its place in a title that is replaced, as in "Focus: …". It may only name the slot.
func (p *pair) label(word string) bool {
	i, j := strings.Index(p.now.title, word), strings.Index(p.then.title, word)
	replaced := p.title != same || p.titleNumbers > figures.Count
	return replaced && min(i, j) >= 0 && (i == j || len(p.now.title)-i == len(p.then.title)-j)
}

// displaced reports an item that keeps its date under a new link, while another has taken its old one.
func (p *pair) displaced() bool {
	intact := p.title == same && p.titleNumbers == 0 && p.text <= alike && p.textNumbers == 0
	intact = intact && (p.date != differs || p.poll.oneDate)
	return intact && p.link == differs && (p.ownTitle() || p.sameText()) && p.poll.holders[p.then.keys(0)[ByLink]] == 1
}
