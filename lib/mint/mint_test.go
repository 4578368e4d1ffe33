package mint_test

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/mint"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

const heartbeat = wire.Heartbeat + "\n"

func hour(n int) string {
	return time.Date(2020, 1, 1, 0, 7, 0, 0, time.UTC).Add(time.Duration(n) * time.Hour).Format(time.RFC3339)
}

// poll writes items given as "guid|link|title|summary|published", observed at some hour. Published is an hour too,
// "9" for 09:07 on the first day, or has minutes, as "9:30" and the midnight "24:00" do.
func poll(observed int, items ...string) string {
	var b strings.Builder
	for _, text := range items {
		f := strings.Split(text+"||||", "|")
		it := item.Item{
			Source: "s", ObservedAt: hour(observed),
			GUID: item.Scalar(f[0]), Title: f[2], Summary: f[3],
		}
		if f[1] != "" {
			it.Link = "https://" + f[1]
		}
		if f[4] != "" {
			hours, minutes, seconds := 0, 7, 0
			_, _ = fmt.Sscanf(f[4], "%d:%d:%d", &hours, &minutes, &seconds)
			it.PublishedAt = time.Date(2020, 1, 1, hours, minutes, seconds, 0, time.UTC).Format(time.RFC3339)
		}
		_ = json.MarshalWrite(&b, it)
		b.WriteByte('\n')
	}
	return b.String()
}

func explanations(t testing.TB, site *sitetest.Site, items string) (all []mint.Explanation) {
	t.Helper()
	for line := range strings.Lines(site.Mint(items, true)) {
		var e mint.Explanation
		sitetest.Check(t, json.Unmarshal([]byte(line), &e))
		all = append(all, e)
	}
	return all
}

func TestFlappingQuietensAndSettles(t *testing.T) {
	site := sitetest.New(t, 5)
	for h := range 30 {
		site.Publish(poll(h, fmt.Sprintf("g|e/a|Score %d", h)))
	}
	if n := strings.Count(site.Records(), "\n"); n != 10 {
		t.Errorf("%d revisions within a day of the tenth", n)
	}
	if got := site.Mint(poll(33, "g|e/a|Score 29"), false); !strings.Contains(got, `"rev":11`) {
		t.Errorf("the final state: %s", got)
	}
}

func TestWithdrawnStaysWithdrawn(t *testing.T) {
	site := sitetest.New(t, 1)
	site.Publish(poll(1, "g|e/a|Spam|Buy now|0"))
	id := explanations(t, site, poll(1, "g|e/a|Spam|Buy now|0"))[0].ID
	for range 2 {
		var tombstone strings.Builder
		sitetest.Check(t, (&mint.Minter{Site: site.Site, Cache: site.Cache}).Amend(
			[]mint.Amendment{{ID: id, Withdraw: true}}, &tombstone))
		sitetest.Check(t, site.Pack(tombstone.String()))
	}
	for _, again := range []string{"g|e/a|Spam|Buy now|0", "g|e/a|More spam|Buy now|0", "h|moved/a|Spam|Buy now|0"} {
		if got := site.Mint(poll(2, again), false); got != heartbeat {
			t.Errorf("%s came back as %s", again, got)
		}
	}
	if records := site.Records(); strings.Count(records, "\n") != 2 || strings.Count(records, "Spam") != 1 {
		t.Errorf("the archive holds %s", records)
	}
}

