package verify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/internal/spool"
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

func TestRecordHasEveryMember(t *testing.T) {
	w := newWorld(t, 5)
	w.hourly(1)
	const unsigned = `{"rsas":"0.1","type":"record","id":"x","rev":1,"source":"s","feed_url":"https://a.example/f",` +
		`"guid":"g","link":"https://a.example/1","title":"T","summary":"S","later":1,` +
		`"published_at":"2026-01-01T00:00:00Z","observed_at":"2026-01-02T00:00:00Z"}`
	sitetest.Check(t, w.site.Pack(unsigned))
	r := collect(t, w.Options)[1]
	got := fmt.Sprintln(r.Position, r.ID, r.Rev, r.Source, r.FeedURL, r.GUID, r.Link, r.Title, r.Summary,
		r.PublishedAt.Day(), r.ObservedAt.Day(), r.Withdrawn, r.Kid)
	if got != "1 x 1 s https://a.example/f g https://a.example/1 T S 1 2 false k1\n" {
		t.Error(got)
	}
	if !strings.HasSuffix(w.site.Records(), "\n"+string(r.Bytes)+"\n") {
		t.Errorf("the signed bytes are %s", r.Bytes)
	}
}

func TestStateStopsWhereTheHandlerDid(t *testing.T) {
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
}

func TestFollowWritesTheStateOnlyAtEachEnd(t *testing.T) {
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
}

func TestProgressOfAnotherStateIsDropped(t *testing.T) {
	w := newWorld(t, 40)
	w.hourly(2)
	collect(t, w.Options)
	for _, line := range []string{"", "0000", string((&state{Sum: "other"}).progressLine(3))} {
		w.hourly(2)
		sitetest.WriteFiles(t, w.State, map[string]string{progressFile: line})
		w.expect(0, 2, "*", "")
	}
}

func TestBadOptions(t *testing.T) {
	w := newWorld(t, 5)
	w.hourly(2)
	for name, change := range map[string]func(*Options){
		"no pins":           func(o *Options) { o.Pins, o.Since = nil, 1 },
		"an empty pin":      func(o *Options) { o.Pins = []string{""} },
		"no location":       func(o *Options) { o.Location = "" },
		"current and state": func(o *Options) { o.Current = true },
		"negative since":    func(o *Options) { o.Since = -2 },
	} {
		o := w.Options
		change(&o)
		err := Follow(t.Context(), o, func(Record) error { return errors.New("delivered") })
		if diag.StatusOf(err) != diag.Usage || errors.Is(err, ErrNoPins) != (name == "no pins") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCancelEndsEveryWait(t *testing.T) {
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
			w.clock = w.clock.Add(59 * time.Minute)
			w.after = func(time.Duration) <-chan time.Time { cancel(); return nil }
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
}

type countingTransport struct{ atomic.Int64 }

func (c *countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	c.Add(1)
	return http.DefaultTransport.RoundTrip(r)
}

func TestCallersClientMakesTheRequests(t *testing.T) {
	w := newWorld(t, 5)
	w.hourly(7)
	var transport countingTransport
	w.Client, w.Extends = &http.Client{Transport: &transport}, []string{serve(t, w.site)}
	w.expect(0, 7, "00000 00001 feed", "")
	if transport.Load() != 4 || w.Client.CheckRedirect != nil {
		t.Errorf("the client made %d requests, or was changed", transport.Load())
	}
}

func TestFailedBatchIsTheFirstToComeAgain(t *testing.T) {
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
}

func TestCurrentIsTheLastRevisionOfEachItem(t *testing.T) {
	defer func(size int64) { groupSize = size }(groupSize)
	groupSize = 8
	sitetest.Property(t, 100, func(rt *rapid.T) {
		ids := rapid.SliceOfN(rapid.IntRange(0, 30), 0, 80).Draw(rt, "ids")
		r := &run{ctx: t.Context(), from: 5, records: spool.New(1 << 20)}
		r.head = &site.Head{Head: &wire.Head{Span: wire.NewSpan(r.from+int64(len(ids)), wire.Chain{})}}
		var got, want []int64
		for i, id := range ids {
			withdrawn := rapid.IntRange(0, 4).Draw(rt, "withdrawn") == 0
			fmt.Fprintf(r.records, `{"id":"%d","withdrawn":%t}`+"\n", id, withdrawn)
			if !withdrawn && !slices.Contains(ids[i+1:], id) {
				want = append(want, r.from+int64(i))
			}
		}
		sitetest.Check(t, r.findSuperseded())
		sitetest.Check(t, scan(r, func(position int64, _ []byte) (int64, error) { return position, nil },
			func(position int64) error { got = append(got, position); return nil }))
		if !slices.Equal(got, want) {
			rt.Errorf("kept %v, want %v", got, want)
		}
	})
}
