package verify

import (
	"context"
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
func Find(ctx context.Context, o Options, cited []byte) (found *Citation, err error) {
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
	r := &run{Options: o, ctx: ctx, cited: &object}
	err = r.do(func(u *Update) error {
		if u.First == u.Count {
			return diag.Hint(fmt.Errorf("the cited record is signed, but is %w", ErrNotInArchive),
				"it was never published, or is newer than this copy of the site, which is from %s", r.head.GeneratedAt)
		}
		var latest Record
		err := u.Follow(func(later Record) error {
			if later.ID == record.ID {
				latest = later
			}
			return nil
		})
		if err != nil {
			return err
		}
		found = &Citation{u.First, "current", latest}
		if latest.Withdrawn {
			found.Status = "withdrawn"
		} else if latest.Position > u.First {
			found.Status = "revised"
		}
		r.summary = fmt.Sprintf("found the record at position %d of %d", u.First, u.Count)
		return nil
	})
	return found, err
}
