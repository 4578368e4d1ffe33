package sitewrite

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the template
	"fmt"
	"html/template"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	shownRecords = 20
	// lookBack is about how many records are searched for those to show. It bounds what a run costs.
	lookBack = 2000
)

//go:embed index.html
var source string

// landing is what the template shows.
type landing struct {
	*wire.Discovery
	Head *wire.Head
	Key  keys.Public
	// Root is the site's address, if it has a valid one, and State a name for a consumer's directory.
	Root, State string
	StaleAge    time.Duration

	Latest  []wire.Record
	Names   map[string]string // of sources, by id
	Sources *sourceTable
}

var templateFuncs = template.FuncMap{
	"count": diag.Count[int64], "shell": diag.ShellWord, "page": wire.PageName,
	"contactLink": contactLink, "day": day, "minute": minute, "spell": spell,
}

// renderLanding returns rsas/index.html. It is a function of the signed documents
// alone, so a mirror need not take unsigned HTML from the host. For the same
// reason it takes none of their text to be harmless. Sources may be nil.
func renderLanding(
	head *wire.Head, shown []wire.Record, key keys.Public, discovery *wire.Discovery, sources *wire.Sources,
) ([]byte, error) {
	l := landing{
		Discovery: discovery, Head: head, Key: key, Latest: shown,
		State:    stateName(slices.Concat(head.FormerKeys, []keys.Public{key})[0]),
		StaleAge: wire.StaleAfter * head.Cadence,
	}
	l.Root, _ = wire.SiteRoot(discovery.URL)
	if sources != nil {
		l.Sources, l.Names = newSourceTable(sources), make(map[string]string, len(sources.Sources))
		for _, s := range sources.Sources {
			l.Names[s.ID] = s.Name
		}
	}
	page, err := template.New("").Funcs(templateFuncs).Parse(source)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, l)
	return out.Bytes(), err
}

// stateName differs between publications, since they cannot share a consumer's state.
func stateName(firstKey keys.Public) string {
	return fmt.Sprintf("state-%.3x", sha256.Sum256(firstKey.Key))
}

// contactLink returns a link for a web or mail address, and "" for other text.
func contactLink(contact string) string {
	if address, err := mail.ParseAddress(strings.TrimPrefix(contact, "mailto:")); err == nil {
		return "mailto:" + url.PathEscape(address.Address)
	}
	if strings.Contains(contact, " ") {
		return ""
	}
	return links.Clean(contact)
}

// latest returns the newest items that are not withdrawn, each in its last revision.
// It reads pages, as batch will leave them, only if the head holds too few.
func latest(head *wire.Head, batch *durable.Batch) []wire.Record {
	var shown []wire.Record
	listed := map[string]bool{}
	span := head.Span
	for n := head.LastPage; ; n-- {
		for _, r := range slices.Backward(span.Records) {
			if !listed[r.ID] && !r.Withdrawn && len(shown) < shownRecords {
				shown = append(shown, r)
			}
			listed[r.ID] = true
		}
		if len(shown) == shownRecords || span.First <= max(head.Count()-lookBack, 0) {
			return shown
		}
		page, _, err := site.ReadUnverifiedAs(site.Dir(batch.Root), batch.Pending(wire.PagePath(n)), wire.ParsePage)
		if err != nil { // whoever needs that page reports it
			return shown
		}
		if page.First < span.First {
			span = page.Cut(0, span.First)
		}
	}
}

func day(t wire.Time) string    { return format(t, time.DateOnly) }
func minute(t wire.Time) string { return format(t, "2006-01-02 15:04") }

func format(t wire.Time, layout string) string {
	if t.IsZero() {
		return "–"
	}
	return t.Std().Format(layout)
}

func spell(d time.Duration) string {
	n, unit := d/time.Second, "second"
	switch {
	case d%(24*time.Hour) == 0:
		n, unit = d/(24*time.Hour), "day"
	case d%time.Hour == 0:
		n, unit = d/time.Hour, "hour"
	case d%time.Minute == 0:
		n, unit = d/time.Minute, "minute"
	}
	return strings.TrimPrefix(diag.Count(int64(n), unit), "1 ")
}
