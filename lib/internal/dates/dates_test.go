package dates_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/internal/dates"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

func TestParse(t *testing.T) {
	for want, all := range map[string][]string{
		"2026-01-02T03:04:05Z": {
			"Fri, 02 Jan 2026 03:04:05 GMT", "fri,2 JAN 2026 3:04:05 ut", "Friday, 02-Jan-26 03:04:05 GMT",
			"2026-01-02 03:04:05 UTC",
			"2026-01-02T05:04:05.678+02", "2026-01-02t03:04:05z", "20260102T030405Z", "2026-01-02T08:34:05+0530",
			"2026/01/02 12:04:05 +09:00",
			"Fri Jan  2 14:04:05 AEDT 2026", "Fri, 02 Jan 2026 06:04:05 MSK", "Fri, 02 Jan 2026 08:34:05 GMT+5:30",
			"Fri, 02 Jan 2026 08:34:05 +530",
			"Fri Jan 02 2026 04:04:05 GMT+0100 (Central European Standard Time)", "2026-01-02 08:34:05 +0530 IST",
			"Fri Jan 02 03:04:05 +0000 2026",
			"January 1st, 2026 at 10:04:05 PM EST", "Jan 2, 2026 12:04:05 am -0300", "Mon, 02 Jan 2026 03:04:05 +0000",
			"Fri, 02 Jan 2026 03:04:05 -0000",
			"mar, 02 ene 2026 04:04:05 +0100", "ven., 02 janv. 2026 04:04:05 CET",
			"sexta-feira, 2 de janeiro de 2026 00:04:05 -03:00", "Fri, 02 Jan 2026\n 03:04:05 Z",
		},
		"2026-03-14T00:00:00Z": {"2026-03-14", "14 March 2026", "Sat, 14 Mar 2026", "14/03/2026", "3/14/2026", "20260314",
			"2026年3月14日", "2026-03-13T24:00:00Z"},
		"2026-02-06T00:00:00Z": {"06.02.2026", "6. 2. 2026", "Fr, 06.02.2026 01:00 +0100", "2026.02.06"},
		"2026-02-13T00:00:00Z": {"13.02.2026", "02.13.2026"},
		"": {
			"", "yesterday", "03/04/2026", "03-04-2026 10:00 +0100", "03.04.26", "14/03/26", "2026-02-30",
			"2026-01-02T25:00:00Z", "2026-03", "1767323045",
			"2026-01-02T03:04:05", "Fri, 02 Jan 2026 03:04:05", "Fri, 02 Jan 2026 03:04:05 IST",
			"Fri, 02 Jan 2026 03:04:05 BST", "Fri, 02 Jan 2026 03:04:05 XYZ",
			"Fri, 02 Jan 2026 03:04:05 EST+1", "Fri, 02 Jan 2026 03:04:05 EST-1", "Fri, 02 Jan 2026 03:04:05 GMT PST",
			"mar, 02 xyz 2026 04:04:05 +0100",
			"0000-00-00 00:00:00",
		},
		"0001-01-01T00:00:00Z": { // the zero time
			"Mon, 01 Jan 0001 00:00:00 +0000", "Wed, 30 Nov -0001 00:00:00 +0000", "Thu, 01 Jan 1970 00:00:00 GMT",
			"1970-01-01T00:00:00+01:00", "1970-01-01T00:00:00-08:00", "1969-12-31", "Thu, 01 Jan 1970 01:00:00 +0000",
			"1601-01-01T00:00:00Z", "1753-01-01", "Sat, 30 Dec 1899 00:00:00 EST", "Mon, 01 Jan 1900 00:00:00 +0100",
			"1904-01-01T00:00:00Z", "1901-12-13T20:45:52Z",
		},
		"1969-07-20T20:17:00Z": {"Sun, 20 Jul 1969 20:17:00 GMT"},
		"1970-01-03T00:00:00Z": {"1970-01-03"},
	} {
		for _, s := range all {
			got := ""
			if at, ok := dates.Parse(s); ok {
				got = at.Format(time.RFC3339)
			}
			if got != want {
				t.Errorf("%q is %q, want %q", s, got, want)
			}
		}
	}
}

func TestAnyInstantInAnyLayout(t *testing.T) {
	layouts := []string{time.RFC1123Z, time.RFC3339Nano, time.RubyDate, "Monday, January 2, 2006 3:04:05 PM -07:00",
		"2 Jan 2006 15:04:05 GMT-0700", "2006-01-02 15:04:05Z0700"}
	sitetest.Property(t, 1000, func(t *rapid.T) {
		zone := time.FixedZone("", 15*60*rapid.IntRange(-48, 56).Draw(t, "quarters"))
		want := time.Unix(rapid.Int64Range(2*24*3600, 4e9).Draw(t, "seconds"), 0).In(zone)
		s := want.Format(rapid.SampledFrom(layouts).Draw(t, "layout"))
		if got, _ := dates.Parse(s); !got.Equal(want) {
			t.Fatalf("%q is %v", s, got)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("Tues, 2 Sept 2025 10:00 pm GMT+8")
	f.Fuzz(func(t *testing.T, s string) {
		if at, ok := dates.Parse(s); ok {
			if again, _ := dates.Parse(at.Format(time.RFC3339Nano)); !again.Equal(at) {
				t.Errorf("%q is %v, which does not survive being written", s, at)
			}
		}
	})
}
