package mint

import (
	"fmt"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Decision is what became of an item.
type Decision string

// The decisions.
const (
	New     Decision = "new"
	Revised Decision = "revised"
	Seen    Decision = "seen"
	Skipped Decision = "skipped"
)

// Explanation is what [Minter.Explain] prints for an item.
type Explanation struct {
	File     string   `json:"file,omitzero"`
	Line     int64    `json:"line"`
	Source   string   `json:"source"`
	ID       string   `json:"id,omitzero"`
	Rev      int64    `json:"rev,omitzero"`
	Decision Decision `json:"decision"`
	Reason   string   `json:"reason"`
	GUID     string   `json:"guid,omitzero"`
	Link     string   `json:"link,omitzero"`
	Title    string   `json:"title,omitzero"`
}

// verdict is a decision and its grounds, which are put into words only on demand.
type verdict struct {
	decision Decision
	as       *wire.Record // the revision that stands for the item, if one does
	match    identity.Match
	note     string
}

func (a *arrival) explanation() Explanation {
	e := Explanation{Line: a.line, Source: a.Source, Decision: a.decision, GUID: a.GUID, Link: a.Link, Title: a.Title}
	e.File = a.file
	if a.as != nil {
		e.ID, e.Rev = a.as.ID, a.as.Rev
	}
	switch m := a.match; {
	case m.Exact && m.Known.SameContent(&a.Record):
		e.Reason = "unchanged"
	case m.Exact:
		e.Reason = "as in an earlier revision"
	case a.decision == New && m.Evidence == nil:
		e.Reason = "nothing in the archive matches"
	case a.decision == New:
		e.Reason = fmt.Sprintf("the closest archived item scores too little or is taken: %v", m.Evidence)
	case m.Evidence != nil:
		e.Reason = m.Evidence.String()
	}
	if e.Reason != "" && a.note != "" {
		e.Reason += "; "
	}
	e.Reason += a.note
	return e
}