func TestOrderAndOversize(t *testing.T) {
	site, huge := sitetest.New(t, 10), strings.Repeat(`"`, 20_000)
	items := poll(5, "||Future||900", "||Second||2", huge+"1||"+huge+"|"+huge+"|3",
		huge+"2|e/"+huge+"|Fourth||4", "||First||1")
	site.Publish(items)
	var titles []string
	for line := range strings.Lines(site.Records()) {
		var r wire.Record
		sitetest.Check(t, json.Unmarshal([]byte(line), &r))
		titles = append(titles, r.Title[:2])
	}
	if got := strings.Join(titles, " "); got != `Fi Se "" Fo Fu` || site.Mint(items, false) != heartbeat {
		t.Errorf("titles start %s", got)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	sitetest.Check(t, err)
	return string(data)
}

// TestPollsThatWaitedKeepTheirTimes gives several polls in turn, the last with an older page in it.
func TestPollsThatWaitedKeepTheirTimes(t *testing.T) {
	site := sitetest.New(t, 2)
	site.Publish(poll(1, "a|e/a|Ash||0"))
	polls := []string{
		poll(10, "b|e/b|Beech||9", "a|e/a|Ash||0"),
		poll(20, "c|e/c|Cedar||19", "b|e/b|Copper beech||2"),
		poll(30, "e|e/e|Elm||29", "d|e/d|Damson||25", "d|e/d|Damson||25", "c|e/c|Cedar||19", "b|e/b|Copper beech||2"),
	}
	for _, p := range polls {
		site.Publish(p)
	}
	var got []string
	for line := range strings.Lines(site.Records()) {
		var r wire.Record
		sitetest.Check(t, json.Unmarshal([]byte(line), &r))
		got = append(got, fmt.Sprint(r.Title, " ", r.Rev, " ", r.ObservedAt.Std().Format("02T15")))
	}
	want := "Ash 1 01T01, Beech 1 01T10, Copper beech 2 01T20, Cedar 1 01T20, Damson 1 02T06, Elm 1 02T06"
	if strings.Join(got, ", ") != want {
		t.Errorf("the archive holds %q", got)
	}
	for _, p := range polls {
		if again := site.Mint(p, false); again != heartbeat {
			t.Errorf("a replay made %s", again)
		}
	}
}

// TestPollsInOneInputKeepEveryRevision has revisions whose dates alone would put them before those that they follow.
func TestPollsInOneInputKeepEveryRevision(t *testing.T) {
	site := sitetest.New(t, 2)
	site.Publish(poll(1, "a|e/a|Ash||0", "c|e/c|Cedar||1"))
	polls := poll(10, "a|e/a|Ash tree||0", "b|e/b|Beech||9", "c|e/c|Cedar tree||1") +
		poll(20, "a|e/a|Ash trees||0", "b|e/b|Copper beech||2", "c|e/c|Cedar||1")
	site.Publish(polls)
	if again := site.Mint(polls, false); again != heartbeat {
		t.Errorf("the same input made %s", again)
	}
	var got []string
	for line := range strings.Lines(site.Records()) {
		var r wire.Record
		sitetest.Check(t, json.Unmarshal([]byte(line), &r))
		got = append(got, fmt.Sprint(r.Title, " ", r.Rev))
	}
	const want = "Ash 1, Cedar 1, Ash tree 2, Cedar tree 2, Beech 1, Ash trees 3, Cedar 3, Copper beech 2"
	if strings.Join(got, ", ") != want {
		t.Errorf("the archive holds %q", got)
	}
}

func TestCorrectionsAfterTheClockWasAhead(t *testing.T) {
	const year = 365 * 24
	site := sitetest.Unmade(t)
	at := func(h int, f func()) {
		synctest.Test(t, func(*testing.T) {
			time.Sleep(time.Until(time.Date(2020, 1, 1, h, 8, 0, 0, time.UTC)))
			f()
		})
	}
	at(0, func() { sitetest.Check(t, site.Init(5)) })
	for h := year; h < year+10; h++ {
		at(h, func() { site.Publish(poll(h, fmt.Sprintf("g|e/a|Score %d||0", h), "h|e/b|Tpyo||1")) })
	}
	for _, h := range []int{12, year - 48} { // it does not matter how little the clock was ahead
		at(h, func() {
			got := site.Mint(poll(h, "g|e/a|Final score||0", "h|e/b|Typo||1"), false)
			if !strings.Contains(got, `"rev":11`) || !strings.Contains(got, `"rev":2`) {
				t.Errorf("the corrections made %s", got)
			}
		})
	}
}

// TestPrivateLinksCostNoIdentity has items that differ in nothing but their links, and a site that has published those.
func TestPrivateLinksCostNoIdentity(t *testing.T) {
	withFeed := strings.NewReplacer(`"source"`, `"feed_url":"https://e.org/rss","source"`)
	items := func(observed int, host string) string {
		lines := poll(observed, "|HOST/a|Note", "|HOST/b|Note", "|HOST/c", "https://HOST/d|HOST/d|Note", "|e.org/e|Note")
		return withFeed.Replace(strings.ReplaceAll(lines, "HOST", host))
	}
	site := sitetest.New(t, 2)
	site.Publish(items(1, "10.0.0.7"))
	if got := site.Records(); strings.Count(got, "\n") != 5 || strings.Contains(got, "10.0.0.7") {
		t.Errorf("the archive holds %s", got)
	}
	if got := site.Mint(items(2, "10.0.0.7"), false); got != heartbeat {
		t.Errorf("the same items made %s", got)
	}
	moving := sitetest.New(t, 2)
	for i, host := range []string{"10.0.0.7", "localhost:4000", "e.org", "127.0.0.1"} {
		moving.Publish(withFeed.Replace(poll(i, "https://"+host+"/a|"+host+"/a|Ash", "|"+host+"/b|Beech")))
	}
	if got := moving.Records(); strings.Count(got, "\n") != 4 || strings.Count(got, `"rev":2`) != 2 {
		t.Errorf("links that became public and private again made %s", got)
	}

	old := sitetest.New(t, 2)
	records := old.Mint(strings.ReplaceAll(items(1, "10.0.0.7"), "e.org/rss", "localhost/rss"), false)
	records = strings.NewReplacer("localhost/rss", "e.org/rss", "e.org/e", "e.org/e?utm_source=x").Replace(records)
	sitetest.Check(t, old.Pack(records))
	if got := old.Mint(items(2, "10.0.0.7"), false); got != heartbeat {
		t.Errorf("a site that holds the links got %s", got)
	}
}

func TestAnOldPollIsNotTakenForAWrongClock(t *testing.T) {
	const year = 365 * 24
	site := sitetest.New(t, 5)
	site.Publish(poll(1, "g|e/a|One||0"))
	site.Publish(poll(year, "g|e/a|Two||0"))
	if got := site.Mint(poll(2, "g|e/a|Once||0"), false); got != heartbeat {
		t.Errorf("an old poll made %s", got)
	}
}

func TestRevisionKeepsMissingMembers(t *testing.T) {
	var archive mint.Archive
	archive.Publish(t, poll(1, "g|e.org/a|One|Text|0", "h|e/b|Echo|Echo"))
	archive.Publish(t, poll(2, "g|localhost/a|Two", "h|e/b|Other"))
	for _, r := range archive.Records {
		got := fmt.Sprint(r.Link, " ", r.Title, " ", r.Summary, " ", r.PublishedAt.IsZero())
		if r.Rev == 2 && got != "https://e.org/a Two Text false" && got != "https://e/b Other  true" {
			t.Errorf("revision 2 is %s", got)
		}
	}
	if len(archive.Records) != 4 {
		t.Errorf("%d records", len(archive.Records))
	}
}
