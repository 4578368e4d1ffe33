package pack_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/sign"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

func record(id, source string, rev int, members string) string {
	return fmt.Sprintf(`{"rsas":"0.1","type":"record","id":%q,"rev":%d,"source":%q,`+
		`"observed_at":"2026-01-02T03:04:05Z",%s}`+"\n", id, rev, source, members)
}

func signed(t *testing.T, s *sitetest.Site, records string) io.Reader {
	var lines bytes.Buffer
	sitetest.Check(t, sign.Lines(s.Key, strings.NewReader(records), &lines, nil))
	return &lines
}

// pause is an empty reader that lets something else happen first.
type pause func()

func (p pause) Read([]byte) (int, error) {
	p()
	return 0, io.EOF
}

func TestAnOverlappingRunGivesNoSecondID(t *testing.T) {
	s := sitetest.New(t, 2)
	sitetest.Check(t, s.Pack(record("old", "s", 1, `"guid":"old","title":"Old"`)))
	var log strings.Builder
	s.Log = sitetest.Log(&log)
	first := record("a", "s", 1, `"guid":"g"`) + record("b", "s", 1, `"link":"https://a.example/l"`) +
		record("c", "s", 1, `"title":"T"`) + record("same", "s", 1, `"guid":"same"`)
	second := record("twin1", "s", 1, `"guid":"g"`) + record("twin2", "s", 1, `"link":"https://a.example/l"`) +
		record("twin3", "s", 1, `"title":"T"`) + record("same", "s", 1, `"guid":"same"`) +
		record("other-source", "t", 1, `"guid":"g","title":"T"`) + record("other-member", "s", 1, `"guid":"T"`) +
		record("like-old", "s", 1, `"title":"Old"`) + record("old", "s", 2, `"guid":"old","title":"T"`)
	overtake := pause(func() { sitetest.Check(t, s.Pack(first)) })
	sitetest.Check(t, s.Append(io.MultiReader(overtake, signed(t, s, second)), ""))

	records, warnings := s.Records(), strings.Count(log.String(), "warning: ")
	if strings.Contains(records, "twin") || strings.Count(records, "\n") != 9 || warnings != 3 {
		t.Errorf("%s\n%s", records, log.String())
	}
}

// Minting saw what a crashed run had written, so its ids stand.
func TestPagesLeftByACrashAreNoOverlap(t *testing.T) {
	s := sitetest.New(t, 2)
	head := sitetest.Files(t, s.Site)[wire.HeadPath]
	daily := func(id string) string { return record(id, "s", 1, `"title":"Daily"`) }
	sitetest.Check(t, s.Pack(daily("a")+daily("b")+daily("c")))
	sitetest.WriteFiles(t, s.Site, map[string]string{wire.HeadPath: head})
	sitetest.Check(t, s.Pack(daily("d")))
	if records := s.Records(); strings.Count(records, "\n") != 4 {
		t.Error(records)
	}
}

func TestInputLargerThanMemory(t *testing.T) {
	s := sitetest.New(t, 70)
	var in strings.Builder
	for _, rev := range []int{1, 2, 2, 4} {
		for id := range 40 {
			in.WriteString(record(fmt.Sprint(id), "s", rev, `"guid":"`+strings.Repeat("é", 7000+id)+`"`))
		}
	}
	if err := s.Pack(in.String() + `{"type":"page"}`); err == nil || s.Records() != "" {
		t.Fatalf("a bad last line: %v", err)
	}
	sitetest.Check(t, s.Pack(in.String()))
	all, _ := io.ReadAll(signed(t, s, in.String()))
	if records := s.Records(); strings.Count(records, "\n") != 80 || !bytes.HasPrefix(all, []byte(records)) {
		t.Errorf("the archive has %d records, or not the first 80", strings.Count(records, "\n"))
	}
}
