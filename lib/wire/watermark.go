package wire

import (
	"fmt"
	"time"
)

// Watermark is what is known of the latest "observed_at" of all the records
// before some position. A page or head states it in "prev_observed_at". The
// zero value knows nothing, as with a document that lacks the member.
//
// A [Span] carries its watermark through Append, Cut, Slide and Next, and a
// page or head is written with the member whenever its watermark is known.
//
// A publisher whose last page or head has a watermark that is not known walks
// the site once from page zero. Package site's walk calls [Span.Follow], so
// each page that it visits then has a known one, and sliding NewSpan(0, Chain{})
// over those pages gives the head's span with its own.
//
// A verifier has V26 checked by the same walk, between pages and against the
// head. To check a document against one that it kept, it calls [Span.Follow].
type Watermark struct {
	latest Time
	// some is whether latest has a value, and all whether that takes in every earlier record.
	some, all bool
}

// Known reports whether w takes in every earlier record, if there are any.
func (w Watermark) Known() bool { return w.all }

// Before reports whether every earlier record is known to have been observed
// before t. A reader that starts from t then needs none of them. For a page,
// ask site.Head.NoneBefore, which also weighs who signed it.
func (w Watermark) Before(t time.Time) bool { return w.all && (!w.some || w.latest.at.Before(t)) }

// after returns the watermark once more records have gone by.
func (w Watermark) after(records []Record) Watermark {
	for i := range records {
		if at := records[i].ObservedAt; !w.some || at.at.After(w.latest.at) {
			w.latest, w.some = at, true
		}
	}
	return w
}

// Follow checks the watermark of s against an earlier span of the same archive,
// which is rule V26. If it is not known, s takes what earlier knows. Follow does
// nothing unless earlier reaches the position at which s starts.
func (s *Span) Follow(earlier Span) error {
	if s.First < earlier.First || s.First > earlier.End() {
		return nil
	}
	stated, found := s.Watermark, earlier.Watermark.after(earlier.Records[:s.First-earlier.First])
	if !stated.all {
		s.Watermark = found
		return nil
	}
	order := stated.latest.at.Compare(found.latest.at)
	tooEarly, tooLate := found.some && order < 0, found.all && order > 0
	if tooEarly || tooLate {
		return fmt.Errorf(`"prev_observed_at" is %s, but the latest "observed_at" before position %d is %s`,
			stated.latest, s.First, found.latest)
	}
	return nil
}
