package mint

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/ordered"
	"github.com/rsas-feed/rsas/lib/wire"
)

// ErrUnknownID is the cause when an item to withdraw is not in the archive.
var ErrUnknownID = errors.New("unknown id")

// ReadIDs reads one id a line: bare, as a JSON string, or as the "id" of a record or any other object.
func ReadIDs(in io.Reader) ([]string, error) {
	var all []string
	err := ndjson.Process(in, func(lines []ndjson.Line) ([]string, error) {
		ids := make([]string, len(lines))
		for i, line := range lines {
			id, err := parseID(line.Text)
			if err != nil {
				return nil, diag.Hint(line.Wrap(err), "each line is an id or a whole record, as jq -c writes it")
			}
			ids[i] = id
		}
		return ids, nil
	}, func(ids []string) error {
		all = append(all, ids...)
		return nil
	})
	return all, err
}

func parseID(line []byte) (string, error) {
	var record struct {
		ID string `json:"id"`
	}
	var err error
	switch line[0] {
	case '{':
		err = item.Unmarshal(line, &record)
	case '"':
		if json.Unmarshal(line, &record.ID) != nil {
			err = errors.New("not one JSON string")
		}
	case '[':
		err = errors.New("an array, not an id or a record")
	default:
		record.ID = string(line)
	}
	if err == nil && record.ID == "" {
		err = errors.New("there is no id")
	}
	return record.ID, err
}

// withdrawals is the outcome for some ids.
type withdrawals struct {
	text    bytes.Buffer
	unknown []string
	already int
	title   string // of the last item
	err     error
}

// Withdraw writes, once for each id, the revision that disowns the item. If any id is unknown it writes nothing.
//
// For an item that is already withdrawn it repeats that revision. The pipeline is then safe to run again, because
// pack skips what the archive holds.
func (m *Minter) Withdraw(ids []string, out io.Writer) error {
	if err := m.check(); err != nil {
		return err
	}
	seen := make(map[string]bool, len(ids))
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
	now := wire.Ceil(m.now())
	parts, err := useIndex(m, func(x *index.Index) ([]*withdrawals, error) {
		work := func(ids []string) *withdrawals { return withdraw(x, ids, now) }
		return slices.Collect(ordered.Map(slices.Chunk(ids, 1000), runtime.GOMAXPROCS(0), work)), nil
	})
	var unknown []string
	already := 0
	for _, part := range parts {
		unknown, already, err = append(unknown, part.unknown...), already+part.already, errors.Join(err, part.err)
	}
	switch {
	case err != nil:
		return err
	case len(unknown) == 1:
		return diag.Mark(fmt.Errorf("%s has no item with the id %.80q", m.Site, unknown[0]), ErrUnknownID)
	case len(unknown) > 1:
		return diag.Mark(fmt.Errorf("%s has no item with the id %.80q, nor with %s",
			m.Site, unknown[0], diag.Count(len(unknown)-1, "other id")), ErrUnknownID)
	case len(ids) == 0:
		m.Log.Warnf("no ids were given, so there is nothing to withdraw")
	case len(ids) > 1:
		m.Log.Notef("withdrawing %s; %d already withdrawn", diag.Count(len(ids)-already, "item"), already)
	case already > 0:
		m.Log.Notef("%s is already withdrawn", ids[0])
	default:
		m.Log.Notef("withdrawing %s (%q)", ids[0], parts[0].title)
	}
	for _, part := range parts {
		if _, err := part.text.WriteTo(out); err != nil {
			return err
		}
	}
	return nil
}

func withdraw(x *index.Index, ids []string, now wire.Time) *withdrawals {
	w := new(withdrawals)
	for _, id := range ids {
		known := x.Item(identity.HandleOf(id))
		if known == nil || known.ID != id {
			w.unknown = append(w.unknown, id)
			continue
		}
		r := wire.Record{ID: id, Rev: known.Rev + 1, Source: known.Source, ObservedAt: now, Withdrawn: true}
		if known.Withdrawal != nil {
			r = *known.Withdrawal
			w.already++
		}
		data, err := r.Unsigned()
		w.text.Write(append(data, '\n'))
		w.title, w.err = known.Title, errors.Join(w.err, err)
	}
	return w
}
