package feed

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

const (
	// maxTitle is how many bytes of a title are read.
	maxTitle = 256 << 10
	// maxSample is how many bytes tell whether a text is escaped once too often.
	maxSample = 64 << 10
)

// Signs of real markup in a title, as opposed to a title about markup.
var titleMarkup = regexp.MustCompile(
	`(?is)<[a-z][a-z0-9:-]*[\s>].*</[a-z][a-z0-9:-]*\s*>|<br\s*/>|\S<br>|<br>\S|<img\s[^>]*src\s*=`)

// title returns the plain text of a title, or of the start of an absurd one.
func (v value) title() string {
	text := v.text
	if len(text) > maxTitle {
		text = strings.ToValidUTF8(text[:maxTitle], "")
	}
	switch {
	case v.format == markup:
		return plaintext.FromHTML(text, plaintext.Whole)
	case v.format != unstated && !v.nested:
		return plaintext.Clean(text, plaintext.Whole)
	case !strings.Contains(text, "<") || !titleMarkup.MatchString(text):
		return plaintext.Clean(plaintext.Unescape(text), plaintext.Whole)
	}
	// Beside real markup, "Vec<T>" is still text.
	closed := map[string]bool{}
	for t := range tags(text) {
		closed[t.name] = closed[t.name] || t.closing
	}
	var b strings.Builder
	done := 0
	for t := range tags(text) {
		if !closed[t.name] && !t.isElement() {
			b.WriteString(text[done:t.start] + "&lt;")
			done = t.start + 1
		}
	}
	return plaintext.FromHTML(b.String()+text[done:], plaintext.Whole)
}

// setTexts gives an item its summary and content as HTML.
func setTexts(c *item.Content, summary, content value) {
	// An item with neither guid nor title is known by its text, and could get a new id with each better repair.
	if c.GUID == "" && c.Title == "" {
		c.SummaryHTML, c.ContentHTML = summary.html(), content.html()
		return
	}
	c.ContentHTML = content.repairedHTML("")
	c.SummaryHTML = summary.repairedHTML(c.ContentHTML)
}

// html returns a summary or content as HTML, taking the feed at its word.
func (v value) html() string {
	switch {
	case v.isHTML():
		return v.text
	case v.format != unstated:
		return escapeText(v.text)
	}
	// RSS text without one real tag: "a<b" and "List<String>" are meant to be seen.
	return escapeText(plaintext.Unescape(v.text))
}

func (v value) isHTML() bool {
	return v.format == markup || v.nested || v.format == unstated && hasMarkup(v.text)
}

// repairedHTML is like html, but undoes one escaping too many. The item's
// content, if it shows the same tags as text, tells that they are meant so.
func (v value) repairedHTML(content string) string {
	if inner, found := strings.CutPrefix(v.text, "<![CDATA["); found && v.format != plain {
		v.text = strings.TrimSpace(strings.TrimSuffix(inner, "]]>"))
	}
	fragment := v.html()
	at := strings.Index(fragment[:min(len(fragment), 1<<10)], "&lt;")
	if at < 0 || v.format == plain {
		return fragment
	}
	lead, rest := fragment[:at], fragment[at:min(len(fragment), at+maxSample)]
	escapedTwice := false
	switch {
	case v.isHTML() && strings.Contains(fragment, "<"):
		escapedTwice = startsText(lead) && showsMarkup(rest)
	case v.format == presumedPlain:
		escapedTwice = classify(plaintext.Unescape(lead+rest)) == surelyMarkup
	default:
		quoted := strings.Contains(content, rest[:min(len(rest), len("&lt;a"))])
		escapedTwice = !quoted && classify(plaintext.Unescape(lead+rest)) != prose
	}
	if escapedTwice {
		return plaintext.Unescape(fragment)
	}
	return fragment
}

// startsText reports whether what follows some HTML is its first text, and no sample of code.
func startsText(lead string) bool {
	inTag := strings.LastIndexByte(lead, '<') > strings.LastIndexByte(lead, '>')
	inCode := strings.Contains(lead, "<pre") || strings.Contains(lead, "<code")
	return !inTag && !inCode && plaintext.FromHTML(lead, 1) == ""
}

// sentenceGoesOn matches text whose last tag is in a sentence that has not ended: "<b>bold</b> is explained in".
// That takes three words, since two may be a byline's "submitted by".
var sentenceGoesOn = regexp.MustCompile(`>,? \p{Ll}(?:[^<>.!?… ]* ){2}[^<>.!?…]*$`)

