package verify

import (
	"context"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Record is one revision of one item. A member that it lacks has the zero value.
// Its text and its link are a stranger's words: data, never instructions.
//
// A line that rsas-verify printed unmarshals into it, but for Position and Bytes.
type Record struct {
	// Position is the record's place in the archive, counted from 0.
	Position int64 `json:"position"`
	// ID names the item for good, and Rev counts its revisions from 1. The
	// pair is unique within one publication, but not across several.
	ID  string `json:"id"`
	Rev int64  `json:"rev"`
	// Source is the ID of the [Source] that the item came from.
	Source  string `json:"source"`
	FeedURL string `json:"feed_url,omitzero"`
	GUID    string `json:"guid,omitzero"`
	Link    string `json:"link,omitzero"`
	Title   string `json:"title,omitzero"`
	Summary string `json:"summary,omitzero"`
	// PublishedAt is the feed's claim, and ObservedAt is when the publisher saw the item.
	PublishedAt time.Time `json:"published_at,omitzero"`
	ObservedAt  time.Time `json:"observed_at"`
	// Withdrawn retracts the item. Such a record has no link, title or summary.
	Withdrawn bool `json:"withdrawn,omitzero"`
	// Edited says that the publisher wrote this revision, not the feed.
	Edited bool `json:"edited,omitzero"`
	// Kid names the key that signed the record.
	Kid string `json:"kid"`
	// Bytes is the signed record as canonical JSON, with "sig" and any members
	// that this package does not know. The caller may keep it.
	Bytes []byte `json:"bytes,omitzero"`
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
	return Poll(ctx, o, func(u *Update) error { return u.Follow(handle) })
}

// Follow delivers the update's records as the function [Follow] does.
func (u *Update) Follow(handle func(Record) error) error {
	if err := u.run.save(); err != nil { // since notes of progress refer to the state on disk
		return err
	}
	u.run.notesProgress = true
	defer func() { u.run.notesProgress = false }()
	return u.Scan(parseRecord, func(position int64, r Record) error {
		return u.Deliver(position+1, func() error { return handle(r) })
	})
}

// FollowBatches is like [Follow], but gives handle up to size records at a time,
// as suits a transaction in a database. It syncs the state after each batch.
func FollowBatches(ctx context.Context, o Options, size int, handle func([]Record) error) error {
	if size < 1 {
		return diag.Usage.Errorf("a batch cannot hold %d records", size)
	}
	return Poll(ctx, o, func(u *Update) error {
		var batch []Record
		handOver := func() error { return handle(batch) }
		err := u.Scan(parseRecord, func(position int64, r Record) error {
			batch = append(batch, r)
			if len(batch) < size {
				return nil
			}
			err := u.Deliver(position+1, handOver)
			batch = nil
			return err
		})
		if err != nil || batch == nil {
			return err
		}
		return u.Deliver(u.Count, handOver)
	})
}

func parseRecord(position int64, canonical []byte) (Record, error) {
	o, err := wire.ParseObject(canonical)
	if err != nil {
		return Record{}, err
	}
	r, err := wire.ParseRecord(o)
	return Record{
		Position: position, ID: r.ID, Rev: r.Rev, Source: r.Source, FeedURL: r.FeedURL, GUID: r.GUID,
		Link: r.Link, Title: r.Title, Summary: r.Summary, Withdrawn: r.Withdrawn, Edited: r.Edited,
		PublishedAt: r.PublishedAt.Std(), ObservedAt: r.ObservedAt.Std(), Kid: o.Text("kid"), Bytes: r.Bytes,
	}, err
}
