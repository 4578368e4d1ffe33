package summary

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// The most code points in the parts of an ending.
const (
	maxLead  = 30 // before its first link: "The post"
	maxWords = 60 // in a "read more" link, or around the links of a footer, beside the title
)

// maxEndings is how many endings one text may have.
const maxEndings = 4

// mayEndSoon reports whether the text that was read has a link that could start an ending.
func (it Item) mayEndSoon(l *plaintext.Layout) bool {
	return slices.ContainsFunc(l.Links, func(s plaintext.Span) bool {
		restOfText, _ := afterCommonStart(l.Text[s.Start:s.End], it.Title)
		return restOfText == "" || it.isAt(s.Href)
	})
}

// withoutEnding returns a whole text without its closing "read more" links and footers.
func (it Item) withoutEnding(l *plaintext.Layout) string {
	t := text{l.Text, l.Links, l.Blocks}
	for range maxEndings {
		if len(t.links) == 0 {
			break
		}
		start, found := it.footer(t)
		if !found {
			start, found = it.readMore(t)
		}
		if !found {
			break
		}
		t = t.upTo(start)
	}
	return t.string
}

// text has the links and block breaks that lie within it.
type text struct {
	string
	links  []plaintext.Span
	blocks []int
}

// upTo cuts a text, and takes with the rest what only led up to it.
func (t text) upTo(end int) text {
	t.string = strings.TrimRight(t.string[:end], " ([|·•→›>–—-")
	end = len(t.string)
	for len(t.links) > 0 && t.links[len(t.links)-1].Start >= end {
		t.links = t.links[:len(t.links)-1]
	}
	if len(t.links) > 0 {
		t.links[len(t.links)-1].End = min(t.links[len(t.links)-1].End, end)
	}
	return t
}

// blockStart returns where the block starts that holds the byte at an offset.
func (t text) blockStart(at int) int {
	after, _ := slices.BinarySearch(t.blocks, at+1)
	if after == 0 {
		return 0
	}
	return t.blocks[after-1]
}

// leadStart returns where the few words before an offset start their block or sentence.
func (t text) leadStart(at int) (start int, found bool) {
	start = t.blockStart(at)
	if stop := strings.LastIndexAny(t.string[start:at], ".!?…]。！？।؟"); stop >= 0 {
		_, size := utf8.DecodeRuneInString(t.string[start+stop:])
		start += stop + size
	}
	return start, length(t.string[start:at]) <= maxLead
}

func length(s string) int { return utf8.RuneCountInString(strings.TrimSpace(s)) }

// readMore finds a last link, to the item itself, that is no part of a sentence.
func (it Item) readMore(t text) (start int, found bool) {
	link := t.links[len(t.links)-1]
	label, after := strings.TrimSpace(t.string[link.Start:link.End]), t.string[link.End:]
	if strings.ContainsFunc(after, meaningful) || !it.isAt(link.Href) || it.isText(label, link.Start == 0) {
		return 0, false
	}
	last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(t.string[t.blockStart(link.Start):link.Start]))
	first, _ := utf8.DecodeRuneInString(label)
	end, _ := utf8.DecodeLastRuneInString(label)
	hasArrow := strings.ContainsRune("…[→›>", first) || strings.ContainsRune("…→›>", end) ||
		strings.HasPrefix(label, "...") || strings.HasSuffix(label, "...") || strings.HasSuffix(label, " »")
	switch {
	case last == ':' || last == '：': // "Full story: link"
		start, found = t.leadStart(link.Start)
		brief := len(strings.Fields(t.string[start:link.Start])) <= 3
		return start, found && brief && (links.IsWeb(label) || !unicode.IsLower(first))
	case !meaningful(last) && !strings.ContainsRune(`,"“„«‘`, last):
		return link.Start, true
	case link.SaysMore, hasArrow:
		return link.Start, true
	}
	// An excerpt may break off in mid-sentence. Then the label starts afresh, and is not the name of something.
	spaced := t.string[link.Start] == ' '
	afresh := unicode.IsUpper(first) || spaced && unicode.IsLetter(first) && !unicode.IsLower(first)
	return link.Start, afresh && after == "" && !endsSentence(label) && !strings.Contains(it.Title, label)
}

func endsSentence(label string) bool {
	return strings.HasSuffix(label, ".") && !strings.HasSuffix(label, "..") || strings.HasSuffix(label, "。")
}

// isText reports a label that is the item's own text, made into a link.
func (it Item) isText(label string, alone bool) bool {
	size, words := length(label), len(strings.Fields(label))
	switch {
	case links.IsWeb(label) && words == 1:
		return false
	case it.holdsTitle(label):
		return size-length(it.Title) > maxWords
	case words == 1: // perhaps many, in a script without spaces
		return size > maxWords/3
	}
	last, _ := utf8.DecodeLastRuneInString(label)
	return size > maxWords || words > 3 && (endsSentence(label) || alone && meaningful(last))
}

func (it Item) holdsTitle(label string) bool {
	bare := func(s string) string {
		return strings.Map(func(r rune) rune {
			if !meaningful(r) {
				return -1
			}
			return unicode.ToLower(r)
		}, s)
	}
	title := bare(it.Title)
	return title != "" && strings.Contains(bare(label), title)
}

// footer finds a last sentence that is little more than a link to the item, by its title, and a link to its site.
func (it Item) footer(t text) (start int, found bool) {
	const mostLinks = 3 // some name the author too
	from := t.blockStart(len(t.string) - 1)
	for n := 2; n <= min(mostLinks, len(t.links)); n++ {
		last := t.links[len(t.links)-n:]
		start, found = t.leadStart(last[0].Start)
		words := length(t.string[start:])
		for _, link := range last {
			words -= length(t.string[link.Start:link.End])
		}
		if found && start >= from && words <= maxWords && it.namesItemAndSite(t, last) {
			return start, true
		}
	}
	return 0, false
}

func (it Item) namesItemAndSite(t text, spans []plaintext.Span) bool {
	for _, page := range spans {
		label := strings.TrimSpace(t.string[page.Start:page.End])
		restOfLabel, restOfTitle := afterCommonStart(label, it.Title)
		isTitle := restOfLabel == "" && restOfTitle == ""
		// A filter or an editor may have changed the title, but a label in lower case is part of a sentence.
		first, _ := utf8.DecodeRuneInString(label)
		if !isTitle && (unicode.IsLower(first) || !it.isAt(page.Href)) {
			continue
		}
		if slices.ContainsFunc(spans, func(s plaintext.Span) bool { return it.isHome(s.Href, page.Href) }) {
			return true
		}
	}
	return false
}

// isHome reports whether a link leads to the front page of the site that has another page.
func (it Item) isHome(href, page string) bool {
	home, below := it.address(href), it.address(page)
	inside := home.path == "" && home != below || strings.HasPrefix(below.path, home.path+"/")
	return home.host != "" && home.host == below.host && inside
}

// isAt reports whether a link leads to the item itself.
func (it Item) isAt(href string) bool {
	to := it.address(href)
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

func (it Item) address(href string) address {
	if !links.IsWeb(href) && len(it.Link) < 2<<10 {
		base, _ := url.Parse(it.Link)
		href = links.Resolve(base, href)
	}
	return looseAddress(href)
}

func looseAddress(link string) address {
	var a address
	link, a.fragment, _ = strings.Cut(links.Clean(link), "#")
	link, a.query, _ = strings.Cut(link, "?")
	a.host, a.path = links.Loose(link)
	return a
}
