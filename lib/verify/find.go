package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Citation is what an archive says of one of its records.
type Citation struct {
	Position int64
	// Status is "current" if the record is its item's latest revision, "revised"
	// if it has been replaced, and "withdrawn" if the item has been retracted.
	Status string
	// Latest is the item's latest revision.
	Latest Record
}

// Find looks in the archive for a signed record, in any spelling of its JSON.
// It reads the pages from the record's "observed_at" on. A record that is
// genuine but absent is [ErrNotInArchive]. From a stale site the result comes
// together with [ErrStale], since a later revision may be missing.
//
// It ignores State, Since, SinceTime and Current.
func Find(ctx context.Context, o Options, cited []byte) (*Citation, error) {
	object, err := wire.ParseObject(cited)
	var record wire.Record
	if err == nil {
		record, err = wire.ParseRecord(object)
	}
	if err != nil {
		return nil, diag.Hint(fmt.Errorf("the cited record is not valid: %w", err),
			"give one whole record, as rsas-verify printed it")
	}
	o.State, o.Since, o.SinceTime, o.Current = "", 0, record.ObservedAt.Std(), false

	// A watermark that a retired key signed may be forged. That cannot make a
	// record appear, so it is doubted only if the record was not found.
	quick := &run{Options: o, ctx: ctx, heedsRetired: true}
	found, err := quick.find(object)
	if errors.Is(err, ErrNotInArchive) && quick.heededRetired {
		return (&run{Options: o, ctx: ctx}).find(object)
	}
	return found, err
}

func (r *run) find(cited wire.Object) (found *Citation, err error) {
	id := cited.Text("id")
	err = r.do(func(u *Update) error {
		if _, err := r.head.Ring(r.pins).Verify(cited); err != nil {
			return diag.Hint(fmt.Errorf("the cited record: %w", err), "it was altered, or is another publication's")
		}
		var c *Citation
		err := u.Follow(func(record Record) error {
			switch {
			case c == nil && bytes.Equal(record.Bytes, cited.Bytes):
				c = &Citation{record.Position, "current", record}
			case c != nil && record.ID == id:
				c.Status, c.Latest = "revised", record
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case c == nil:
			return diag.Hint(fmt.Errorf("the cited record is signed, but is %w", ErrNotInArchive),
				"it was never published, or is newer than this copy of the site, which is from %s", r.head.GeneratedAt)
		case c.Latest.Withdrawn:
			c.Status = "withdrawn"
		}
		found, r.summary = c, fmt.Sprintf("found the record at position %d of %d", c.Position, u.Count)
		return nil
	})
	return found, err
}
