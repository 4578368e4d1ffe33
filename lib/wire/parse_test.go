package wire_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

func parse[T any](text string, as func(wire.Object) (T, error)) (T, error) {
	o, err := wire.ParseObject([]byte(text))
	if err != nil {
		panic(err)
	}
	return as(o)
}

func TestEveryPrefixIsCutShort(t *testing.T) {
	const whole = `{"a":"ê€😀\ud83d\ude00\n","b":[-1.5e+30,true,false,null], "records":[{"c":{}}]}`
	for n := 1; n < len(whole); n++ {
		if _, err := wire.ParseObject([]byte(whole[:n])); !errors.Is(err, wire.ErrTruncated) {
			t.Errorf("%q: %v", whole[:n], err)
		}
	}
}

func TestOnlyTrueMeansEdited(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "false": false, `"true"`: false, "null": false, "1": false} {
		r, err := parse(`{"rsas":"0.1","type":"record","id":"i","rev":2,"source":"s",`+
			`"observed_at":"2026-01-02T03:04:05Z","edited":`+value+`}`, wire.ParseRecord)
		sitetest.Check(t, err)
		written, err := r.Unsigned()
		sitetest.Check(t, err)
		if r.Edited != want || strings.Contains(string(written), "edited") != want {
			t.Errorf("%s is read as %v and written as %s", value, r.Edited, written)
		}
	}
}

func TestFormsOfASource(t *testing.T) {
	for source, valid := range map[string]bool{
		`{"id":"s","status":"failing","held":2.0,"later":null}`: true,
		`{"id":"s","status":"ok","held":-1}`:                    false,
		`{"id":"s","status":"ok","held":1.5}`:                   false,
		`{"id":"s","status":"ok","held":"2"}`:                   false,
		`{"id":"s","status":"ok","held":null}`:                  false,
		`{"id":"s","status":"ok","tags":[null]}`:                false,
		`{"id":"s","status":"ok","last_gap_at":null}`:           false,
		`{"id":"s","status":"asleep"}`:                          false,
		`{"status":"ok"}`:                                       false,
	} {
		list, err := parse(`{"rsas":"0.1","type":"sources","generated_at":"2026-01-02T03:04:05Z","sources":[`+source+`]}`,
			wire.ParseSources)
		if (err == nil) != valid || valid && list.Sources[0].Held != 2 {
			t.Errorf("%s: %+v, %v", source, list, err)
		}
	}
}

// written returns a document as it is published.
func written(input func(kid string) (wire.SigningInput, error)) string {
	in, err := input(key.Public.Kid)
	if err != nil {
		panic(err)
	}
	return string(in.Sign(key))
}

func TestAPageFitsItsNumber(t *testing.T) {
	r := observedAt("2026-01-02T03:04:05Z")
	for _, c := range []struct {
		first, records int
		valid          bool
	}{{2, 1, true}, {1, 1, false}, {2000, 1000, true}, {2001, 1, false}} {
		page := &wire.Page{Span: wire.NewSpan(int64(c.first), wire.Chain{}), Number: 2}
		page.Append(slices.Repeat([]wire.Record{r}, c.records)...)
		if _, err := parse(written(page.SigningInput), wire.ParsePage); (err == nil) != c.valid {
			t.Errorf("page 2 with %+v: %v", c, err)
		}
	}
}

func TestFormsOfAHead(t *testing.T) {
	former := []keys.Public{sitetest.Key("k0").Public}
	text := written((&wire.Head{Span: wire.NewSpan(0, wire.Chain{}), Cadence: time.Hour, FormerKeys: former}).SigningInput)
	_, err := parse(text, wire.ParseHead)
	sitetest.Check(t, err)
	for old, wrong := range map[string]string{`"archive/`: `"`, `"k0"`: `"k 0"`} {
		if _, err := parse(strings.Replace(text, old, wrong, 1), wire.ParseHead); err == nil {
			t.Errorf("a head may have %s for %s", wrong, old)
		}
	}
}

func TestPageSizeIsWithinItsLimits(t *testing.T) {
	for size, valid := range map[int]bool{0: false, 1: true, 1000: true, 1001: false} {
		d := &wire.Discovery{PageSize: size}
		if _, err := parse(written(d.SigningInput), wire.ParseDiscovery); (err == nil) != valid {
			t.Errorf("%d: %v", size, err)
		}
	}
}

func TestSiteRoot(t *testing.T) {
	for address, want := range map[string]string{
		" https://example.org/news ":              "https://example.org/news/",
		"https://example.org/news/rsas/feed.json": "https://example.org/news/",
		"https://me:hunter2@example.org/":         "",
		"https://example.org/?token=hunter2":      "",
		"https://example.org/hunter2 news":        "",
		"ftp://example.org/hunter2":               "",
	} {
		got, err := wire.SiteRoot(address)
		if got != want || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %q, %v", address, got, err)
		}
	}
}

func TestWhatMakesARevision(t *testing.T) {
	for _, r := range []wire.Record{{Title: "x"}, {Summary: "x"}, {Link: "x"}, {Withdrawn: true}} {
		if r.SameContent(&wire.Record{}) {
			t.Errorf("%+v is no revision", r)
		}
	}
	if r := (wire.Record{GUID: "x", FeedURL: "x", Rev: 2}); !r.SameContent(&wire.Record{}) {
		t.Errorf("%+v is a revision", r)
	}
}

func TestCeilIsNeverEarlier(t *testing.T) {
	second := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, at := range []time.Time{second, second.Add(-1), second.Add(1 - time.Second)} {
		if got := wire.Ceil(at); !got.Std().Equal(second) {
			t.Errorf("%s gives %s", at, got)
		}
	}
}
