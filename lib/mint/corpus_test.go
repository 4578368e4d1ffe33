package mint_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/fetch"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/mint"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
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

func loadHistory(t *testing.T, dir string) (polls [][]labelled) {
	t.Helper()
	var c struct {
		Polls []struct {
			File  string   `json:"file"`
			At    string   `json:"at"`
			Items []string `json:"items"`
		} `json:"polls"`
	}
	data, err := os.ReadFile(filepath.Join(dir, "case.json"))
	sitetest.Check(t, cmp.Or(err, json.Unmarshal(data, &c)))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	for _, p := range c.Polls {
		items := readFeed(t, server.URL+"/"+p.File)
		if len(items) != len(p.Items) {
			t.Fatalf("%s/%s: %d items for %d labels", dir, p.File, len(items), len(p.Items))
		}
		var poll []labelled
		for i, content := range items {
			poll = append(poll, labelled{item.Item{Origin: item.Origin{Source: "s", ObservedAt: p.At}, Content: content}, p.Items[i]})
		}
		polls = append(polls, poll)
	}
	return polls
}

// score counts the extra ids of each label, and the extra labels of each id.
type score struct{ duplicates, merges int }

func scoreOf(pairs map[[2]string]bool) score {
	labels, ids := map[string]bool{}, map[string]bool{}
	for pair := range pairs {
		labels[pair[0]], ids[pair[1]] = true, true
	}
	return score{len(pairs) - len(labels), len(pairs) - len(ids)}
}

func (s *score) add(t score) { s.duplicates, s.merges = s.duplicates+t.duplicates, s.merges+t.merges }

func lines(t *testing.T, poll []labelled) string {
	t.Helper()
	var b strings.Builder
	for _, it := range poll {
		sitetest.Check(t, json.MarshalWrite(&b, it.Item))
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

// replay publishes each poll, and scores our ids and those of guid-else-link.
func replay(t *testing.T, polls [][]labelled) (ours, plain score) {
	t.Helper()
	site := sitetest.New(t, 10)
	minted, naive := map[[2]string]bool{}, map[[2]string]bool{}
	for _, poll := range polls {
		items := lines(t, poll)
		for i, e := range explanations(t, site, items) {
			if it := poll[i]; it.label != "" && e.ID != "" {
				minted[[2]string{it.label, e.ID}] = true
				naive[[2]string{it.label, cmp.Or(string(it.GUID), it.Link, it.Title+it.SummaryHTML)}] = true
			}
		}
		site.Publish(items)
		if again := site.Mint(items, false); again != wire.Heartbeat+"\n" {
			t.Errorf("the same poll again made records:\n%s", again)
		}
	}
	return scoreOf(minted), scoreOf(naive)
}

func withGUIDs(guid func() string) func([][]labelled) [][]labelled {
	return func(polls [][]labelled) [][]labelled {
		for _, poll := range polls {
			for i := range poll {
				poll[i].GUID = item.Scalar(guid())
			}
		}
		return polls
	}
}

func oneAtATime(polls [][]labelled) (single [][]labelled) {
	for _, poll := range polls {
		for i := len(poll) - 1; i >= 0; i-- {
			single = append(single, poll[i:i+1])
		}
	}
	return single
}

// TestIdentityCorpus scores the invented histories, and with $CORPUS set the real ones too.
func TestIdentityCorpus(t *testing.T) {
	const many = 1 << 20
	random := rand.New(rand.NewPCG(1, 2))
	asIs := func(polls [][]labelled) [][]labelled { return polls }
	realDir := filepath.Join(os.Getenv("CORPUS"), "identity", "real")
	table := fmt.Sprintf("\n%-28s %22s %22s\n", "duplicates / false merges", "rsas-mint", "guid, else link")
	for _, set := range []struct {
		name, dir string
		change    func([][]labelled) [][]labelled
		most      score
	}{
		{"made", "testdata/made", asIs, score{0, 0}},
		{"made, one item a poll", "testdata/made", oneAtATime, score{many, 0}},
		{"open", "testdata/open", asIs, score{many, many}},
		{"real", realDir, asIs, score{5, 0}},
		{"real, guids removed", realDir, withGUIDs(func() string { return "" }), score{many, 0}},
		{"real, guids random", realDir, withGUIDs(func() string { return fmt.Sprint(random.Uint64()) }), score{many, 0}},
		{"real, one item a poll", realDir, oneAtATime, score{many, 0}},
	} {
		if set.dir == realDir && os.Getenv("CORPUS") == "" {
			continue
		}
		cases, err := filepath.Glob(filepath.Join(set.dir, "*", "case.json"))
		if err != nil || len(cases) == 0 {
			t.Fatalf("no cases in %s", set.dir)
		}
		var ours, plain score
		var misses []string
		for _, c := range cases {
			got, naive := replay(t, set.change(loadHistory(t, filepath.Dir(c))))
			ours.add(got)
			plain.add(naive)
			if got != (score{}) {
				misses = append(misses, fmt.Sprintf("%s %v", filepath.Base(filepath.Dir(c)), got))
			}
		}
		table += fmt.Sprintf("%-28s %17d / %2d %17d / %2d  %s\n", set.name, ours.duplicates, ours.merges, plain.duplicates, plain.merges, strings.Join(misses, ", "))
		if ours.duplicates > set.most.duplicates || ours.merges > set.most.merges {
			t.Errorf("%s: %d duplicates and %d false merges", set.name, ours.duplicates, ours.merges)
		}
	}
	t.Log(table)
}
