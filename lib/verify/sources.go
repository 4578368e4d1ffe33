package verify

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io/fs"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Source is what the publisher says about one of its feeds. A member that it
// leaves out has the zero value.
type Source struct {
	// ID is the [Record.Source] of the feed's records.
	ID      string   `json:"id"`
	Name    string   `json:"name,omitzero"`
	FeedURL string   `json:"feed_url,omitzero"`
	Tags    []string `json:"tags,omitzero"`
	// Status is "ok", "failing", "gone", "disabled" or "removed".
	Status wire.Status `json:"status"`
	// Held is the number of doubtful polls that wait for the curator, unpublished.
	Held int `json:"held,omitzero"`
	// LastSuccessAt is the time of the latest poll that worked, and LastGapAt of
	// the latest before which items may have been missed. LastItemAt is the
	// newest date among the feed's items.
	LastSuccessAt time.Time `json:"last_success_at,omitzero"`
	LastGapAt     time.Time `json:"last_gap_at,omitzero"`
	LastItemAt    time.Time `json:"last_item_at,omitzero"`
	// Bytes is the entry as canonical JSON, with any members that this package does not know.
	Bytes []byte `json:"bytes,omitzero"`
}

// Sources verifies a site's head and its list of sources, and returns the list.
// If either is stale it returns the list together with [ErrStale], since an old
// list could hide a dead feed. A site with no list is [ErrUnavailable].
//
// It ignores State, Since, SinceTime and Current, so it can be given the options
// of [Follow]. Every call makes requests.
func Sources(ctx context.Context, o Options) (list []Source, err error) {
	o.State, o.Since, o.SinceTime, o.Current = "", Now, time.Time{}, false
	err = Poll(ctx, o, func(u *Update) error {
		list, err = u.run.listSources()
		if errors.Is(err, fs.ErrNotExist) {
			return diag.Hint(err, "a site need not list its sources; if this lasts, ask the publisher")
		}
		u.run.summary = "verified " + diag.Count(len(list), "source")
		return err
	})
	return list, err
}

// Sources returns the site's list of sources, to go with the update's records.
// If the list is stale, so is the poll.
//
// A site need not have a list, and the result is then nil, with a warning. But
// one that had it on an earlier poll has more likely lost it for a moment, and a
// caller that selects by source would pass over records for good. So that is
// [ErrUnavailable].
func (u *Update) Sources() ([]Source, error) {
	r := u.run
	list, err := r.listSources()
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && r.state.HasSources:
		return nil, diag.Hint(err, "nothing is lost; if the site no longer lists its sources, do without $source")
	case missing:
		r.Log.Warnf("the site has no %s, so $source is null", wire.SourcesPath)
		return nil, nil
	case err == nil:
		r.next.HasSources = true
	}
	return list, err
}

// sourceList is a verified sources document.
type sourceList struct {
	*wire.Sources
	site.Document
}

// fetchSources returns the site's list, which it fetches once in a run.
func (r *run) fetchSources() (*sourceList, error) {
	if r.sources != nil {
		return r.sources, nil
	}
	list, file, err := r.readUnchained(wire.SourcesPath, wire.ParseSources)
	if err == nil {
		r.sources = &sourceList{list, file}
	}
	return r.sources, err
}

// readUnchained reads a document that no chain vouches for. It refuses one that
// a retired key signed, since a thief of that key could have made it.
func (r *run) readUnchained[T any](path string, parse site.Parser[T]) (*T, site.Document, error) {
	parsed, file, err := site.ReadAs(r.site, path, r.head.Ring(r.pins), parse)
	if err == nil && r.head.Retires(file.Signer) {
		err = diag.Unavailable.Errorf("%s is from before the key was rotated", path)
	}
	return parsed, file, err
}

// listSources returns the entries of the site's list, and notes whether it is stale.
func (r *run) listSources() ([]Source, error) {
	list, err := r.fetchSources()
	if err != nil {
		return nil, err
	}
	var entries []jsontext.Value
	if err := json.Unmarshal(list.Object.Get("sources").Value, &entries); err != nil {
		return nil, err
	}
	all := make([]Source, len(entries))
	for i, s := range list.Sources.Sources {
		all[i] = Source{
			ID: s.ID, Name: s.Name, FeedURL: s.FeedURL, Tags: s.Tags, Status: s.Status, Held: s.Held, Bytes: entries[i],
			LastSuccessAt: s.LastSuccessAt.Std(), LastGapAt: s.LastGapAt.Std(), LastItemAt: s.LastItemAt.Std(),
		}
	}
	r.staleSources = checkDate(wire.SourcesPath, list.GeneratedAt, r.maxAge(r.head))
	return all, nil
}
