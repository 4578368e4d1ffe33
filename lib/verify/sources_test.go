package verify

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// list makes the host serve a list of sources, dated now.
func (w *world) list(kid, entries string) {
	w.t.Helper()
	signed, err := wire.Sign(sitetest.Key(kid), fmt.Appendf(nil,
		`{"rsas":"0.1","type":"sources","generated_at":"%s","sources":[%s]}`, wire.Floor(w.clock), entries))
	sitetest.Check(w.t, err)
	w.answer(wire.SourcesPath, 200, string(signed))
}

func TestSourcesAreVerifiedAndFresh(t *testing.T) {
	w := newWorld(t, 5)
	w.hourly(1)
	check := func(want diag.Status, count int) []Source {
		t.Helper()
		all, err := Sources(t.Context(), w.Options)
		if diag.StatusOf(err) != want || len(all) != count || errors.Is(err, ErrStale) != (want == diag.Stale) {
			t.Fatalf("%d sources: %v", len(all), err)
		}
		return all
	}
	check(diag.Unavailable, 0)
	const entry = `{"id":"s","last_item_at":"2026-01-02T00:00:00Z","later":1,"status":"ok","tags":["a"]}`
	w.list("k1", entry)
	if s := check(0, 1)[0]; string(s.Bytes) != entry || s.LastItemAt.Day() != 2 || s.Tags[0] != "a" {
		t.Errorf("%+v", s)
	}
	w.clock = w.clock.Add(3 * time.Hour)
	w.hourly(0)
	check(diag.Stale, 1)
	w.list("k9", entry)
	check(diag.Failed, 0)

	w.site.UseKey("k2")
	sitetest.Check(t, w.site.Rotate(sitetest.Key("k1").Public, io.Discard))
	w.Pins = pins("k1", "k2")
	w.list("k1", entry)
	check(diag.Unavailable, 0)
}

func TestSourceVariable(t *testing.T) {
	w := newWorld(t, 5)
	printed := func(status diag.Status, requests, want string) {
		t.Helper()
		if got := w.expect(status, 1, requests, "").out; got != want+"\n" {
			t.Fatalf("printed %q, want %s", got, want)
		}
	}
	w.hourly(1)
	w.jq(`"$source" as $source | $source`)
	printed(0, "00000 feed", `"$source"`)
	w.hourly(1)
	w.jq("$source.name")
	printed(0, "feed sources", "null")
	w.hourly(1)
	w.list("k1", `{"id":"other","name":"No","status":"ok"}`)
	printed(0, "feed sources", "null")
	w.hourly(1)
	w.list("k1", `{"id":"s","name":"Yes","status":"ok"}`)
	printed(0, "feed sources", `"Yes"`)
	for range 3 {
		w.hourly(0)
		w.expect(0, 0, "feed", "")
	}
	w.hourly(1)
	printed(diag.Stale, "feed sources", `"Yes"`)

	// A list that is gone for a moment must not make a selection pass over records.
	w.hourly(1)
	for _, status := range []int{404, 500} {
		w.answer(wire.SourcesPath, status, "")
		w.expect(diag.Unavailable, 0, "feed sources", "sources.json")
	}
	w.list("k1", `{"id":"s","name":"Back","status":"ok"}`)
	printed(0, "feed sources", `"Back"`)
}
