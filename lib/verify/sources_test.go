package verify

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// list makes the host serve a list of sources, dated now.
func (w *world) list(kid, entries string) {
	w.t.Helper()
	signed, err := wire.Sign(sitetest.Key(kid), fmt.Appendf(nil,
		`{"rsas":"0.1","type":"sources","generated_at":"%s","sources":[%s]}`, wire.Floor(time.Now()), entries))
	sitetest.Check(w.t, err)
	w.answer(wire.SourcesPath, 200, string(signed))
}

func TestSourcesAreVerifiedAndFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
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
		const entry = `{"held":2,"id":"s","last_item_at":"2026-01-02T00:00:00Z","later":1,"status":"ok","tags":["a"]}`
		w.list("k1", entry)
		if s := check(0, 1)[0]; string(s.Bytes) != entry || s.LastItemAt.Day() != 2 || s.Tags[0] != "a" || s.Held != 2 {
			t.Errorf("%+v", s)
		}
		time.Sleep(3 * time.Hour)
		w.hourly(0)
		check(diag.Stale, 1)
		w.list("k9", entry)
		check(diag.Failed, 0)

		w.rotate()
		w.Pins = pins("k1", "k2")
		w.list("k1", entry)
		check(diag.Unavailable, 0)
	})
}

func TestSourcesOfAnUpdate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		expect := func(status diag.Status, want string) {
			t.Helper()
			got := ""
			err := Poll(t.Context(), w.Options, func(u *Update) error {
				list, err := u.Sources()
				if err != nil {
					return err
				}
				return u.Follow(func(Record) error {
					got += "record"
					for _, s := range list {
						got += " " + s.Name
					}
					return nil
				})
			})
			if diag.StatusOf(err) != status || got != want {
				t.Fatalf("got %q, want %q: %v", got, want, err)
			}
		}
		w.hourly(1)
		expect(0, "record")
		w.hourly(1)
		w.list("k1", `{"id":"s","name":"Yes","status":"ok"}`)
		expect(0, "record Yes")
		time.Sleep(3 * time.Hour)
		w.hourly(1)
		expect(diag.Stale, "record Yes")

		// A list that is gone for a moment must not make a selection pass over records.
		w.hourly(1)
		for _, status := range []int{404, 500} {
			w.answer(wire.SourcesPath, status, "")
			expect(diag.Unavailable, "")
		}
		w.list("k1", `{"id":"s","name":"Back","status":"ok"}`)
		expect(0, "record Back")
	})
}
