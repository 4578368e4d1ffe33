package mint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/mint"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

const heartbeat = wire.Heartbeat + "\n"

func hour(n int) string {
	return time.Date(2020, 1, 1, 0, 7, 0, 0, time.UTC).Add(time.Duration(n) * time.Hour).Format(time.RFC3339)
}

// poll writes items given as "guid|link|title|summary|hour published", observed at some hour.
func poll(observed int, items ...string) string {
	var b strings.Builder
	for _, text := range items {
		f := strings.Split(text+"||||", "|")
		it := item.Item{Origin: item.Origin{Source: "s", ObservedAt: hour(observed)}, Content: item.Content{GUID: item.Scalar(f[0]), Title: f[2], Summary: f[3]}}
		if f[1] != "" {
			it.Link = "https://" + f[1]
		}
		if n := 0; f[4] != "" {
			_, _ = fmt.Sscan(f[4], &n)
			it.PublishedAt = hour(n)
		}
		_ = json.MarshalWrite(&b, it)
		b.WriteByte('\n')
	}
	return b.String()
}

// story publishes polls, and returns for each the item (A, B, …) and revision that its lines got.
func story(t *testing.T, polls ...string) string {
	site := sitetest.New(t, 3)
	var ids, told []string
	for _, items := range polls {
		var parts []string
		for _, e := range explanations(t, site, items) {
			if !slices.Contains(ids, e.ID) {
				ids = append(ids, e.ID)
			}
			parts = append(parts, fmt.Sprintf("%c%d", 'A'+slices.Index(ids, e.ID), e.Rev))
		}
		told = append(told, strings.Join(parts, " "))
		site.Publish(items)
	}
	return strings.Join(told, ", ")
}

