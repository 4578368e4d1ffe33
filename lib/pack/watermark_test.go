package pack_test

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

var watermarkMember = regexp.MustCompile(`"prev_observed_at":"[^"]*",`)

// asOldRelease makes a change, and then takes "prev_observed_at" out of each file that it wrote.
func asOldRelease(t *testing.T, s *sitetest.Site, change func()) {
	before := sitetest.Files(t, s.Site)
	change()
	for name, text := range sitetest.Files(t, s.Site) {
		if strings.HasSuffix(name, ".json") && (text != before[name] || name == wire.HeadPath) {
			older, err := wire.Sign(s.Key, []byte(watermarkMember.ReplaceAllString(text, "")))
			sitetest.Check(t, err)
			sitetest.WriteFiles(t, s.Site, map[string]string{name: string(older) + "\n"})
		}
	}
}

// checkWatermarks holds the head, and each page written since before, to the latest time of the earlier records.
func checkWatermarks(t *testing.T, s *sitetest.Site, before map[string]string) {
	t.Helper()
	latest := []string{""} // before each position
	for _, m := range regexp.MustCompile(`"observed_at":"([^"]*)"`).FindAllStringSubmatch(s.Records(), -1) {
		latest = append(latest, max(latest[len(latest)-1], m[1]))
	}
	for name, text := range sitetest.Files(t, s.Site) {
		isPage := strings.HasPrefix(name, wire.ArchiveDir)
		if name != wire.HeadPath && (!isPage || text == before[name]) {
			continue
		}
		var d struct {
			First     int    `json:"first"`
			Count     int    `json:"count"`
			Watermark string `json:"prev_observed_at"`
		}
		sitetest.Check(t, json.Unmarshal([]byte(text), &d))
		if want := latest[max(d.First, d.Count-wire.HeadRecords)]; d.Watermark != want {
			t.Fatalf("%s has %q, want %q", name, d.Watermark, want)
		}
		if isPage && wire.LooksFrozen([]byte(before[name])) {
			t.Fatalf("the frozen page %s changed", name)
		}
	}
}

func TestWatermarksAreExactWhateverCameBefore(t *testing.T) {
	t.Parallel()
	for _, pageSize := range []int{20, 130} { // less and more than a head holds
		s, random, ids := sitetest.New(t, pageSize), rand.New(rand.NewPCG(uint64(pageSize), 1)), 0
		add := func() {
			lines := wire.Heartbeat + "\n"
			for range 10 * random.IntN(6) {
				ids++
				late := time.Duration(random.IntN(200)) * time.Minute
				observed := at(time.Duration(ids)*time.Minute - late - 9*year)
				lines += strings.Replace(record(fmt.Sprint(ids), "s", 1, `"title":"T"`),
					"2026-01-02T03:04:05Z", observed.String(), 1)
			}
			sitetest.Check(t, s.Pack(lines))
		}
		for round := range 18 {
			if round%3 != 1 {
				asOldRelease(t, s, add)
			}
			before := sitetest.Files(t, s.Site)
			if round%4 == 2 { // a run that was interrupted before its head
				add()
				sitetest.WriteFiles(t, s.Site, map[string]string{wire.HeadPath: before[wire.HeadPath]})
			}
			if old := s.Key.Public; round%5 == 3 {
				s.UseKey(fmt.Sprint("k", round))
				sitetest.Check(t, s.Rotate(old, io.Discard))
			} else {
				add()
			}
			checkWatermarks(t, s, before)
		}
	}
}

func TestAnOldSiteIsReadWholeOnce(t *testing.T) {
	t.Parallel()
	for _, count := range []int{390, 380} { // the last page is frozen, or open and longer than the head
		s := sitetest.New(t, 130)
		asOldRelease(t, s, func() { s.Add(count) })
		var reads []int
		s.Log = sitetest.Log(io.Discard)
		s.Log.Step = func(what string, _, _ int64) {
			if what == "reading record" {
				reads[len(reads)-1]++
			}
		}
		for _, n := range []int{0, 0, 1, 200} {
			reads = append(reads, 0)
			s.Add(n)
		}
		if fmt.Sprint(reads) != "[3 0 0 0]" {
			t.Errorf("with %d records, the runs read %v pages", count, reads)
		}
	}
}
