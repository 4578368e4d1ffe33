package verify

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// collect follows to the end.
func collect(t *testing.T, o Options) (all []Record) {
	t.Helper()
	sitetest.Check(t, Follow(t.Context(), o, func(r Record) error {
		all = append(all, r)
		return nil
	}))
	return all
}

const fullRecord = `{"rsas":"0.1","type":"record","id":"x","rev":1,"source":"s","feed_url":"https://a.example/f",` +
	`"guid":"g","link":"https://a.example/1","title":"T","summary":"S","later":1,"edited":true,` +
	`"published_at":"2026-01-01T00:00:00Z","observed_at":"2026-01-02T00:00:00Z"}`

func TestRecordHasEveryMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(1)
		sitetest.Check(t, w.site.Pack(fullRecord))
		r := collect(t, w.Options)[1]
		got := fmt.Sprintln(r.Position, r.ID, r.Rev, r.Source, r.FeedURL, r.GUID, r.Link, r.Title, r.Summary,
			r.PublishedAt.Day(), r.ObservedAt.Day(), r.Withdrawn, r.Edited, r.Kid)
		if got != "1 x 1 s https://a.example/f g https://a.example/1 T S 1 2 false true k1\n" {
			t.Error(got)
		}
		if !strings.HasSuffix(w.site.Records(), "\n"+string(r.Bytes)+"\n") {
			t.Errorf("the signed bytes are %s", r.Bytes)
		}
	})
}

func TestStateStopsWhereTheHandlerDid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errStop := errors.New("stop")
		w := newWorld(t, 40)
		w.hourly(250)
		for _, at := range []int64{0, 1, 40, 149, 249} {
			for how, want := range map[string]int64{"error": at, "cancel": at + 1, "panic": at, "kill": at} {
				o := w.Options
				o.State = filepath.Join(t.TempDir(), "state")
				resume := o
				ctx, cancel := context.WithCancel(t.Context())
				err := func() (err error) {
					defer func() { _ = recover() }()
					return Follow(ctx, o, func(r Record) error {
						switch {
						case r.Position < at:
							return nil
						case r.Position > at:
							t.Errorf("%s at %d: went on to %d", how, at, r.Position)
						case how == "cancel":
							cancel()
							return nil
						case how == "panic":
							panic(errStop)
						case how == "kill": // which would leave the files as they are now
							resume.State = t.TempDir()
							sitetest.Check(t, os.CopyFS(resume.State, os.DirFS(o.State)))
						}
						return errStop
					})
				}()
				cancel()
				if how == "error" && !errors.Is(err, errStop) || how == "cancel" && !errors.Is(err, context.Canceled) {
					t.Errorf("%s at %d: %v", how, at, err)
				}
				if rest := collect(t, resume); int64(len(rest)) != 250-want || len(rest) > 0 && rest[0].Position != want {
					t.Errorf("%s at %d: then %d records came", how, at, len(rest))
				}
				if files := sitetest.Files(t, resume.State); len(files) != 1 {
					t.Errorf("%s at %d: the state holds %d files", how, at, len(files))
				}
			}
		}
	})
}

func TestFollowWritesTheStateOnlyAtEachEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 40)
		w.hourly(50)
		versions := map[string]bool{}
		sitetest.Check(t, Follow(t.Context(), w.Options, func(Record) error {
			versions[sitetest.Files(t, w.State)[stateFile]] = true
			return nil
		}))
		if len(versions) != 1 {
			t.Errorf("saw %d versions of the state", len(versions))
		}
	})
}

func TestProgressOfAnotherStateIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 40)
		w.hourly(2)
		collect(t, w.Options)
		for _, line := range []string{"", "0000", string((&state{Sum: "other"}).progressLine(3))} {
			w.hourly(2)
			sitetest.WriteFiles(t, w.State, map[string]string{progressFile: line})
			w.expect(0, 2, "*", "")
		}
	})
}

func TestBadOptions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(2)
		for name, change := range map[string]func(*Options){
			"no pins":           func(o *Options) { o.Pins, o.Since = nil, 1 },
			"an empty pin":      func(o *Options) { o.Pins = []string{""} },
			"no location":       func(o *Options) { o.Location = "" },
			"current and state": func(o *Options) { o.Current = true },
			"negative since":    func(o *Options) { o.Since = -2 },
			"two starts":        func(o *Options) { o.Since, o.SinceTime = 1, time.Now() },
		} {
			o := w.Options
			change(&o)
			err := Follow(t.Context(), o, func(Record) error { return errors.New("delivered") })
			if diag.StatusOf(err) != diag.Usage || errors.Is(err, ErrNoPins) != (name == "no pins") {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestCancelEndsEveryWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, wait := range []string{"host", "cadence", "mirror"} {
			w := newWorld(t, 5)
			w.hourly(2)
			ctx, cancel := context.WithCancel(t.Context())
			switch wait {
			case "host":
				w.set(func(_ http.ResponseWriter, r *http.Request, path string) bool {
					if path != wire.HeadPath {
						cancel()
						<-r.Context().Done()
					}
					return false
				})
			case "cadence":
				collect(t, w.Options)
				time.Sleep(59 * time.Minute)
				time.AfterFunc(time.Second, cancel)
			case "mirror":
				w.Mirror = string(w.site.Clone().Site)
				unlock, err := sitewrite.Lock(site.Dir(w.Mirror), nil)
				sitetest.Check(t, err)
				t.Cleanup(unlock)
				w.Log = &diag.Log{Note: func(string) { cancel() }}
			}
			err := Follow(ctx, w.Options, func(Record) error { return errors.New("delivered") })
			cancel()
			if !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnavailable) {
				t.Errorf("%s: %v", wait, err)
			}
		}
	})
}

func TestCallersClientIsNotChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(7)
		w.expect(0, 7, "00000 00001 feed", "")
		if w.Client.CheckRedirect != nil {
			t.Error("the client was changed")
		}
	})
}

func TestFailedBatchIsTheFirstToComeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 7)
		w.hourly(25)
		var sizes []int
		err := FollowBatches(t.Context(), w.Options, 10, func(batch []Record) error {
			sizes = append(sizes, len(batch))
			if batch[0].Position == 20 {
				return errors.New("stop")
			}
			return nil
		})
		if rest := collect(t, w.Options); err == nil || !slices.Equal(sizes, []int{10, 10, 5}) || len(rest) != 5 {
			t.Errorf("batches of %v, then %d records: %v", sizes, len(rest), err)
		}
	})
}

func TestCurrentIsTheLastRevisionOfEachItem(t *testing.T) {
	sitetest.Property(t, 100, func(rt *rapid.T) {
		ids := rapid.SliceOfN(rapid.IntRange(0, 30), 0, 80).Draw(rt, "ids")
		q := newQueue(4*groupSize, true)
		var got, want []int64
		for i, id := range ids {
			withdrawn := rapid.IntRange(0, 4).Draw(rt, "withdrawn") == 0
			sitetest.Check(t, q.add([]wire.Record{{ID: fmt.Sprint(id), Withdrawn: withdrawn, Bytes: []byte("{}")}}))
			if !withdrawn && !slices.Contains(ids[i+1:], id) {
				want = append(want, 5+int64(i))
			}
		}
		sitetest.Check(t, q.markReplaced())
		u := Update{First: 5, Count: 5 + q.size, run: &run{ctx: t.Context(), records: q}}
		sitetest.Check(t, u.Scan(func(int64, []byte) (any, error) { return nil, nil },
			func(position int64, _ any) error { got = append(got, position); return nil }))
		if !slices.Equal(got, want) {
			rt.Errorf("kept %v, want %v", got, want)
		}
	})
}

func TestPrintedLinesUnmarshal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		sitetest.Check(t, w.site.Pack(fullRecord))
		want := collect(t, w.Options)[0]
		stored, err := json.Marshal(want)
		sitetest.Check(t, err)
		var fromLine, fromStored Record
		sitetest.Check(t, errors.Join(json.Unmarshal(want.Bytes, &fromLine), json.Unmarshal(stored, &fromStored)))
		fromLine.Bytes = want.Bytes
		if !reflect.DeepEqual(fromLine, want) || !reflect.DeepEqual(fromStored, want) {
			t.Errorf("got %+v and %+v, want %+v", fromLine, fromStored, want)
		}
	})
}

func TestPollTellsWhatItVerified(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(7)
		head, err := site.ReadHeadUnverified(w.site.Site)
		sitetest.Check(t, err)
		signedAt := time.Now()
		expect := func(asked bool, first int64, dueAfter time.Duration) {
			t.Helper()
			var got Update
			sitetest.Check(t, Poll(t.Context(), w.Options, func(u *Update) error { got = *u; return nil }))
			if got.Count != 7 || got.Chain != head.Chain().String() || !got.GeneratedAt.Equal(signedAt) ||
				got.First != first || got.Asked != asked || got.NextDue.Sub(signedAt) != dueAfter {
				t.Errorf("%+v", got)
			}
		}
		expect(true, 0, time.Hour)
		time.Sleep(20 * time.Minute)
		expect(false, 0, time.Hour)
		w.expect(0, 7, "*", "not polled") // looking delivered nothing, and so lost nothing
		time.Sleep(time.Hour)
		expect(true, 7, 140*time.Minute)
	})
}

func TestDeliveringAgainGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(4)
		var seen []int64
		handle := func(r Record) error {
			seen = append(seen, r.Position)
			if len(seen) == 3 {
				return errors.New("busy")
			}
			return nil
		}
		sitetest.Check(t, Poll(t.Context(), w.Options, func(u *Update) error {
			_ = u.Follow(handle)
			return u.Follow(handle)
		}))
		if !slices.Equal(seen, []int64{0, 1, 2, 2, 3}) {
			t.Error(seen)
		}
	})
}

func TestDeliverCannotLeaveTheUpdate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 5)
		w.hourly(4)
		w.Since = 2
		for _, end := range []int64{1, 5} {
			deliver := func(u *Update) error { return u.Deliver(end, func() error { return nil }) }
			if Poll(t.Context(), w.Options, deliver) == nil {
				t.Errorf("delivered up to position %d", end)
			}
		}
		w.expect(0, 2, "*", "")
	})
}
