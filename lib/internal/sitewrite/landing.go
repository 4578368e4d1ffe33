package sitewrite

import (
	"bytes"
	"cmp"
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
	lookBack    = 2000
	toTheDay    = time.DateOnly
	toTheMinute = "2006-01-02 15:04"
)

//go:embed index.html
var source string

// landing is what the template shows.
type landing struct {
	*wire.Discovery
	Root, ContactLink                 string
	Records, Updated, Every, StaleAge string
	LastPage                          string
	Key                               keys.Public
	FormerKeys                        []keys.Public
	// These are words of a shell command.
	Pin, State, Location string

	Empty   bool
	Latest  []entry
	Sources *sourceTable
}

// entry is a record as it is shown.
type entry struct {
	wire.Record
	SourceName, Published, Seen string
}

// renderLanding returns rsas/index.html. It is a function of the signed documents
// alone, so a mirror need not take unsigned HTML from the host. For the same
// reason it takes none of their text to be harmless. Sources may be nil.
func renderLanding(
	head *wire.Head, shown []wire.Record, key keys.Public, discovery *wire.Discovery, sources *wire.Sources,
) ([]byte, error) {
	l := landing{
		Discovery:   discovery,
		ContactLink: contactLink(discovery.Contact),
		Records:     diag.Count(head.Count(), "record"),
		Updated:     format(head.GeneratedAt, toTheMinute),
		Every:       spell(head.Cadence),
		StaleAge:    spell(wire.StaleAfter * head.Cadence),
		LastPage:    wire.PageName(head.LastPage),
		Key:         key,
		FormerKeys:  head.FormerKeys,
		Pin:         diag.ShellWord(key.String()),
		State:       stateName(slices.Concat(head.FormerKeys, []keys.Public{key})[0]),
		Location:    "URL",
		Latest:      entries(shown, sources),
		Empty:       head.Count() == 0,
		Sources:     newSourceTable(sources),
	}
	if root, err := wire.SiteRoot(discovery.URL); err == nil {
		l.Root, l.Location = root, diag.ShellWord(root)
	}
	page, err := template.New("").Parse(source)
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

func entries(records []wire.Record, sources *wire.Sources) []entry {
	names := map[string]string{}
	for _, s := range cmp.Or(sources, new(wire.Sources)).Sources {
		names[s.ID] = s.Name
	}
	var all []entry
	for _, r := range records {
		all = append(all, entry{
			r, cmp.Or(names[r.Source], r.Source), format(r.PublishedAt, toTheDay), format(r.ObservedAt, toTheMinute),
		})
	}
	return all
}

func format(t wire.Time, layout string) string {
	if t.IsZero() {
		return ""
	}
	return t.Std().Format(layout)
}

func spell(d time.Duration) string {
	n, unit := d/time.Second, "second"
	for _, u := range []struct {
		size time.Duration
		name string
	}{{time.Minute, "minute"}, {time.Hour, "hour"}, {24 * time.Hour, "day"}} {
		if d%u.size == 0 {
			n, unit = d/u.size, u.name
		}
	}
	if n == 1 {
		return unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}
