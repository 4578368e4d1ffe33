package filter

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

const (
	origin = `{"type":"item","source":"s"}`
	two    = `{"title":"a","summary_html":"<p>x &amp;</p><p>y<script>z</script>"}` + "\n" + `{"title":"b"}` + "\n"
)

// apply runs a source's jq, and then any top-level one.
func apply(t *testing.T, items string, allowed time.Duration, sources ...string) (string, int, error) {
	var programs []*jq.Program
	for i, source := range sources {
		p, err := registry.CompileFilter([]string{"jq", "the top-level jq"}[i], source)
		sitetest.Check(t, err)
		programs = append(programs, p)
	}
	kept, dropped, err := Apply(programs, []byte(origin), []byte(items), allowed)
	return string(kept), dropped, err
}

func TestApply(t *testing.T) {
	for _, test := range []struct {
		programs []string
		want     string
		dropped  int
	}{
		{[]string{`.`, `select(true)`}, two, 0},
		{[]string{`empty`, `error`}, "", 2},
		{[]string{`select(.title == "b") | ., .`}, `{"title":"b"} {"title":"b"}`, 1},
		{[]string{`{title}, {title: "c"}`, `select(.title != "a")`}, `{"title":"c"} {"title":"b"} {"title":"c"}`, 0},
		{[]string{`{title: "c", source: "x", n: 1}`, `.title += "\(.source)\(.n)"`},
			`{"title":"csnull"} {"title":"csnull"}`, 0},
		{[]string{`{guid: .title, title: (.summary_html | text)}`}, `{"guid":"a","title":"x & y"} {"guid":"b"}`, 0},
		{[]string{`(.title = "c" | empty), del(.summary_html)`}, `{"title":"a"} {"title":"b"}`, 0},
		{[]string{`def text: "own"; {title: text}, halt`}, `{"title":"own"} {"title":"own"}`, 0},
	} {
		kept, dropped, err := apply(t, two, time.Hour, test.programs...)
		if want := strings.ReplaceAll(test.want, "} {", "}\n{"); strings.TrimSpace(kept) != strings.TrimSpace(want) ||
			dropped != test.dropped || err != nil {
			t.Errorf("%q: kept %s, dropped %d: %v", test.programs, kept, dropped, err)
		}
	}
}

func TestErrorsNameTheProgram(t *testing.T) {
	for source, want := range map[string]string{
		`[1] | text`:  "the top-level jq: text cannot be applied to: array ([1])",
		`.title`:      "the top-level jq gave something other than an item",
		`{}`:          "the top-level jq gave something other than an item (the item has no guid",
		`error("no")`: "the top-level jq: error: no",
	} {
		if _, _, err := apply(t, two, time.Hour, ".", source); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestFeedOfSeveralRequests(t *testing.T) {
	var items, want strings.Builder
	for n := range 3001 {
		line := fmt.Sprintf(`{"guid":"%d","title":"%s"}`+"\n", n, strings.Repeat("x", n))
		items.WriteString(line)
		if n%3 == 0 {
			want.WriteString(line)
		}
	}
	kept, dropped, err := apply(t, items.String(), time.Hour, `select(.guid | tonumber % 3 == 0)`)
	if kept != want.String() || dropped != 2000 || err != nil {
		t.Errorf("kept %d bytes of %d, dropped %d: %v", len(kept), want.Len(), dropped, err)
	}
	if _, _, err := apply(t, items.String(), time.Hour, `range(20) as $n | {guid}`); err == nil {
		t.Error("the limit on items is for each request, not for the feed")
	}
}

func TestHugeResultStillFitsALine(t *testing.T) {
	kept, _, err := apply(t, `{"title":"a"}`+"\n", time.Hour, `.categories = [limit(20; repeat("x" * 999999))]`)
	if err != nil || len(origin+kept) > ndjson.MaxLine {
		t.Errorf("%d bytes: %v", len(kept), err)
	}
}

func TestRunawayFailsAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("filling memory takes some seconds")
	}
	var others sync.WaitGroup
	stop := make(chan struct{})
	others.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(time.Millisecond):
			}
			if kept, _, err := apply(t, two, time.Hour, `select(.title)`); kept != two || err != nil {
				t.Errorf("another source got %q, %v", kept, err)
			}
		}
	})
	for source, want := range map[string]string{
		`.title = "x" * 2000000000`:                  "memory",
		`select("x" * 300000000 | false)`:            "memory",
		`try [range(1e9)] catch empty`:               "memory",
		`.title | until(false; . + .)`:               "memory",
		`[1] | until(false; . + .)`:                  "memory",
		`[] | .[5e8] = 1`:                            "memory",
		`[] | .[1e9] = 1`:                            "too large",
		`def f: 1 + f; f`:                            "memory",
		`reduce range(60) as $n ("x" * 999; [., .])`: "memory",
		`repeat(.)`:                                  "limit of output",
		`.title = "x" * 400000 | repeat(.)`:          "limit of output",
		`error("x" * 9000000)`:                       "x…",
	} {
		if _, _, err := apply(t, two, time.Hour, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %.200v", source, err)
		}
	}
	// The comparison is one step of the program, and would take years.
	for _, source := range []string{`last(repeat(1))`, `reduce range(60) as $n (1; [., .]) | select(. == .)`} {
		if _, _, err := apply(t, two, 50*time.Millisecond, source); err == nil || !strings.Contains(err.Error(), "50ms") {
			t.Errorf("%s: %.200v", source, err)
		}
	}
	close(stop)
	others.Wait()
}

func TestMemoryIsNotChargedToTheNextSource(t *testing.T) {
	for _, megabytes := range []int{100, 130, 160, 190, 100, 130, 160, 190} {
		source := fmt.Sprintf(`select("x" * %d000000 | true)`, megabytes)
		if _, _, err := apply(t, `{"title":"a"}`+"\n", time.Hour, source); err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestStop(t *testing.T) {
	for range 2 {
		_, _, err := apply(t, two, time.Hour, ".")
		sitetest.Check(t, err)
		Stop()
		for range cap(workers) {
			w := <-workers
			if w.cmd != nil {
				t.Error("a worker is still running")
			}
			workers <- w
		}
	}
}
