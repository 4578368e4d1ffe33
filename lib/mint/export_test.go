package mint

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Archive stands in for the site of one source, "s", where a test is about decisions alone and needs very many.
type Archive struct {
	Records   []wire.Record
	owners    map[identity.Key][]identity.Handle
	items     map[identity.Handle]identity.Known
	revisions map[identity.Handle][]wire.Record
}

func (a *Archive) Owners(key identity.Key) []identity.Handle { return a.owners[key] }

func (a *Archive) Item(h identity.Handle) *identity.Known {
	if known, ok := a.items[h]; ok {
		return &known
	}
	return nil
}

func (a *Archive) Revision(h identity.Handle, back int) *wire.Record {
	all := a.revisions[h]
	if back >= min(len(all), identity.MaxOwners) {
		return nil
	}
	return new(all[len(all)-1-back])
}

func (a *Archive) decide(t testing.TB, lines string) (records []wire.Record, items []*arrival) {
	t.Helper()
	given := &input{spool: spool.New(1 << 20), chunks: map[string][]chunk{}}
	defer given.spool.Close()
	err := given.read(strings.NewReader(lines))
	if err == nil {
		items, err = given.load("s", wire.Time{})
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range decide(a, time.Unix(1<<33, 0), items) {
		records = append(records, *r)
	}
	return records, items
}

// Mint returns the records that items would make.
func (a *Archive) Mint(t testing.TB, lines string) []wire.Record {
	t.Helper()
	records, _ := a.decide(t, lines)
	return records
}

// Publish appends the records that items make, and checks that they would then make no more.
func (a *Archive) Publish(t testing.TB, lines string) (explained []Explanation) {
	t.Helper()
	records, items := a.decide(t, lines)
	for _, r := range records {
		a.Append(t, r)
	}
	if again := a.Mint(t, lines); len(again) > 0 {
		t.Errorf("the same items again made %+v from\n%s", again, lines)
	}
	for _, it := range items {
		e := it.explanation()
		if a.Item(identity.HandleOf(e.ID)) == nil {
			e.ID = ""
		}
		explained = append(explained, e)
	}
	return explained
}

// Append adds a record, which must be its item's next revision.
func (a *Archive) Append(t testing.TB, r wire.Record) {
	t.Helper()
	if a.items == nil {
		a.owners, a.items = map[identity.Key][]identity.Handle{}, map[identity.Handle]identity.Known{}
		a.revisions = map[identity.Handle][]wire.Record{}
	}
	h := identity.HandleOf(r.ID)
	known := a.items[h]
	if r.Rev != known.Latest().Rev+1 || known.Latest().Withdrawn {
		t.Fatalf("revision %d follows %+v", r.Rev, known)
	}
	if r.Withdrawn || r.Edited {
		known.Amended = &r
	} else {
		known, a.revisions[h] = identity.Known{Record: r}, append(a.revisions[h], r)
	}
	a.Records, a.items[h] = append(a.Records, r), known
	for _, key := range identity.Keys(&r) {
		if key == 0 || known.Amended != nil {
			continue
		}
		others := slices.DeleteFunc(a.owners[key], func(other identity.Handle) bool { return other == h })
		a.owners[key] = append([]identity.Handle{h}, others[:min(len(others), identity.MaxOwners-1)]...)
	}
}

// Revisions returns what each record says, in order.
func (a *Archive) Revisions() (all []string) {
	for _, r := range a.Records {
		all = append(all, fmt.Sprintln(r.ID, r.Rev, r.ObservedAt, r.Link, r.Title, r.Summary))
	}
	return all
}
