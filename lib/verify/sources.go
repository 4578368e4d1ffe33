package verify

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Source is what the publisher says about one of its feeds. A member that it
// leaves out has the zero value.
type Source struct {
	// ID is the [Record.Source] of the feed's records.
	ID            string
	Name, FeedURL string
	Tags          []string
	// Status is "ok", "failing", "gone", "disabled" or "removed".
	Status wire.Status
	// LastSuccessAt is the time of the latest poll that worked, and LastGapAt of
	// the latest before which items may have been missed. LastItemAt is the
	// newest date among the feed's items.
	LastSuccessAt, LastGapAt, LastItemAt time.Time
	// Bytes is the entry as canonical JSON, with any members that this package does not know.
	Bytes []byte
}

// Sources verifies a site's head and its list of sources, and returns the list.
// If either is stale it returns the list together with [ErrStale], since an old
// list could hide a dead feed. A site with no list is [ErrUnavailable].
//
// It ignores State, Since and Current, so it can be given the options of
// [Follow]. Every call makes requests.
func Sources(ctx context.Context, o Options) ([]Source, error) {
	var all []Source
	err := o.runOnSources(ctx, func(_ *run, list []Source) error {
		all = list
		return nil
	})
	return all, err
}

// PrintSources is [Sources] as text, with an entry on each line, in one batch.
// In a program, $source is the entry too.
func PrintSources(ctx context.Context, o Options, out Output) error {
	return o.runOnSources(ctx, func(r *run, list []Source) error {
		lines := spool.New(spoolMemory)
		defer lines.Close()
		for _, s := range list {
			text, err := out.JQ.apply(ctx, nil, s.Bytes, nil, s.jqValue())
			if err == nil {
				_, err = lines.Write(text)
			}
			if err != nil {
				return fmt.Errorf("source %q: %w", s.ID, err)
			}
		}
		if lines.Size() == 0 {
			return nil
		}
		return r.deliver(r.head.Count(), func() error { return out.Deliver(Text{lines}) })
	})
}

func (o Options) runOnSources(ctx context.Context, use func(*run, []Source) error) error {
	o.State, o.Since, o.Current = "", Now, false
	return o.run(ctx, func(r *run) error {
		list, err := r.listSources()
		if errors.Is(err, fs.ErrNotExist) {
			return diag.Hint(err, "a site need not list its sources; if this lasts, ask the publisher")
		} else if err != nil {
			return err
		}
		r.summary = "verified " + diag.Count(len(list), "source")
		return use(r, list)
	})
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
	list, file, err := site.ReadAs(r.site, wire.SourcesPath, r.head.Ring(r.pins), wire.ParseSources)
	if err != nil {
		return nil, err
	}
	if r.head.Retires(file.Signer) {
		return nil, beforeRotation(wire.SourcesPath)
	}
	r.sources = &sourceList{list, file}
	return r.sources, nil
}

// beforeRotation refuses a file that no chain vouches for, and that a thief of its key could have made.
func beforeRotation(path string) error {
	return diag.Unavailable.Errorf("%s is from before the key was rotated", path)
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
			ID: s.ID, Name: s.Name, FeedURL: s.FeedURL, Tags: s.Tags, Status: s.Status, Bytes: entries[i],
			LastSuccessAt: s.LastSuccessAt.Std(), LastGapAt: s.LastGapAt.Std(), LastItemAt: s.LastItemAt.Std(),
		}
	}
	r.staleSources = r.checkDate(wire.SourcesPath, list.GeneratedAt, r.maxAge(r.head))
	return all, nil
}

// sourcesForJQ returns the value of $source for each id.
//
// A site need not have a list. But one that had it last time has more likely
// lost it for a moment, and a program that selects by $source would then pass
// over records for good. So that is a temporary failure.
func (r *run) sourcesForJQ() (map[string]any, error) {
	list, err := r.listSources()
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && r.state.HasSources:
		return nil, diag.Hint(err, "nothing is lost; if the site no longer lists its sources, do without $source")
	case missing:
		r.Log.Warnf("the site has no %s, so $source is null", wire.SourcesPath)
		return nil, nil
	case err != nil:
		return nil, err
	}
	r.next.HasSources = true
	values := make(map[string]any, len(list))
	for _, s := range list {
		values[s.ID] = s.jqValue()
	}
	return values, nil
}

func (s Source) jqValue() (value any) {
	_ = json.Unmarshal(s.Bytes, &value) // which has been parsed before
	return value
}
