package pack_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/pack"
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

// overtaken packs records that were minted before another run packed its own, in each way that a basis is known.
func overtaken(t *testing.T, other, records string, check func(s *sitetest.Site, err error, changed bool)) {
	for _, stated := range []bool{false, true} {
		s := sitetest.New(t, 2)
		sitetest.Check(t, s.Pack(record("old", "s", 1, `"title":"Old"`)))
		var before map[string]string
		overtake := pause(func() {
			sitetest.Check(t, s.Pack(other))
			before = sitetest.Files(t, s.Site)
		})
		input := io.MultiReader(overtake, signed(t, s, records))
		if stated {
			head := copyHead(t, s)
			overtake()
			s.MintedAgainst, input = head, signed(t, s, records)
		}
		err := s.Append(input, "")
		check(s, err, !maps.Equal(before, sitetest.Files(t, s.Site)))
	}
}

func copyHead(t *testing.T, s *sitetest.Site) string {
	dir := t.TempDir()
	sitetest.WriteFiles(t, dir, map[string]string{"head": sitetest.Files(t, s.Site)[wire.HeadPath]})
	return filepath.Join(dir, "head")
}

func TestRecordsMintedAgainstASmallerArchiveAreRefused(t *testing.T) {
	other := record("a", "s", 1, `"title":"A"`) + record("old", "s", 2, `"title":"Theirs"`)
	for name, records := range map[string]string{
		"a new id":             record("twin", "t", 1, `"title":"B"`),
		"after one it has":     other + record("twin", "s", 1, `"title":"B"`),
		"the next revision":    record("a", "s", 2, `"title":"B"`),
		"a contested revision": record("old", "s", 2, `"title":"Ours"`),
	} {
		overtaken(t, other, records, func(_ *sitetest.Site, err error, changed bool) {
			if !errors.Is(err, pack.ErrOutgrown) || changed {
				t.Errorf("%s: %v, and the site changed: %v", name, err, changed)
			}
		})
	}
}

func TestWhatAddsNothingSurvivesBeingOvertaken(t *testing.T) {
	added := record("a", "s", 1, `"title":"A"`) + record("a", "s", 2, `"title":"B"`)
	for _, c := range []struct{ other, records string }{
		{added, added}, {added, wire.Heartbeat}, {wire.Heartbeat, added},
	} {
		overtaken(t, c.other, c.records, func(s *sitetest.Site, err error, _ bool) {
			if n := strings.Count(s.Records(), "\n"); err != nil || n != 3 {
				t.Errorf("%s after %s: %v, and %d records", c.records, c.other, err, n)
			}
		})
	}
}

// Minting saw what a crashed run had written, so its ids stand.
func TestPagesLeftByACrashAreNoGrowth(t *testing.T) {
	for _, stated := range []bool{false, true} {
		s := sitetest.New(t, 2)
		head := sitetest.Files(t, s.Site)[wire.HeadPath]
		s.Add(3)
		sitetest.WriteFiles(t, s.Site, map[string]string{wire.HeadPath: head})
		if stated {
			s.MintedAgainst = copyHead(t, s)
		}
		s.Add(1)
		if records := s.Records(); strings.Count(records, "\n") != 4 {
			t.Error(records)
		}
	}
}

func TestOnlyItsOwnSourceRevisesAnID(t *testing.T) {
	s := sitetest.New(t, 2)
	var log strings.Builder
	s.Log = sitetest.Log(&log)
	thief := record("a", "thief", 2, `"title":"Taken"`)
	sitetest.Check(t, s.Pack(record("a", "s", 1, `"title":"A"`)+thief)) // the id is in the input
	sitetest.Check(t, s.Pack(thief))                                    // and now in the archive
	if err := s.Pack(record("a", "thief", 2, `"withdrawn":true`)); err == nil {
		t.Error("a withdrawal by another source did not fail")
	}
	if strings.Contains(s.Records(), "thief") || strings.Count(log.String(), `belongs to source "s"`) != 2 {
		t.Errorf("%s%s", s.Records(), log.String())
	}
}

func TestBadInputWritesNothing(t *testing.T) {
	s := sitetest.New(t, 2)
	text := func(records string) string {
		lines, _ := io.ReadAll(signed(t, s, records))
		return string(lines)
	}
	good := record("a", "s", 1, `"title":"Good"`)
	before := sitetest.Files(t, s.Site)
	for message, input := range map[string]string{
		"no record and no heartbeat": "\n",
		"not signed":                 good,
		"signature does not match":   strings.Replace(text(good), "Good", "Edited", 1),
		"in the future":              text(strings.Replace(good, "2026", "2999", 1)),
		"archive is at revision 0":   text(record("unknown", "s", 1, `"withdrawn":true`)),
	} {
		err := s.Append(strings.NewReader(input), "")
		if err == nil || !strings.Contains(err.Error(), message) || !maps.Equal(before, sitetest.Files(t, s.Site)) {
			t.Errorf("want %q and no change, got %v", message, err)
		}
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
