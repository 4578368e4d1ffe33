package wire_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// observedAt returns a signed record that has only its bytes, as a publisher may append it.
func observedAt(at string) wire.Record {
	line, _ := wire.Sign(key,
		[]byte(`{"rsas":"0.1","type":"record","id":"i","rev":1,"source":"s","observed_at":"`+at+`",`+
			`"a":{"observed_at":"9999-01-01T00:00:00Z"}}`))
	return wire.Record{Bytes: line}
}

// statedBy returns the "prev_observed_at" that a document is written with.
func statedBy(input func(kid string) (wire.SigningInput, error)) string {
	in, _ := input("k1")
	o, _ := wire.ParseObject(in.Bytes)
	return o.Text("prev_observed_at")
}

func TestPagesAndHeadsStateTheLatestEarlierObservation(t *testing.T) {
	times := rapid.SampledFrom([]string{
		"0000-01-01T00:00:00Z", "0000-06-01T00:00:00Z", "0001-01-01T00:00:00Z", "1969-12-31T23:59:59Z",
		"2026-01-02T03:04:05Z", "2026-01-02T03:04:06Z",
	})
	sitetest.Property(t, 40, func(t *rapid.T) {
		seen := []string{""}
		page := &wire.Page{Span: wire.NewSpan(0, wire.Chain{})}
		head := &wire.Head{Span: page.Span}
		for range 6 {
			at := times.Draw(t, "time")
			n := rapid.IntRange(1, 70).Draw(t, "records")
			page.Append(slices.Repeat([]wire.Record{observedAt(at)}, n)...)
			seen = append(seen, slices.Repeat([]string{at}, n)...)
			head.Span = head.Slide(page.Span)

			if got, want := statedBy(page.SigningInput), slices.Max(seen[:page.First+1]); got != want {
				t.Fatalf("the page at %d states %q, not %q", page.First, got, want)
			}
			if got, want := statedBy(head.SigningInput), slices.Max(seen[:head.First+1]); got != want {
				t.Fatalf("the head at %d states %q, not %q", head.First, got, want)
			}
			if rapid.Bool().Draw(t, "freeze") {
				page.Span = page.Next()
			}
		}
	})
}

func TestAWatermarkThatIsNotKnownIsNeverStated(t *testing.T) {
	old := wire.NewSpan(500, wire.Chain{})
	old.Append(slices.Repeat([]wire.Record{observedAt("2026-01-02T03:04:05Z")}, 150)...)
	for _, s := range []wire.Span{old, old.Next(), old.Cut(510, 520), old.Slide(old.Next())} {
		page := &wire.Page{Span: s, Number: 1}
		if s.Watermark.Known() || s.Watermark.Before(time.Now()) || statedBy(page.SigningInput) != "" {
			t.Errorf("the span at %d knows what came before position 500", s.First)
		}
	}
}

func TestBeforeExcludesTheInstantItself(t *testing.T) {
	s := wire.NewSpan(0, wire.Chain{})
	if !s.Watermark.Before(time.Time{}) {
		t.Error("a record precedes position 0")
	}
	s.Append(observedAt("2026-01-02T03:04:05Z"))
	at, w := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), s.Next().Watermark
	if w.Before(at) || !w.Before(at.Add(1)) {
		t.Errorf("Before is %v at the record's time, and %v just after", w.Before(at), w.Before(at.Add(1)))
	}
}

// Records whose own watermark is not known still bound the next from below.
func TestFollowAfterAnOldPage(t *testing.T) {
	const seen = "2026-01-02T03:04:05Z"
	old := wire.NewSpan(1, wire.Chain{})
	old.Append(observedAt(seen))
	between := wire.NewSpan(2, wire.Chain{})
	between.Append(observedAt("2020-01-01T00:00:00Z"))
	sitetest.Check(t, between.Follow(old))
	for stated, valid := range map[string]bool{"2026-01-02T03:04:04Z": false, seen: true, "2026-01-02T03:04:06Z": true} {
		claimed := wire.NewSpan(0, wire.Chain{})
		claimed.Append(slices.Repeat([]wire.Record{observedAt(stated)}, 3)...)
		next := claimed.Next()
		if err := next.Follow(between); (err == nil) != valid {
			t.Errorf("%s: %v", stated, err)
		}
	}
}
