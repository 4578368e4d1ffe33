package pack_test

import (
	"encoding/json/v2"
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

func at(d time.Duration) wire.Time {
	return wire.Floor(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(d))
}

// when runs f with the clock at a time. Each call has a clock of its own, so time can go back.
func when(t *testing.T, now wire.Time, f func()) {
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(now.Std()))
		f()
	})
}

func siteAt(t *testing.T, now wire.Time) *sitetest.Site {
	s := sitetest.Unmade(t)
	when(t, now, func() { sitetest.Check(t, s.Init(3)) })
	return s
}

func readHead(t *testing.T, s *sitetest.Site) *site.Head {
	head, err := site.ReadHead(s.Site, wire.NewKeyring(s.Key.Public))
	sitetest.Check(t, err)
	return head
}

func TestAHeadIsNeverDatedWellBeforeTheLast(t *testing.T) {
	for back, want := range map[time.Duration]error{
		wire.MaxSkew: nil, wire.MaxSkew + time.Second: pack.ErrClock, year: pack.ErrClock,
	} {
		s := siteAt(t, at(0))
		when(t, at(-back), func() {
			if err := s.Pack(wire.Heartbeat); !errors.Is(err, want) {
				t.Errorf("%v back: %v", back, err)
			}
		})
	}
}

func TestChangingASettingIsNoSignOfLife(t *testing.T) {
	s := siteAt(t, at(0))
	s.Title, s.Cadence = "Renamed", time.Minute
	when(t, at(day), func() { sitetest.Check(t, s.Set()) })
	if head := readHead(t, s); head.GeneratedAt != at(0) || head.Cadence != time.Minute {
		t.Errorf("the head is dated %s, and due every %v", head.GeneratedAt, head.Cadence)
	}
	if !strings.Contains(sitetest.Files(t, s.Site)[wire.LandingPath], "<title>Renamed") {
		t.Error("the title did not change")
	}

	// But a head is never dated before records that it is the first to publish.
	head := sitetest.Files(t, s.Site)[wire.HeadPath]
	when(t, at(day), func() { s.Add(1) })
	sitetest.WriteFiles(t, s.Site, map[string]string{wire.HeadPath: head})
	when(t, at(2*day), func() { sitetest.Check(t, s.Set()) })
	if head := readHead(t, s); head.GeneratedAt != at(2*day) || head.Count() != 1 {
		t.Errorf("the head is dated %s, and holds %d", head.GeneratedAt, head.Count())
	}
}

// report packs a heartbeat with a report on one source, and returns what the site then says of it.
func report(t *testing.T, s *sitetest.Site, source wire.Source) wire.Source {
	t.Helper()
	line, _ := json.Marshal(source)
	dir := t.TempDir()
	sitetest.WriteFiles(t, dir, map[string]string{"report": string(line)})
	sitetest.Check(t, s.Append(strings.NewReader(wire.Heartbeat), filepath.Join(dir, "report")))
	return readSources(t, s).Sources[0]
}

func readSources(t *testing.T, s *sitetest.Site) *wire.Sources {
	sources, _, err := site.ReadAs(s.Site, wire.SourcesPath, wire.NewKeyring(s.Key.Public), wire.ParseSources)
	sitetest.Check(t, err)
	return sources
}

func times(success, gap, item wire.Time) wire.Source {
	return wire.Source{ID: "s", Status: wire.OK, LastSuccessAt: success, LastGapAt: gap, LastItemAt: item}
}

func TestTheTimesOfASource(t *testing.T) {
	t.Parallel()
	var none wire.Time
	old, recent, now, ahead := at(-2*day), at(-day), at(time.Hour), at(year)
	for name, c := range map[string]struct {
		site, report wire.Time
		want         wire.Source
	}{
		"newer":             {old, recent, times(recent, recent, recent)},
		"older":             {recent, old, times(recent, recent, old)},
		"absent":            {old, none, times(old, old, old)},
		"site ahead":        {ahead, old, times(old, now, old)},
		"site ahead, alone": {ahead, none, times(none, now, none)},
		"report ahead":      {old, ahead, times(old, now, old)},
		"both ahead":        {ahead, ahead, times(none, now, none)},
	} {
		s := siteAt(t, at(0))
		s.Force = true
		when(t, wire.Later(at(0), c.site), func() { report(t, s, times(c.site, c.site, c.site)) })
		when(t, now, func() { report(t, s, times(c.report, c.report, c.report)) })
		if got := readSources(t, s).Sources[0]; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestForcingTheClockMendsEveryDate(t *testing.T) {
	s := siteAt(t, at(0))
	when(t, at(year), func() { report(t, s, times(at(year), at(year), at(-day))) })
	s.Force = true
	when(t, at(0), func() { sitetest.Check(t, s.Set()) })
	want := &wire.Sources{GeneratedAt: at(0), Sources: []wire.Source{times(wire.Time{}, at(0), at(-day))}}
	if got := readSources(t, s); !reflect.DeepEqual(got, want) || readHead(t, s).GeneratedAt != at(0) {
		t.Errorf("%+v", got)
	}
}

func TestAPartialReportRemovesNoSource(t *testing.T) {
	s, dir := sitetest.New(t, 3), t.TempDir()
	report(t, s, wire.Source{ID: "a", Status: wire.OK})
	sitetest.WriteFiles(t, dir, map[string]string{"report": `{"id":"b","status":"ok","part_of":2}`})
	sitetest.Check(t, s.Append(strings.NewReader(wire.Heartbeat), filepath.Join(dir, "report")))
	if got := readSources(t, s).Sources; len(got) != 2 || got[0].Status != wire.OK {
		t.Errorf("%+v", got)
	}
}

func TestHeldPollsAreCountedWhileTheyWait(t *testing.T) {
	s := sitetest.New(t, 3)
	held := wire.Source{ID: "a", Status: wire.Failing, Held: 2}
	for _, c := range []struct{ reported, want wire.Source }{
		{held, held},
		{wire.Source{ID: "a", Status: wire.OK}, wire.Source{ID: "a", Status: wire.OK}},
		{held, held},
		{wire.Source{ID: "b", Status: wire.OK}, wire.Source{ID: "a", Status: wire.Removed}},
	} {
		if got := report(t, s, c.reported); !reflect.DeepEqual(got, c.want) {
			t.Errorf("after %+v: %+v", c.reported, got)
		}
	}
}
