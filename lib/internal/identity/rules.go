package identity

import "time"

// verdict is what a rule makes of a candidate. A doubt is a change that is
// believed only if the feed shows it on several items at once.
type verdict byte

const (
	yes           verdict = 0
	doubtRecurs   verdict = 1 << 0
	doubtRelinked verdict = 1 << 1
	no            verdict = 1 << 2
)

func (v verdict) when(condition bool) verdict {
	if condition {
		return v
	}
	return yes
}

// rule is one kind of evidence. Its key must belong to one item in the poll
// and to one id in all of history; judge then weighs the other members.
type rule struct {
	kind   kind
	reason string
	judge  func(*poll, *comparison) verdict
}

// rules follow the exact match, strongest first. docs/identity.md has the same table.
var rules = []rule{
	{byContentDate, "same link, title, text and date", func(*poll, *comparison) verdict { return yes }},
	{byContent, "same link, title and text", (*poll).judgeContent},
	{byGUID, "same guid", (*poll).judgeGUID},
	{byLink, "same link", (*poll).judgeLink},
	{byPath, "same path on another host", (*poll).judgePath},
	{byTitleDate, "same title and date", (*poll).judgeTitleDate},
	{byTextDate, "same text and date", (*poll).judgeTextDate},
	{byTitle, "same title", (*poll).judgeTitle},
}

// judgeContent separates an item that was given a new guid and date from a new
// one in the same words, such as a repeated status notice. A match here leaves
// no record, so it must also hold on later polls, when the item has sunk below
// newer ones.
func (p *poll) judgeContent(c *comparison) verdict {
	sunk := !p.newestHeld.IsZero() && c.now.PublishedAt.Sub(p.newestHeld) < 0
	return doubtRecurs.when(c.recurs() && !sunk && !p.buildTime(c.now))
}

// buildTime reports whether an item's date only says when the feed was built:
// for this very request, or for all of its items at once.
func (p *poll) buildTime(t *traits) bool {
	age := t.ObservedAt.Sub(t.PublishedAt)
	return t.date != "" && (age > 0 && age < 30*time.Second || len(p.items) > 1 && p.dates[t.date] == len(p.items))
}

// exactTime reports a date that is the same, and precise enough to single out an item.
func (p *poll) exactTime(c *comparison) bool {
	return c.date == same && !c.now.atMidnight() && p.dates[c.now.date] == 1
}

// succeeds reports the look of a slot's next occupant. In a feed of one item,
// such as a forecast or a latest release, guid and link may name the slot.
func (c *comparison) succeeds() bool {
	if c.renumbered {
		return c.date == differs || c.unrelated(someText)
	}
	return c.date == differs && (c.unrelated(someText) || c.textAtLeast(someText) && numbersConflict(c.now.Summary, c.then.Summary))
}

func (p *poll) judgeGUID(c *comparison) verdict {
	agree, disagree := c.count()
	if c.link != differs {
		replaced := c.date == differs && agree == 0 && disagree > 1 ||
			c.title == differs && c.unrelated(longText) && !p.guidsHold() && !p.exactTime(c)
		return no.when(replaced || len(p.items) == 1 && c.succeeds())
	}
	switch {
	case p.guidsHold() && agree > 0, p.exactTime(c) && (!c.renumbered || c.text.agrees()):
		return yes
	case agree < disagree, c.renumbered, c.title == differs && !c.text.agrees():
		return no
	}
	return doubtRecurs.when(c.recurs())
}

func (p *poll) judgeLink(c *comparison) verdict {
	agree, disagree := c.count()
	if c.guid == differs && p.guids.changed == 0 {
		disagree++
	}
	if c.title == alike && c.date == differs {
		agree--
	}
	return no.when(c.renumbered || agree < disagree) | doubtRecurs.when(c.recurs())
}

func (p *poll) judgePath(c *comparison) verdict {
	if c.text == differs {
		return no.when(!c.title.agrees() || c.date != same) | doubtRelinked.when(!p.exactTime(c)) | p.judgeLink(c)
	}
	return no.when(c.title != same && !c.text.agrees()) | p.judgeLink(c)
}

func (p *poll) judgeTitleDate(c *comparison) verdict {
	if c.text == differs {
		newGUID := c.guid == differs && p.guids.changed == 0
		return no.when(c.renumbered || !p.exactTime(c) || newGUID) | doubtRelinked.when(c.link.changed())
	}
	weak := c.text == absent || c.series()
	return no.when(c.renumbered) | doubtRelinked.when(c.link.changed() && weak && !p.exactTime(c))
}

func (p *poll) judgeTextDate(c *comparison) verdict {
	if c.textAtLeast(longText) && p.exactTime(c) {
		return no.when(c.renumbered)
	}
	return no.when(c.title == differs) | doubtRelinked
}

func (p *poll) judgeTitle(c *comparison) verdict {
	if c.renumbered || c.text == differs {
		return no
	}
	prose := c.text.agrees() && c.textAtLeast(longText)
	switch {
	case !c.link.changed():
		return no.when(!c.text.agrees() || c.guid == differs && p.guidsHold()) | doubtRecurs.when(c.date == differs)
	case c.date == differs:
		sameDay := c.now.PublishedAt.Sub(c.then.PublishedAt).Abs() < day
		return no.when(!prose && !sameDay || c.series()) | doubtRecurs | doubtRelinked
	case c.date == absent:
		return no.when(c.series()) | doubtRelinked.when(!prose)
	}
	return doubtRelinked
}
