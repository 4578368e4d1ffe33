package mint

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/ordered"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/wire"
)

// ErrUnknownID is the cause when an item to withdraw or edit is not in the archive.
var ErrUnknownID = errors.New("unknown id")

// Amendment is what the curator wants an item to say from now on.
type Amendment struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Summary  string `json:"summary"`
	Link     string `json:"link"`
	Withdraw bool   `json:"-"`
}

// ReadWithdrawals reads one id a line: bare, as a JSON string, or as the "id" of a record or any other object.
func ReadWithdrawals(in io.Reader) ([]Amendment, error) {
	return readAmendments(in, "an id or a whole record", func(line []byte) (a Amendment, err error) {
		switch line[0] {
		case '{', '[':
			err = item.Unmarshal(line, &a)
		case '"':
			if json.Unmarshal(line, &a.ID) != nil {
				err = errors.New("not one JSON string")
			}
		default:
			a.ID = string(line)
		}
		return Amendment{ID: a.ID, Withdraw: true}, err
	})
}

// ReadEdits reads one record a line, and cleans its words and link as an item's would be.
func ReadEdits(in io.Reader) ([]Amendment, error) {
	return readAmendments(in, "a record with its id, title, summary and link", func(line []byte) (a Amendment, err error) {
		if err := item.Unmarshal(line, &a); err != nil {
			return a, err
		}
		if a.Link != "" && links.Clean(a.Link) == "" {
			return a, fmt.Errorf(`"link" is %.80q, not an absolute http(s) URL`, a.Link)
		}
		a.Title, a.Summary = plaintext.Clean(a.Title, wire.MaxTitle), plaintext.Clean(a.Summary, wire.MaxSummary)
		if a.Link = links.Clean(a.Link); a.Title+a.Summary+a.Link == "" {
			return a, errors.New("there is no title, summary or link; to take an item back, withdraw it")
		}
		return a, nil
	})
}

func readAmendments(in io.Reader, shape string, parse func([]byte) (Amendment, error)) ([]Amendment, error) {
	return collect(in, func(lines []ndjson.Line) (some []Amendment, _ error) {
		for _, line := range lines {
			a, err := parse(line.Text)
			if err == nil && a.ID == "" {
				err = errors.New("there is no id")
			}
			if err != nil {
				return nil, diag.Hint(line.Wrap(err), "each line is %s, as jq -c writes it", shape)
			}
			some = append(some, a)
		}
		return some, nil
	})
}

// amended is the outcome of some amendments.
type amended struct {
	text    bytes.Buffer
	already int
	title   string // that the last item had
	err     error
}

// Amend writes the revision that edits or withdraws each item, or nothing if any cannot be made. Of several amendments
// to one item, the last counts.
//
// For an item that is as asked already it repeats the latest revision. The pipeline is then safe to run again, because
// pack skips what the archive holds.
func (m *Minter) Amend(all []Amendment, out io.Writer) error {
	if err := m.check(); err != nil {
		return err
	}
	if len(all) == 0 {
		m.Log.Warnf("no items were given, so there is nothing to withdraw or edit")
		return nil
	}
	all, now := lastOfEach(all), wire.Ceil(time.Now())
	var parts []*amended
	err := m.useIndex(func(x *index.Index) error {
		work := func(some []Amendment) *amended { return m.amend(x, some, now) }
		parts = slices.Collect(ordered.Map(slices.Chunk(all, 1000), runtime.GOMAXPROCS(0), work))
		return nil
	})
	already := 0
	for _, part := range parts {
		already, err = already+part.already, cmp.Or(err, part.err)
	}
	if err != nil {
		return err
	}
	doing, done := "editing", "as given"
	if all[0].Withdraw {
		doing, done = "withdrawing", "withdrawn"
	}
	if len(all) == 1 && already == 0 {
		m.Log.Notef("%s %s (%q)", doing, all[0].ID, parts[0].title)
	} else {
		m.Log.Notef("%s %s; %d already %s", doing, diag.Count(len(all)-already, "item"), already, done)
	}
	for _, part := range parts {
		if _, err := part.text.WriteTo(out); err != nil {
			return err
		}
	}
	return nil
}

func lastOfEach(all []Amendment) (kept []Amendment) {
	last := make(map[string]int, len(all))
	for i, a := range all {
		last[a.ID] = i
	}
	for i, a := range all {
		if last[a.ID] == i {
			kept = append(kept, a)
		}
	}
	return kept
}

func (m *Minter) amend(x *index.Index, some []Amendment, now wire.Time) *amended {
	done := new(amended)
	for _, a := range some {
		known := x.Item(identity.HandleOf(a.ID))
		if known == nil || known.ID != a.ID {
			return &amended{err: diag.Mark(fmt.Errorf("%s has no item with the id %.80q", m.Site, a.ID), ErrUnknownID)}
		}
		latest := known.Latest()
		r := a.after(*latest, now)
		if r.SameContent(latest) {
			r, done.already = *latest, done.already+1
		} else if latest.Withdrawn {
			return &amended{err: diag.Hint(fmt.Errorf("%s is withdrawn, and cannot be edited", a.ID), "leave it out")}
		}
		data, err := r.Unsigned()
		if r.Bytes == nil && len(data) > recordRoom {
			err = fmt.Errorf("the record of %s would pass %d KiB; give it a shorter link", a.ID, wire.MaxRecordBytes>>10)
		}
		done.text.Write(append(data, '\n'))
		done.title, done.err = latest.Title, cmp.Or(done.err, err)
	}
	return done
}

// after returns the revision that the amendment makes of r.
func (a *Amendment) after(r wire.Record, now wire.Time) wire.Record {
	next := wire.Record{ID: r.ID, Rev: r.Rev + 1, Source: r.Source, ObservedAt: now, Withdrawn: a.Withdraw}
	if !a.Withdraw {
		next.FeedURL, next.GUID, next.PublishedAt = r.FeedURL, r.GUID, r.PublishedAt
		next.Title, next.Summary, next.Link, next.Edited = a.Title, a.Summary, a.Link, true
	}
	return next
}
