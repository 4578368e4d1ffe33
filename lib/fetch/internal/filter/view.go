package filter

import (
	"bytes"
	"reflect"
	"regexp"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/internal/summary"
)

// assignsSummary matches a program that sets the summary, if only to what it was.
var assignsSummary = regexp.MustCompile(`\bsummary["\]]*\s*(?::|(?:\||\+|//)?=[^=])`)

// draft is an item on its way through the programs.
type draft struct {
	item.Content
	// cleared says that a program deleted the summary. The HTML stays for the next to see.
	cleared bool
}

// final returns the item, without any HTML from which a cleared summary would come back.
func (d draft) final() item.Content {
	if d.cleared {
		d.SummaryHTML, d.ContentHTML = "", ""
	}
	return d.Content
}

// view is an item as a program sees it: its line, with the summary that its record would have.
type view struct {
	draft   draft
	summary string
	members map[string]any
}

func show(origin item.Origin, d draft) view {
	c := d.final()
	v := view{draft: d, summary: summary.Of(&c, summary.Whole(c.ContentHTML)), members: map[string]any{}}
	for name, text := range map[string]string{
		"type": origin.Type, "source": origin.Source, "feed_url": origin.FeedURL, "observed_at": origin.ObservedAt,
		"guid": string(d.GUID), "link": d.Link, "title": d.Title, "published_at": d.PublishedAt,
		"summary": v.summary, "summary_html": d.SummaryHTML, "content_html": d.ContentHTML,
		"enclosure": d.Enclosure, "comments": d.Comments,
	} {
		if text != "" {
			v.members[name] = text
		}
	}
	for name, texts := range map[string][]string{"categories": d.Categories, "authors": d.Authors} {
		var list []any
		for _, text := range texts {
			list = append(list, text)
		}
		if list != nil {
			v.members[name] = list
		}
	}
	return v
}

// read returns the item that a program gave for the view.
func (v view) read(p *jq.Program, result any) (draft, error) {
	members, _ := result.(map[string]any)
	if reflect.DeepEqual(members, v.members) {
		return v.draft, nil // what select gives, which needs no check
	}
	next := draft{cleared: v.draft.cleared}
	text, err := gojq.Marshal(result)
	if err != nil {
		return next, err
	}
	if err := item.Unmarshal(text, &next.Content); err != nil {
		return next, err
	}
	switch {
	case v.builtAnew(members): // it has just the members that the program named
	case next.Summary == v.summary && !assignsSummary.MatchString(p.Source):
		next.Summary = v.draft.Summary // it was left alone, so it follows the HTML and the title
		if v.wouldSpoil(&next.Content) {
			next.Summary, next.cleared = v.summary, v.summary == ""
		}
	case plaintext.Clean(next.Summary, 1) == "":
		next.Summary, next.cleared = "", v.draft.cleared || v.summary != ""
	}
	if _, err := next.Published(); err != nil {
		return next, err
	}
	return next, item.AppendLine(new(bytes.Buffer), new(next.final()))
}

// wouldSpoil reports whether a new title or link alone would change the summary. A heading or a footer is known by the
// old ones, and would come back. A title that was taken from the summary's start is meant to change it.
func (v view) wouldSpoil(next *item.Content) bool {
	old := &v.draft
	sameHTML := next.SummaryHTML == old.SummaryHTML && next.ContentHTML == old.ContentHTML
	isRetitled := next.Title != old.Title
	if !sameHTML || old.Title == "" || !isRetitled && next.Link == old.Link {
		return false
	}
	isTakenFrom := isRetitled && next.Title != "" && strings.HasPrefix(v.summary, next.Title)
	return !isTakenFrom && summary.Of(next, summary.Whole(next.ContentHTML)) != v.summary
}

// builtAnew tells {title, summary_html}, which says nothing of the summary, from del(.summary).
func (v view) builtAnew(members map[string]any) bool {
	for _, name := range []string{"type", "source", "observed_at"} {
		if v.members[name] != nil && members[name] == nil {
			return true
		}
	}
	return false
}