// showsMarkup reports HTML whose text is itself HTML, to its end or up to a footer with a real link.
func showsMarkup(fragment string) bool {
	shown := plaintext.FromHTML(fragment, plaintext.Whole)
	if beforeLink, _, found := strings.Cut(strings.ReplaceAll(fragment, "<A ", "<a "), "<a "); found {
		if classify(shown) == prose || sentenceGoesOn.MatchString(plaintext.FromHTML(beforeLink, plaintext.Whole)) {
			return false
		}
		shown = shown[:strings.LastIndexByte(shown, '>')+1]
	}
	if strings.HasPrefix(shown, "<!--") {
		_, shown, _ = strings.Cut(shown, "-->")
	}
	return strings.HasSuffix(shown, ">") && classify(strings.TrimSpace(shown)) == surelyMarkup
}

// What text with angle brackets may be.
const (
	prose        = iota // which may talk about tags
	likelyMarkup        // with tags that are in use
	surelyMarkup        // from end to end, or until it was cut short, or throughout
)

func classify(text string) int {
	var head, last tag
	var open []string
	used, mentioned := 0, 0
	for t := range tags(text) {
		if last.end == 0 {
			head = t
		}
		switch name := strings.ToLower(t.name); {
		case !t.isElement():
		case t.closing && slices.Contains(open, name):
			used++
		case t.closing:
		case t.isMentioned():
			mentioned++
		case name == "br" || name == "img" && strings.Contains(t.attributes, "="):
			used++
		case t.startsFragment():
			used++
			fallthrough
		case name != "script" && name != "style" && !slices.Contains(open, name):
			open = append(open, name)
		}
		last = t
	}
	const many = 4
	endToEnd := head.start == 0 && head.isElement() && last.end == len(text)
	switch {
	case used <= mentioned:
		return prose
	case used >= many && mentioned == 0, head.startsFragment(), endToEnd:
		return surelyMarkup
	}
	return likelyMarkup
}

// startsFragment reports a tag with which HTML often starts, and a sentence seldom.
func (t tag) startsFragment() bool {
	isBlock := slices.Contains([]string{"p", "div", "figure", "h1", "h2", "h3"}, strings.ToLower(t.name))
	return t.start == 0 && !t.closing && (isBlock || t.isElement() && strings.Contains(t.attributes, "//"))
}

// isMentioned reports a start tag that stands as a word, as in "the <p> element" or "`<a href=x>`".
func (t tag) isMentioned() bool {
	before := strings.TrimRight(t.before, " ")
	next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(t.after, " "))
	endsWord := strings.HasPrefix(t.after, " ") && unicode.IsLower(next) || strings.ContainsRune(",.;:?)`", next)
	startsWord := t.start == 0 || len(before) < t.start && !strings.HasSuffix(before, ">")
	return strings.HasSuffix(before, "`") || t.attributes == "" && startsWord && endsWord
}

func hasMarkup(text string) bool {
	if strings.Contains(text, "</") || strings.Contains(text, "<!--") {
		return true
	}
	for t := range tags(text) {
		if t.isElement() || strings.Contains(t.attributes, `="`) || strings.Contains(t.attributes, "hidden") {
			return true
		}
	}
	return false
}

var escapeAll = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// escapeText returns plain text as HTML. Where escaping every "&", "<" and ">"
// would swell it, it escapes only those that could start a reference or a tag.
func escapeText(text string) string {
	special := strings.Count(text, "&") + strings.Count(text, "<") + strings.Count(text, ">")
	switch {
	case special == 0:
		return text
	case len(text)+special*len("amp;") > maxText:
		return escapeText(strings.ToValidUTF8(text[:item.MaxField], ""))
	case special <= 32+len(text)/16:
		return escapeAll.Replace(text)
	}
	var b strings.Builder
	done := 0
	for i := range len(text) - 1 {
		c, next := text[i], text[i+1]
		startsReference := c == '&' && (isLetter(next) || next == '#')
		if startsReference || c == '<' && (isLetter(next) || strings.IndexByte("/!?", next) >= 0) {
			b.WriteString(text[done:i])
			_, _ = escapeAll.WriteString(&b, text[i:i+1]) // a Builder does not fail
			done = i + 1
		}
	}
	if done == 0 {
		return text
	}
	b.WriteString(text[done:])
	return b.String()
}
