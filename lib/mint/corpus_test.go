package mint_test

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/fetch"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/mint"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// labelled is an item and the name of what it really is, "" if that is not known.
type labelled struct {
	item.Item
	label string
}

func readFeed(t *testing.T, address string) (items []item.Content) {
	t.Helper()
	reg, err := registry.ForURL(address)
	sitetest.Check(t, err)
	var out bytes.Buffer
	sitetest.Check(t, fetch.Run(reg, fetch.Options{}, &out))
	for line := range bytes.Lines(out.Bytes()) {
		var c item.Content
		sitetest.Check(t, json.Unmarshal(line, &c))
		items = append(items, c)
	}
	return items
}

// history is one source over time.
type history struct {
	name         string
	polls        [][]labelled
	maxRevisions *int
	reordered    bool // its polls share times, so they cannot be told apart in one input
}

func loadHistory(t *testing.T, dir string) history {
	t.Helper()
	var c struct {
		MaxRevisions *int `json:"max_revisions"`
		Polls        []struct {
			File  string   `json:"file"`
			At    string   `json:"at"`
			Items []string `json:"items"`
		} `json:"polls"`
	}
	data, err := os.ReadFile(filepath.Join(dir, "case.json"))
	sitetest.Check(t, cmp.Or(err, json.Unmarshal(data, &c)))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	h := history{name: filepath.Base(dir), maxRevisions: c.MaxRevisions}
	for _, p := range c.Polls {
		items := readFeed(t, server.URL+"/"+p.File)
		if len(items) != len(p.Items) {
			t.Fatalf("%s/%s: %d items for %d labels", dir, p.File, len(items), len(p.Items))
		}
		var poll []labelled
		for i, content := range items {
			origin := item.Origin{Source: "s", ObservedAt: p.At}
			poll = append(poll, labelled{item.Item{Origin: origin, Content: content}, p.Items[i]})
		}
		h.polls = append(h.polls, poll)
	}
	return h
}

// score counts the extra ids of each label, the extra labels of each id, and the labels that never got an id.
type score struct{ duplicates, merges, lost int }

// scoreOf takes pairs of a label and an id, which is "" for an item that got none.
func scoreOf(pairs map[[2]string]bool) score {
	labels, found, ids, n := map[string]bool{}, map[string]bool{}, map[string]bool{}, 0
	for pair := range pairs {
		labels[pair[0]] = true
		if pair[1] != "" {
			found[pair[0]], ids[pair[1]] = true, true
			n++
		}
	}
	return score{n - len(found), n - len(ids), len(labels) - len(found)}
}

func (s *score) add(t score) {
	*s = score{s.duplicates + t.duplicates, s.merges + t.merges, s.lost + t.lost}
}

func TestScoreCountsEveryKindOfError(t *testing.T) {
	pairs := map[[2]string]bool{{"a", "1"}: true, {"a", "2"}: true, {"b", "2"}: true, {"b", ""}: true, {"c", ""}: true}
	if got := scoreOf(pairs); got != (score{1, 1, 1}) {
		t.Errorf("%+v", got)
	}
}

func lines(t *testing.T, poll []labelled) string {
	t.Helper()
	var b strings.Builder
	for _, it := range poll {
		sitetest.Check(t, json.MarshalWrite(&b, it.Item))
		b.WriteByte('\n')
	}
	return b.String()
}

// replay publishes each poll, and scores our ids and those of guid-else-link. An id counts only once it is published.
func replay(t *testing.T, h history) (ours, plain score, revisions int) {
	t.Helper()
	var archive mint.Archive
	var all []string
	minted, naive := map[[2]string]bool{}, map[[2]string]bool{}
	for _, poll := range h.polls {
		items := lines(t, poll)
		all = append(all, items)
		for i, e := range archive.Publish(t, items) {
			if it := poll[i]; it.label != "" {
				minted[[2]string{it.label, e.ID}] = true
				naive[[2]string{it.label, cmp.Or(string(it.GUID), it.Link, it.Title+it.SummaryHTML)}] = true
			}
		}
	}
	if !h.reordered {
		checkReplays(t, h.name, &archive, all)
	}
	for _, r := range archive.Records {
		if r.Rev > 1 {
			revisions++
		}
	}
	return scoreOf(minted), scoreOf(naive), revisions
}

// checkReplays holds an archive that was published poll by poll against the same polls in one input, and then gives
// them again, together and singly.
func checkReplays(t testing.TB, name string, archive *mint.Archive, polls []string) {
	t.Helper()
	var atOnce mint.Archive
	atOnce.Publish(t, strings.Join(polls, "")) // which gives them again
	if !slices.Equal(atOnce.Revisions(), archive.Revisions()) {
		t.Errorf("%s: the polls in one input make\n%s\nand one by one\n%s", name, atOnce.Revisions(), archive.Revisions())
	}
	for i, items := range polls {
		if again := archive.Mint(t, items); len(again) > 0 {
			t.Errorf("%s: replaying poll %d made %+v", name, i, again[0])
		}
	}
}

