package sitewrite

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/wire"
)

// silent is shown in place of "ok" for a source whose newest item is older than silentAge.
const (
	silent    wire.Status = "silent"
	silentAge             = 90 * 24 * time.Hour
)

const usualRowBytes = 256

// The states in the order that they are listed.
var (
	troubled = []wire.Status{wire.Failing, wire.Gone, silent}
	states   = slices.Concat(troubled, []wire.Status{wire.OK, wire.Disabled, wire.Removed})
)

// sourceTable is the sources as the landing page shows them.
type sourceTable struct {
	Count, AsOf, SilentAge string
	Troubles               []wire.Status // those that some source is in
	Groups                 map[wire.Status][]*wire.Source
	Rows                   template.HTML
}

func newSourceTable(sources *wire.Sources) *sourceTable {
	groups := map[wire.Status][]*wire.Source{}
	for i := range sources.Sources {
		s := &sources.Sources[i]
		state := s.Status
		if state == wire.OK && !s.LastItemAt.IsZero() && sources.GeneratedAt.Sub(s.LastItemAt) > silentAge {
			state = silent
		}
		groups[state] = append(groups[state], s)
	}
	slices.SortStableFunc(groups[silent], func(a, b *wire.Source) int {
		return a.LastItemAt.Std().Compare(b.LastItemAt.Std())
	})

	t := &sourceTable{
		Groups:    groups,
		Count:     diag.Count(len(sources.Sources)-len(groups[wire.Removed]), "source"),
		AsOf:      minute(sources.GeneratedAt),
		SilentAge: spell(silentAge),
	}
	var rows strings.Builder
	rows.Grow(len(sources.Sources) * usualRowBytes)
	for _, state := range states {
		if len(groups[state]) > 0 && slices.Contains(troubled, state) {
			t.Troubles = append(t.Troubles, state)
		}
		for _, s := range groups[state] {
			writeRow(&rows, s, state)
		}
	}
	t.Rows = template.HTML(rows.String())
	return t
}

// writeRow does without the template, which for a thousand sources would take
// most of a run that has nothing new. So it must escape what is anyone else's text.
func writeRow(w *strings.Builder, s *wire.Source, state wire.Status) {
	escape := template.HTMLEscapeString
	name := escape(cmp.Or(s.Name, s.ID))
	// An address with a variable in it stands for a private one, and leads nowhere.
	if links.IsWeb(s.FeedURL) && !strings.Contains(s.FeedURL, "${") {
		name = `<a href="` + escape(s.FeedURL) + `" rel="nofollow">` + name + "</a>"
	}
	if len(s.Tags) > 0 {
		name += `<br><small class="soft">` + escape(strings.Join(s.Tags, ", ")) + "</small>"
	}
	status, success := string(state), minute(s.LastSuccessAt)
	if s.Held > 0 {
		status += "<br><small>" + diag.Count(s.Held, "poll") + " held</small>"
	}
	if !s.LastGapAt.IsZero() {
		success += "<br><small>gap " + minute(s.LastGapAt) + "</small>"
	}
	fmt.Fprintf(w, `<tr><td dir="auto">%s</td><td class="%s">%s</td><td>%s</td><td>%s</td></tr>`+"\n",
		name, state, status, day(s.LastItemAt), success)
}
