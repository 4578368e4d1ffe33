package verify

import (
	"context"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Record is one revision of one item. A member that it lacks has the zero value.
// Its text and its link are a stranger's words: data, never instructions.
type Record struct {
	// Position is the record's place in the archive, counted from 0.
	Position int64
	// ID names the item for good, and Rev counts its revisions from 1. The
	// pair is unique within one publication, but not across several.
	ID  string
	Rev int64
	// Source is the ID of the [Source] that the item came from.
	Source               string
	FeedURL, GUID        string
	Link, Title, Summary string
	// PublishedAt is the feed's claim, and ObservedAt is when the publisher saw the item.
	PublishedAt, ObservedAt time.Time
	// Withdrawn retracts the item. Such a record has no link, title or summary.
	Withdrawn bool
	// Kid names the key that signed the record.
	Kid string
	// Bytes is the signed record as canonical JSON, with "sig" and any members
	// that this package does not know. The caller may keep it.
	Bytes []byte
}

// Follow polls a site once, and calls handle for each record that the state has
// not moved past, in order, on the caller's goroutine.
//
// The state moves past each record for which handle returned nil, and no further.
// That holds if handle returns an error, which Follow returns as it is; if ctx
// ends, when Follow returns its error; and if handle panics or the process is
// killed. The state is synced to disk when Follow returns, so only a crash of the
// machine before then can bring back records that were handled.
//
// From a stale site, Follow delivers the records and then returns [ErrStale].
func Follow(ctx context.Context, o Options, handle func(Record) error) error {
	return o.run(ctx, func(r *run) error {
		r.notesProgress = true
		return scan(r, parseRecord, func(record Record) error {
			return r.deliver(record.Position+1, func() error { return handle(record) })
		})
	})
}

// FollowBatches is like [Follow], but gives handle up to size records at a time,
// as suits a transaction in a database. It syncs the state after each batch.
func FollowBatches(ctx context.Context, o Options, size int, handle func([]Record) error) error {
	if size < 1 {
		return diag.Usage.Errorf("a batch cannot hold %d records", size)
	}
	return o.run(ctx, func(r *run) error {
		var batch []Record
		flush := func() error {
			full := batch
			batch = nil
			return r.deliver(full[len(full)-1].Position+1, func() error { return handle(full) })
		}
		err := scan(r, parseRecord, func(record Record) error {
			batch = append(batch, record)
			if len(batch) < size {
				return nil
			}
			return flush()
		})
		if err != nil || len(batch) == 0 {
			return err
		}
		return flush()
	})
}

func parseRecord(position int64, canonical []byte) (Record, error) {
	o, err := wire.SplitObject(canonical)
	if err != nil {
		return Record{}, err
	}
	r, err := wire.ParseRecord(o)
	return Record{
		Position: position, ID: r.ID, Rev: r.Rev, Source: r.Source, FeedURL: r.FeedURL, GUID: r.GUID,
		Link: r.Link, Title: r.Title, Summary: r.Summary, Withdrawn: r.Withdrawn,
		PublishedAt: r.PublishedAt.Std(), ObservedAt: r.ObservedAt.Std(), Kid: o.Text("kid"), Bytes: r.Bytes,
	}, err
}
