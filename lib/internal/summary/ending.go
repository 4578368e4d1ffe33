package summary

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// The most code points in the parts of an ending.
const (
	maxLead  = 30  // before its first link, as "The post" is, and in each label of a run of links
	maxWords = 60  // in a "read more" link, or around the links of a footer, beside the title
	maxTail  = 400 // after the links of a footer
)

// maxEndings is how many endings one text may have.
const maxEndings = 4

const (
	separators = " ([|·•→›>–—-"      // what programs put before and between links
	fullStops  = ".!?…。！？।؟"         // what ends a sentence
	stops      = fullStops + "]"     // or an excerpt
	inLists    = fullStops + ",;&、，" // what writers put between links
)

// mayEndSoon reports whether the text that was read has a link that could be part of an ending.
func (it Item) mayEndSoon(l *plaintext.Layout) bool {
	return slices.ContainsFunc(l.Links, func(s plaintext.Span) bool {
		return len(l.Text)-s.End <= maxLead || it.isTitle(l.Text[s.Start:s.End]) || it.isAt(s.Href)
	})
}

// withoutEnding returns a whole text without its closing links and footers.
func (it Item) withoutEnding(t text) string {
	for range maxEndings {
		if len(t.Links) == 0 {
			break
		}
		start, found := it.footer(t)
		if !found {
			start, found = it.runOfLinks(t)
		}
		if !found {
			start, found = it.loneLink(t)
		}
		if !found {
			break
		}
		t = t.upTo(start)
	}
	return t.Text
}

// text is a layout whose endings are being cut off.
type text struct{ plaintext.Layout }

// upTo cuts a text, and takes with the rest what only led up to it.
func (t text) upTo(end int) text {
	t.Text = strings.TrimRight(t.Text[:end], separators)
	end = len(t.Text)
	for len(t.Links) > 0 && t.Links[len(t.Links)-1].Start >= end {
		t.Links = t.Links[:len(t.Links)-1]
	}
	if len(t.Links) > 0 {
		t.Links[len(t.Links)-1].End = min(t.Links[len(t.Links)-1].End, end)
	}
	return t
}

// blockStart returns where the block starts that holds the byte at an offset.
func (t text) blockStart(at int) int { return lastBreak(t.Blocks, at) }

func lastBreak(breaks []int, at int) int {
	after, _ := slices.BinarySearch(breaks, at+1)
	if after == 0 {
		return 0
	}
	return breaks[after-1]
}

// leadStart returns where the few words before an offset start their block or sentence.
func (t text) leadStart(at int) (start int, found bool) {
	start = t.blockStart(at)
	if stop := strings.LastIndexAny(t.Text[start:at], stops); stop >= 0 {
		_, size := utf8.DecodeRuneInString(t.Text[start+stop:])
		start += stop + size
	}
	return start, length(t.Text[start:at]) <= maxLead
}

func length(s string) int { return utf8.RuneCountInString(strings.TrimSpace(s)) }

func (t text) label(link plaintext.Span) string {
	return strings.TrimSpace(t.Text[link.Start:link.End])
}

// standsApart reports whether the text from an offset on does not continue a sentence.
func (t text) standsApart(at int) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(t.Text[t.blockStart(at):at]))
	return !meaningful(last) && !strings.ContainsRune(`,:："“„«‘`, last)
}

// loneLink finds a last link that is no part of a sentence, and is all that an item has beside its title, such as
// "Comments", or leads to the item itself, as "Read more" does.
func (it Item) loneLink(t text) (start int, found bool) {
	link := t.Links[len(t.Links)-1]
	isAll := it.Title != "" && !strings.ContainsFunc(t.Text[:link.Start], meaningful)
	isLast := !strings.ContainsFunc(t.Text[link.End:], meaningful)
	found = isLast && t.standsApart(link.Start) && (isAll || it.isAt(link.Href))
	return link.Start, found && !it.isText(t.label(link))
}

// runOfLinks finds closing links with no word between them, such as "Share | Comments". They must have one to the item
// itself among them, or else be a line of their own that is no list.
func (it Item) runOfLinks(t text) (start int, found bool) {
	run := t.closingLinks(lastBreak(t.Paragraphs, len(t.Text)-1), fullStops)
	if len(run) > 1 && slices.ContainsFunc(run, func(s plaintext.Span) bool { return it.isAt(s.Href) }) {
		if byline, found := it.byline(t, run[0].Start); found {
			return byline, true
		}
		return run[0].Start, t.standsApart(run[0].Start)
	}
	line := t.blockStart(len(t.Text) - 1)
	if run = t.closingLinks(line, inLists); len(run) < 2 {
		return 0, false
	}
	isIntroduced := strings.HasSuffix(t.Text[:line], ":")
	return run[0].Start, t.upTo(run[0].Start).Text == t.upTo(line).Text && !isIntroduced
}