// variant is a history under a change that leaves its labels true.
type variant func(history) history

func asIs(h history) history { return h }

func withGUIDs(guid func() string) variant {
	return func(h history) history {
		changed := history{name: h.name}
		for _, poll := range h.polls {
			poll = slices.Clone(poll)
			for i := range poll {
				poll[i].GUID = item.Scalar(guid())
			}
			changed.polls = append(changed.polls, poll)
		}
		return changed
	}
}

func oneAtATime(h history) history {
	single := history{name: h.name, reordered: true}
	for _, poll := range h.polls {
		for i := range slices.Backward(poll) {
			single.polls = append(single.polls, poll[i:i+1])
		}
	}
	return single
}

func everyThirdPoll(h history) history {
	few := history{name: h.name}
	for polls := range slices.Chunk(h.polls, 3) {
		few.polls = append(few.polls, polls[0])
	}
	return few
}

// reversed shows the documents last first, at times after all of them.
func reversed(h history) history {
	back := history{name: h.name}
	for _, poll := range slices.Backward(h.polls) {
		poll = slices.Clone(poll)
		for i := range poll {
			poll[i].ObservedAt = hour(100_000 + 24*len(back.polls))
		}
		back.polls = append(back.polls, poll)
	}
	return back
}

// TestIdentityCorpus scores the invented histories, and with $CORPUS set the real ones too. The scores are exact, so
// that docs/identity.md stays true.
func TestIdentityCorpus(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	variants := []struct {
		name string
		variant
	}{
		{"as it is", asIs},
		{"guids removed", withGUIDs(func() string { return "" })},
		{"guids random", withGUIDs(func() string { return fmt.Sprint(random.Uint64()) })},
		{"one item a poll", oneAtATime},
		{"every third poll", everyThirdPoll},
		{"reversed", reversed},
	}
	outside := filepath.Join(os.Getenv("CORPUS"), "identity")
	table := "\nduplicates, false merges and lost items: ours; by guid, else link; our revisions\n"
	for _, set := range []struct {
		dir, name string
		want      [6]score // for each variant
	}{
		// Without guids, bulletins differ only in their dates; seen alone, so do two recordings in their links.
		{"testdata", "made", [6]score{{}, {merges: 1}, {duplicates: 2}, {duplicates: 4}, {}, {}}},
		{"testdata", "edits", [6]score{{}, {1, 8, 0}, {duplicates: 1}, {duplicates: 8}, {}, {duplicates: 4}}},
		{"testdata", "open", [6]score{{1, 0, 0}, {}, {1, 0, 0}, {merges: 1}, {1, 0, 0}, {1, 0, 0}}},
		{"testdata", "slots", [6]score{{6, 0, 0}, {6, 1, 0}, {7, 0, 0}, {7, 1, 0}, {}, {5, 0, 0}}},
		{outside, "real", [6]score{{3, 0, 0}, {3, 0, 0}, {4, 0, 0}, {3, 0, 0}, {2, 0, 0}, {5, 0, 0}}},
		{outside, "long", [6]score{{1, 0, 0}, {2, 0, 0}, {26, 0, 0}, {63, 0, 0}, {1, 0, 0}, {1, 0, 0}}},
	} {
		if set.dir == outside && os.Getenv("CORPUS") == "" {
			continue
		}
		cases, err := filepath.Glob(filepath.Join(set.dir, set.name, "*", "case.json"))
		if err != nil || len(cases) == 0 {
			t.Fatalf("no %s cases in %s", set.name, set.dir)
		}
		var histories []history
		for _, c := range cases {
			histories = append(histories, loadHistory(t, filepath.Dir(c)))
		}
		for i, v := range variants {
			got, row := scoreAll(t, histories, v.variant)
			table += fmt.Sprintf("%-5s %-16s %s\n", set.name, v.name, row)
			if got != set.want[i] {
				t.Errorf("%s, %s: %+v, want %+v", set.name, v.name, got, set.want[i])
			}
		}
	}
	t.Log(table)
}

func scoreAll(t *testing.T, histories []history, change variant) (ours score, row string) {
	t.Helper()
	var plain score
	var misses []string
	total := 0
	for _, h := range histories {
		h = change(h)
		got, naive, revisions := replay(t, h)
		if h.maxRevisions != nil && revisions > *h.maxRevisions {
			t.Errorf("%s: %d revisions, want at most %d", h.name, revisions, *h.maxRevisions)
		}
		ours.add(got)
		plain.add(naive)
		total += revisions
		if got != (score{}) {
			misses = append(misses, fmt.Sprint(h.name, got))
		}
	}
	return ours, fmt.Sprintf("%3d %3d %4d  %s", ours, plain, total, strings.Join(misses, " "))
}
