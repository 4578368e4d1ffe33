package filter

import (
	"context"
	"encoding/json/v2"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/itchyny/gojq"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/internal/summary"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

var (
	origin = item.Origin{Type: "item", Source: "s", FeedURL: "https://h.example/", ObservedAt: "2027-01-01T00:00:00Z"}
	two    = []item.Content{{Title: "a", SummaryHTML: "<p>x &amp;</p><p>y<script>z</script>"}, {Title: "b"}}
)

// apply runs a source's jq, and then any top-level one.
func apply(t testing.TB, items []item.Content, sources ...string) (Result, error) {
	var programs []*jq.Program
	for i, source := range sources {
		p, err := registry.CompileFilter([]string{"jq", "the top-level jq"}[i], source)
		if err != nil {
			t.Fatal(err)
		}
		programs = append(programs, p)
	}
	return Apply(programs, origin, items)
}

// records gives the title and summary that each item's record would have.
func records(items []item.Content) string {
	var all []string
	for _, c := range items {
		all = append(all, c.Title+":"+summary.Of(&c, summary.Whole(c.ContentHTML)))
	}
	return strings.Join(all, " ")
}

func TestApply(t *testing.T) {
	for _, test := range []struct {
		programs []string
		want     string
		dropped  int
	}{
		{nil, "a:x & y b:", 0},
		{[]string{`.`, `select(true)`}, "a:x & y b:", 0},
		{[]string{`empty`, `error`}, "", 2},
		{[]string{`select(.title == "b") | ., .`}, "b: b:", 1},
		{[]string{`{title}, {title: "c"}`, `select(.title != "a")`}, "c: b: c:", 0},
		{[]string{`{title: "c", source: "x", n: 1}`, `.title += "\(.source)\(.n)"`}, "csnull: csnull:", 0},
		{[]string{`{guid: .title, title: (.summary_html | text)}`}, "x & y: :", 0},
		{[]string{`(.title = "c" | empty), .`}, "a:x & y b:", 0},
		{[]string{`def text: "own"; {title: text}, halt`}, "own: own:", 0},
	} {
		r, err := apply(t, two, test.programs...)
		if got := records(r.Kept); got != test.want || r.Dropped != test.dropped || r.SetAside != nil || err != nil {
			t.Errorf("%q: kept %s, dropped %d, set aside %v: %v", test.programs, got, r.Dropped, r.SetAside, err)
		}
	}
}

func TestSummary(t *testing.T) {
	post := []item.Content{{Title: "T", SummaryHTML: "<b>short</b>", ContentHTML: "<p>long</p>"}}
	for programs, want := range map[string]string{
		`select(.summary == "short")`: "T:short",
		`.summary = "mine"`:           "T:mine",
		`.summary += "er"`:            "T:shorter",
		`del(.summary)`:               "T:",
		`.summary = null`:             "T:",
		`.summary = " "`:              "T:",

		`del(.summary_html)`:                               "T:long",
		`del(.summary_html, .content_html)`:                "T:",
		`select(.summary == "short") | del(.summary_html)`: "T:long",
		`.summary_html = "other"`:                          "T:other",
		`.title = "short"`:                                 "short:long",

		`{title}`:                       "T:",
		`{title, summary}`:              "T:short",
		`{title, content_html}`:         "T:long",
		`{source, title, summary_html}`: "T:short",
		`.summary = (.summary_html | text) | del(.summary_html)`: "T:short",
		`.summary |= sub("x"; "") | del(.summary_html)`:          "T:short",

		`del(.summary) THEN select(.summary == null and .content_html) | .title = "U"`: "U:",
		`del(.summary) THEN .summary = "mine"`:                                         "T:mine",
		`del(.summary_html) THEN .title = .summary + "er"`:                             "longer:long",
		`.summary = "mine" THEN del(.summary_html)`:                                    "T:mine",
	} {
		r, err := apply(t, post, strings.Split(programs, " THEN ")...)
		if got := records(r.Kept); got != want || err != nil {
			t.Errorf("%s gave %q, want %q: %v %v", programs, got, want, r.SetAside, err)
		}
	}
}

func TestNewTitleOrLinkBringsNoJunkBack(t *testing.T) {
	const more = `<a href="https://a.example/1">More</a>`
	for _, c := range []struct{ html, programs, want string }{
		{"<h1>v1</h1>Fixes.", `.title = "age " + .title`, "age v1:Fixes."},
		{"v1", `.title = "age " + .title`, "age v1:"},
		{"Fixes. " + more, `.link = "https://a.example/1.mp3"`, "v1:Fixes."},
		{"<h1>One</h1>Fixes.", `.title = "One"`, "One:Fixes."},
		{"Fixes.", `.title = "U" THEN .summary_html = "other"`, "U:other"},
	} {
		post := []item.Content{{Title: "v1", Link: "https://a.example/1", SummaryHTML: c.html}}
		r, err := apply(t, post, strings.Split(c.programs, " THEN ")...)
		if got := records(r.Kept); got != c.want || err != nil {
			t.Errorf("%s gave %q, want %q: %v", c.programs, got, c.want, err)
		}
	}
}

func TestProgramSeesEveryMemberOfTheLine(t *testing.T) {
	var c item.Content
	for field, member := range reflect.ValueOf(&c).Elem().Fields() {
		if member.Kind() == reflect.String {
			member.SetString(field.Name)
		} else {
			member.Set(reflect.ValueOf([]string{field.Name}))
		}
	}
	line, err := json.Marshal(item.Item{Origin: origin, Content: c})
	sitetest.Check(t, err)
	var want map[string]any
	sitetest.Check(t, json.Unmarshal(line, &want))
	if got := show(origin, draft{Content: c}).members; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestBadItemIsSetAsideAlone(t *testing.T) {
	for source, want := range map[string]string{
		`[1] | text`:                `: text cannot be applied to: array ([1])`,
		`., error("no")`:            ": error: no",
		`error("x" * 9000000)`:      ": error: xxx",
		`.title`:                    " gave something other than an item",
		`null`:                      " gave something other than an item",
		`{}`:                        " gave something other than an item (the item has no guid",
		`del(.title, .summary)`:     " gave something other than an item (the item has no guid",
		`{link: ("\"" * 9000000)}`:  " gave something other than an item (the item has no guid",
		`.published_at = "Tuesday"`: ` gave something other than an item ("published_at" is`,
		`.title = 5`:                ` gave something other than an item ("title" has`,
	} {
		r, err := apply(t, two, ".", `if .title == "a" then `+source+` end`)
		if records(r.Kept) != "b:" || r.Dropped != 0 || len(r.SetAside) != 1 || err != nil {
			t.Fatalf("%s: %.300v, %v", source, r, err)
		}
		if got := r.SetAside[0].Error(); !strings.HasPrefix(got, `item "a": the top-level jq`+want) || len(got) > 5000 {
			t.Errorf("%s: %.300s", source, got)
		}
	}
}

func TestLimitsOfOutput(t *testing.T) {
	for _, source := range []string{`repeat(.)`, `.title = "x" * 400000 | repeat(.)`, `try repeat(.) catch empty`} {
		if r, err := apply(t, two, source); !errors.Is(err, errOutput) || r.Kept != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestStepsAreCounted(t *testing.T) {
	p, err := jq.Compile(`try last(repeat(1)) catch empty`)
	sitetest.Check(t, err)
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	j := &job{Context: ctx, stop: stop, stepsLeft: 1000}
	j.run([]*jq.Program{p}, two)
	if err := context.Cause(ctx); !errors.Is(err, errTime) || j.result.SetAside != nil {
		t.Error(err, j.result)
	}
	// This is within the steps of a poll, but not of one item.
	if _, err := apply(t, two[:1], `select(reduce range(6e6) as $n (0; 1))`); !errors.Is(err, errTime) {
		t.Error(err)
	}
}

func TestOnlyAStepThatNeverEndsMeetsTheClock(t *testing.T) {
	for delay, want := range map[time.Duration]error{10 * time.Second: nil, time.Hour: errTime} {
		synctest.Test(t, func(t *testing.T) {
			p, err := jq.CompileWith("wait", gojq.WithFunction("wait", 0, 0, func(input any, _ []any) any {
				time.Sleep(delay)
				return input
			}))
			sitetest.Check(t, err)
			began := time.Now()
			if _, err := Apply([]*jq.Program{p}, origin, two); !errors.Is(err, want) || time.Since(began) > time.Minute {
				t.Errorf("steps of %s: %v after %s", delay, err, time.Since(began))
			}
			time.Sleep(delay)
		})
	}
}

func BenchmarkApply(b *testing.B) {
	html := strings.Repeat(`<p>The lamp is lit again, says <a href="https://h.example/log">the log</a>.</p>`, 40)
	items := slices.Repeat([]item.Content{{GUID: "1", Title: "The lamp", ContentHTML: html}}, 1000)
	for name, source := range map[string]string{
		"select": `select(.title | test("survey") | not)`, "change": `.title += "!"`, "runaway": `last(repeat(1))`,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = apply(b, items, source)
			}
		})
	}
}