// closingLinks returns the buttons that end a text, from an offset on, with no word and none of some marks after any.
func (t text) closingLinks(from int, marks string) []plaintext.Span {
	first, end := len(t.Links), len(t.Text)
	for ; first > 0; first-- {
		link := t.Links[first-1]
		after := t.Text[link.End:end]
		if link.Start < from || strings.ContainsFunc(after, meaningful) || strings.ContainsAny(after, marks) ||
			!isButton(t.label(link)) {
			break
		}
		end = link.Start
	}
	return t.Links[first:]
}

// isButton reports a label that a program may have written, unlike a sentence, an address, a mention or a hashtag.
func isButton(label string) bool {
	return length(label) <= maxLead && !links.IsWeb(label) && strings.IndexAny(label, "#@") != 0
}

// byline finds the line that leads up to a run of links at an offset, if it is a few words and links to other pages of
// the site that the run ends with: "submitted by Jo to Ferries".
func (it Item) byline(t text, run int) (start int, found bool) {
	const mostWords = 3
	start = t.blockStart(len(t.upTo(run).Text) - 1)
	site := looseAddress(t.Links[len(t.Links)-1].Href).host
	words, done := "", start
	for _, link := range t.Links {
		if link.Start < start || link.Start > run {
			continue
		}
		words, done = words+" "+t.Text[done:link.Start], link.End
		host := looseAddress(link.Href).host
		// The run's first link is the author's only if it shares the line.
		isAuthor := (host == site || host == "") && !it.isAt(link.Href) && t.blockStart(link.Start) == start
		if !isAuthor && link.Start < run {
			return 0, false
		}
		found = found || isAuthor
	}
	isBrief := len(strings.Fields(words)) <= mostWords && length(words) <= maxLead
	return start, found && isBrief && !strings.ContainsAny(words, stops)
}

// isText reports a label that is the item's own text, made into a link.
func (it Item) isText(label string) bool {
	size, words := length(label), len(strings.Fields(label))
	switch {
	case links.IsWeb(label) && words == 1:
		return false
	case it.Title != "" && strings.Contains(label, it.Title):
		return size-length(it.Title) > maxWords
	case words == 1: // perhaps many, in a script without spaces
		return size > maxWords/3
	}
	endsSentence := strings.HasSuffix(label, ".") && !strings.HasSuffix(label, "..") || strings.HasSuffix(label, "。")
	return size > maxWords || words > 3 && endsSentence
}

// footer finds a last sentence or paragraph that starts with little more than a link to the item, by its title, and a
// link to its site.
func (it Item) footer(t text) (start int, found bool) {
	paragraph := lastBreak(t.Paragraphs, len(t.Text)-1)
	for i, page := range slices.Backward(t.Links) {
		if page.Start < paragraph || !it.isTitle(t.label(page)) {
			continue
		}
		near := t.Links[max(i-1, 0):min(i+3, len(t.Links))] // the author's link may come before the site's
		home := slices.IndexFunc(near, func(s plaintext.Span) bool {
			return s.Start >= paragraph && isHome(s.Href, page.Href)
		})
		if home < 0 {
			continue
		}
		first, second := page, near[home]
		if second.Start < first.Start {
			first, second = second, first
		}
		start, found = t.leadStart(first.Start)
		found = found || start == paragraph && start > 0 && it.isAt(page.Href) // which may have a longer lead
		words := length(t.Text[start:first.Start] + t.Text[first.End:second.Start])
		tail := length(t.Text[second.End:])
		// A text that starts with such links, or has them for another page, may go on to say something.
		mayHaveTail := first.Start > 0 && it.isAt(page.Href)
		return start, found && (words+tail <= maxWords || mayHaveTail && words <= maxWords && tail <= maxTail)
	}
	return 0, false
}

// isHome reports whether a link leads to the front page of the site that has another page.
func isHome(href, page string) bool {
	home, below := looseAddress(href), looseAddress(page)
	inside := home.path == "" && home != below || strings.HasPrefix(below.path, home.path+"/")
	return home.host != "" && home.host == below.host && inside
}

// isAt reports whether a link leads to the item itself.
func (it Item) isAt(href string) bool {
	to := looseAddress(href)
	return slices.ContainsFunc([]string{it.Link, it.GUID}, func(own string) bool {
		a := looseAddress(own)
		// Feeds add their own parameters, such as ?ref=rss, to one link and not the other.
		sameQuery := a.query == to.query || a.path != "" && (a.query == "" || to.query == "")
		sameFragment := a.fragment == "" || a.fragment == to.fragment
		return a.host != "" && a.host == to.host && a.path == to.path && sameQuery && sameFragment
	})
}

// address is a link without what varies between its spellings.
type address struct{ host, path, query, fragment string }

func looseAddress(link string) address {
	var a address
	link, a.fragment, _ = strings.Cut(links.Clean(link), "#")
	link, a.query, _ = strings.Cut(link, "?")
	a.host, a.path = links.Loose(link)
	return a
}
