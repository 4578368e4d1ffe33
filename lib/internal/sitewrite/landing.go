package sitewrite

import (
	"bytes"
	_ "embed" // for the template
	"fmt"
	"html/template"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

const shownRecords = 20

//go:embed index.html
var source string

// renderLanding returns rsas/index.html. It is a function of the signed documents
// alone, so a mirror need not take unsigned HTML from the host. Sources may be nil.
func renderLanding(head *wire.Head, key keys.Public, discovery *wire.Discovery, sources *wire.Sources) ([]byte, error) {
	page, err := template.New("").Funcs(template.FuncMap{"day": day}).Parse(source)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, struct {
		*wire.Head
		*wire.Discovery
		Key             keys.Public
		Sources         *wire.Sources
		Latest          []wire.Record
		Page            string
		Every, StaleAge string
	}{head, discovery, key, sources, latest(head), wire.PageName(head.LastPage), spell(head.Cadence), spell(wire.StaleAfter * head.Cadence)})
	return out.Bytes(), err
}

// latest lists each item once, so that the page does not show what a later
// revision has withdrawn or replaced.
func latest(head *wire.Head) []wire.Record {
	var shown []wire.Record
	listed := map[string]bool{}
	for _, r := range slices.Backward(head.Records) {
		if !listed[r.ID] && !r.Withdrawn && len(shown) < shownRecords {
			shown = append(shown, r)
		}
		listed[r.ID] = true
	}
	return shown
}

func day(t wire.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Std().Format("2006-01-02 15:04")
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