func TestStories(t *testing.T) {
	for _, c := range []struct {
		name, want string
		polls      []string
	}{
		{"title, summary and link each make a revision", "A1, A2, A3, A4",
			[]string{poll(1, "g|e/a|One|x"), poll(2, "g|e/a|Two|x"), poll(3, "g|e/a|Two|y"), poll(4, "g|e/b|Two|y")}},
		{"guid, date and tracking do not", "A1, A1, A1, A1",
			[]string{poll(9, "g|e/a|One||1"), poll(10, "h|e/a|One||1"), poll(99, "g|e/a|One||98"), poll(100, "g|e/a?utm_source=x|One||1")}},
		{"an edit is undone", "A1, A2, A3", []string{poll(1, "g||One"), poll(2, "g||Two"), poll(3, "g||One")}},
		{"an older observation is no revision", "A1, A1", []string{poll(5, "g||One"), poll(4, "g||Two")}},
		{"two polls in one input", "A1 A1, A1", []string{poll(1, "g||One") + poll(2, "g||Two"), poll(3, "g||Two")}},
		{"one guid twice in a document", "A1 B1 A1, B1 A1", []string{poll(1, "g||One", "g||Two", "g||One"), poll(2, "g||Two", "g||One")}},
		{"both states of an item are listed", "A1, A2, A2 B1, A2 B1",
			[]string{poll(1, "g||One"), poll(2, "g||Two"), poll(3, "g||Two", "g||One"), poll(4, "g||Two", "g||One")}},
		{"an item returns after years, on another host", "A1, B1, C1, A2",
			[]string{poll(1, "|old/a|One||0"), poll(2, "|old/b|Two||1"), poll(3, "|old/c|Three||2"), poll(40000, "|new/a|One||0")}},
		{"a migration holds as its items sink", "A1 B1 C1, A1 B1 C1, D1 E1 A1 B1 C1, F1 D1 E1 A1", []string{
			poll(9, "a|e/a|One||3", "b|e/b|Two||2", "c|e/c|Three||1"),
			poll(51, "A|e/a|One||50", "B|e/b|Two||50", "C|e/c|Three||50"),
			poll(61, "D|e/d|Four||60", "E|e/e|Five||55", "A|e/a|One||50", "B|e/b|Two||50", "C|e/c|Three||50"),
			poll(71, "F|e/f|Six||70", "D|e/d|Four||60", "E|e/e|Five||55", "A|e/a|One||50"),
		}},
		{"a change of zone moves the newest item past its observation", "A1 B1 C1, A1 B1 C1",
			[]string{poll(9, "a|e/a|One||9", "b|e/b|Two||5", "c|e/c|Three||1"), poll(20, "A|e/a|One||10", "B|e/b|Two||6", "C|e/c|Three||2")}},
		{"an undated slot gets another occupant", "A1, B1", []string{
			poll(1, "g|e/today|Tides|High water comes early this week, so move any dinghy that is on the lower slipway."),
			poll(2, "g|e/today|Choir|Rehearsals begin again on Monday; bring a pencil, and expect Byrd and a little Tallis."),
		}},
		{"a notice recurs alone", "A1, B1", []string{poll(1, "1|e/status|Down|Sorry|1"), poll(99, "2|e/status|Down|Sorry|99")}},
		{"a feed of one item is built for each request", "A1, A1",
			[]string{poll(1, "1|e/a|One||1"), strings.Replace(poll(99, "2|e/a|One||99"), ":00Z", ":01Z", 1)}},
		{"a notice recurs beside a steady item", "A1 B1, C1 B1",
			[]string{poll(9, "1|e/status|Down|Sorry|1", "2|e/status|Up|Good|2"), poll(99, "3|e/status|Down|Sorry|98", "2|e/status|Up|Good|2")}},
		{"a guid passes to an item with a twin", "A1 B1 C1, B1 C1 D1",
			[]string{poll(9, "1|e/a|Note|One|1", "2|e/a|Note|Two|2", "3|e/a|Note|Two|3"), poll(99, "2|e/a|Note|Two|2", "3|e/a|Note|Two|3", "1|e/a|Note|Two|98")}},
		{"three series all move on", "A1 B1 C1, D1 E1 F1", []string{
			poll(1, "|e/1/cats|Cats|Daily.", "|e/1/dogs|Dogs|Daily.", "|e/1/owls|Owls|Daily."),
			poll(25, "|e/2/cats|Cats|Daily.", "|e/2/dogs|Dogs|Daily.", "|e/2/owls|Owls|Daily."),
		}},
	} {
		if got := story(t, c.polls...); got != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
	}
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
		sitetest.Check(t, (&mint.Minter{Site: site.Site, Cache: site.Cache}).Withdraw(id, &tombstone))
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
	items := poll(5, "||Future||900", "||Second||2", huge+"1||"+huge+"|"+huge+"|3", huge+"2|e/"+huge+"|Fourth||4", "||First||1")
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

// TestUnchangedFeedMakesNoRecord churns everything that is not content.
func TestUnchangedFeedMakesNoRecord(t *testing.T) {
	sitetest.Property(t, 60, func(r *rapid.T) {
		contents := rapid.SliceOfN(rapid.StringMatching(`(e/[ab]|e/[a-z]{6})\|(Note|[A-Z][a-z]{5})\|(Same|[a-z]{9}|)`), 3, 8).Draw(r, "contents")
		if contents = slices.Compact(slices.Sorted(slices.Values(contents))); len(contents) < 3 {
			r.Skip()
		}

		guids := rapid.SampledFrom([]string{"", "stable", "random", "position"}).Draw(r, "guids")
		restamps := rapid.Bool().Draw(r, "restamps")
		// Twins are told apart only by guid and date. If both churn, three others must show it.
		if len(contents) > 3 && rapid.Bool().Draw(r, "twin") {
			contents = append(contents, contents[0])
		}
		site := sitetest.New(t, 4)
		for round := range 3 {
			var items []string
			for position := range contents {
				i := (position + round) % len(contents)
				guid := map[string]string{"stable": fmt.Sprint("g", i), "random": fmt.Sprint("r", round, "-", i), "position": fmt.Sprint("p", position)}[guids]
				date := i
				if restamps {
					date += 100 * round
				}
				items = append(items, fmt.Sprintf("%s|%s|%d", guid, strings.Replace(contents[i], "|", fmt.Sprint("?utm_id=", round, "|"), 1), date))
			}
			records := site.Mint(poll(100*round+50, items...), false)
			if round > 0 && records != heartbeat || round == 0 && strings.Count(records, "\n") != len(contents) {
				r.Fatalf("round %d: %q made\n%s", round, items, records)
			}
			sitetest.Check(t, site.Pack(records))
		}
	})
}
