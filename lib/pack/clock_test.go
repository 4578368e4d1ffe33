package pack_test

import (
	"encoding/json/v2"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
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

func siteAtZero(t *testing.T) *sitetest.Site {
	s := sitetest.Unmade(t)
	s.Now = at(0).Std
	sitetest.Check(t, s.Init(3))
	return s
}

func TestOnlyAClockThatComesBackFromAJumpIsBelieved(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		runs []time.Duration
		last time.Duration
		want error
	}{
		"back from a year ahead":         {[]time.Duration{year, year + time.Hour}, 2 * time.Hour, nil},
		"back after two days ahead":      {[]time.Duration{year, year + day, year + 2*day}, 2*day + time.Hour, nil},
		"back a second time":             {[]time.Duration{year, time.Hour, year + 2*time.Hour}, 3 * time.Hour, nil},
		"an hour back":                   {[]time.Duration{2 * time.Hour}, time.Hour, pack.ErrClock},
		"a year back":                    {[]time.Duration{time.Hour}, -year, pack.ErrClock},
		"back across a holiday":          {[]time.Duration{14 * day}, time.Hour, pack.ErrClock},
		"back into a long pause":         {[]time.Duration{year}, year / 2, pack.ErrClock},
		"back to before a long pause":    {[]time.Duration{year}, -time.Hour, pack.ErrClock},
		"back to where that pause began": {[]time.Duration{year, year + day}, 0, pack.ErrClock},
	} {
		s := siteAtZero(t)
		for _, d := range c.runs {
			s.Now = at(d).Std
			s.Add(0)
		}
		s.Now = at(c.last).Std
		if err := s.Pack(wire.Heartbeat); !errors.Is(err, c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// report packs records with a report on one source, and returns what the site then says of it.
func report(t *testing.T, s *sitetest.Site, records string, source wire.Source) wire.Source {
	t.Helper()
	line, _ := json.Marshal(source)
	dir := t.TempDir()
	sitetest.WriteFiles(t, dir, map[string]string{"report": string(line)})
	sitetest.Check(t, s.Append(signed(t, s, records), filepath.Join(dir, "report")))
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
		"site ahead":        {ahead, old, times(old, old, old)},
		"site ahead, alone": {ahead, none, times(none, now, none)},
		"report ahead":      {old, ahead, times(old, now, old)},
		"both ahead":        {ahead, ahead, times(none, now, none)},
	} {
		s := siteAtZero(t)
		s.Now = wire.Later(at(0), c.site).Std
		report(t, s, wire.Heartbeat, times(c.site, c.site, c.site))
		s.Now = now.Std
		if got := report(t, s, wire.Heartbeat, times(c.report, c.report, c.report)); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestSourcesHealWithoutAReport(t *testing.T) {
	s := siteAtZero(t)
	s.Now = at(year).Std
	report(t, s, wire.Heartbeat, times(at(year), at(year), at(-day)))
	s.Now = at(0).Std
	s.Add(0)
	want := &wire.Sources{GeneratedAt: at(0), Sources: []wire.Source{times(wire.Time{}, at(0), at(-day))}}
	if got := readSources(t, s); !reflect.DeepEqual(got, want) {
		t.Errorf("%+v", got)
	}
}

// Fetching takes a source's last success as proof that its poll is in the archive.
func TestSourcesAreReplacedAfterThePages(t *testing.T) {
	s := siteAtZero(t)
	var order []string
	s.Fault = func(op, path string) error {
		if op == "rename" || op == "syncdir" {
			order = append(order, filepath.Base(path))
		}
		return nil
	}
	report(t, s, s.Mint(s.Items(4, "Item"), false), times(at(0), at(0), at(0)))
	want := strings.Fields("00000.json archive 00001.json archive sources.json rsas index.html rsas feed.json rsas")
	if !slices.Equal(order, want) {
		t.Error(order)
	}
}
