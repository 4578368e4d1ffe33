package opml

import (
	"fmt"
	"html"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

type entry struct {
	ID, URL, Name string
	Tags          []string
}

// convert imports outlines, which start on line 2 of a file.
func convert(t *testing.T, dir, outlines string) (entries []entry, warnings []string) {
	sitetest.WriteFiles(t, dir, map[string]string{"f": "<opml><body>\n" + outlines + "\n</body></opml>"})
	path := filepath.Join(dir, "f")
	log := &diag.Log{Warning: func(text string) { warnings = append(warnings, strings.TrimPrefix(text, path+":")) }}
	var out strings.Builder
	_ = Convert(path, &out, log) // the output shows whether it failed
	var registry struct{ Source []entry }
	sitetest.Check(t, toml.Unmarshal([]byte(out.String()), &registry))
	return registry.Source, warnings
}

func TestOutlines(t *testing.T) {
	const a, next = `xmlUrl="http://a/"`, "\n" + `<outline text="Z" xmlUrl="http://z/"/>`
	for _, test := range []struct{ outlines, want, warnings string }{
		{`<outline text="The "A" & <b>B</b> show" ` + a + `/>`, `The "A" & B show=http://a/[]`, ""},
		{`<outline text="A" description="<a href="http://x" title="X">x</a>" ` + a + ` />`, "A=http://a/[]", ""},
		{`<outline text="A" description="a 12" record" ` + a + `/>`, "A=http://a/[]", ""},
		{`<outline text="A" description=""> <b>is</b> a quote" ` + a + `/>`, "A=http://a/[]", ""},
		{`<outline text="A" description="<p><!-- cut" ` + a + `/>` + "\n<!-- x -->", "A=http://a/[]", ""},
		{`<outline text="A" description='see xmlUrl="http://x/"' ` + a + `/>`, "A=http://a/[]", ""},
		{`<outline text='A's' xmlUrl='http://a/?x&copy=1&reg_id=2&amp;y'/>`, "A's=http://a/?x&copy=1&reg_id=2&y[]", ""},
		{`<outline text=A xmlUrl=http://a/?text=b/>`, "A=http://a/?text=b[]", ""},
		{`<outline text="A"xmlUrl="http://a/?q="b c"&d"/>`, `A=http://a/?q="b c"&d[]`, ""},
		{`<outline text="R&D "lab""><outline text="A" ` + a + `></outline></outline>`, `A=http://a/[R&D "lab"]`, ""},
		{`<outline text="http://a/?token=hunter2 (mine)" xmlUrl="http://a/?token=hunter2"/>`,
			"=http://a/?token=${FEED_A_TOKEN}[]", "a: its URL held a secret; set FEED_A_TOKEN from line 2 of the OPML file"},

		{`<outline text="A" description="x"" />`, "", `2: skipped "A": it has no xmlUrl`},
		{`<outline text="A" type="link" url="http://a/"></outline>`, "", `2: skipped "A": it has no xmlUrl`},
		{`<outline text="A" xmlUrl="http://a/ type="rss"/>`, "", `2: skipped "A": its xmlUrl has no closing quote`},
		{`<outline text="A" xmlUrl="http://a/ text="B"/>`, "", `2: skipped "A": its xmlUrl has no closing quote`},
		{`<outline text="A" xmlUrl="http://a/fe`, "", `2: skipped "A": its xmlUrl has no closing quote`},
		{`<outline text="A" description="see xmlUrl="http://x/"" ` + a + `/>`, "",
			`2: skipped "A": it has 2 xmlUrl attributes`},
		{`<outline xmlUrl="a/?token=hunter2"/>`, "",
			`2: skipped "a/?token=${FEED_TOKEN}": its xmlUrl is not a valid http(s) address`},
		{"<!--\n" + `<outline text="A" ` + a + `/> -->`, "", `3: skipped "A": it is in a comment`},
		{`<outlin text="A" ` + a + `/>`, "", `2: skipped "A": it is not in an <outline> tag`},
		{`<outline text="A" ` + a + "/>\r\r\n" + `<outline text="F"><outline text="B" xmlUrl="HTTP://A/"/></outline>`,
			"A=http://a/[F]", `4: "B" is a duplicate of the feed on line 2`},
	} {
		entries, warnings := convert(t, t.TempDir(), test.outlines+next)
		got := ""
		for _, e := range entries {
			got += fmt.Sprintf("%s=%s%v", e.Name, e.URL, e.Tags)
		}
		if got != test.want+"Z=http://z/[]" || strings.Join(warnings, "\n") != test.warnings {
			t.Errorf("%s\ngave %s\n%q", test.outlines, got, warnings)
		}
	}
}

func TestAddressThatMayBePrivateIsPointedOut(t *testing.T) {
	const key = "3f9a1c07be52d8461a0c9e77"
	outline := `<outline text="Mine (` + key + `)" xmlUrl="http://a/.rss?feed=` + key + `"/>`
	entries, warnings := convert(t, t.TempDir(), outline+outline)
	if got := fmt.Sprint(entries); got != "[{a http://a/.rss?feed="+key+"  []}]" {
		t.Error(got)
	}
	if got := fmt.Sprint(warnings); !strings.Contains(got, "a: url may be private") || strings.Contains(got, key) {
		t.Error(got)
	}
}

func TestSourcesShareNoVariable(t *testing.T) {
	entries, _ := convert(t, t.TempDir(),
		`<outline text="Новости" xmlUrl="http://a/?token=11"/><outline text="Спорт" xmlUrl="http://b/?token=22"/>`)
	if entries[0].URL[len("http://a"):] == entries[1].URL[len("http://b"):] {
		t.Error(entries)
	}
}

func TestNoFeedIsLostOrMixedUp(t *testing.T) {
	dir := t.TempDir()
	harmless := []string{
		`"`, `'`, "&", "&amp;", "<", ">", " word ", "\n", "<p>", "</p>", "<br />", `<a href="http://x/" title="y">`,
		"&nbsp;", "\x0c", "é", "=", "/>", "-->", "<![CDATA[",
	}
	harmful := []string{"<!--", ` xmlUrl="`, "<outline ", "</outline>", ` text="`}
	sitetest.Property(t, 1500, func(t2 *rapid.T) {
		var file strings.Builder
		var lines []int
		pieces, mild := harmless, rapid.Bool().Draw(t2, "mild")
		if !mild {
			pieces = slices.Concat(harmless, harmful)
		}
		for n := range rapid.IntRange(1, 5).Draw(t2, "feeds") {
			description := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t2, "description"), "")
			if rapid.IntRange(0, 3).Draw(t2, "escaped") == 0 {
				description = html.EscapeString(description)
			}
			attributes := []string{`description="` + description + `"`, fmt.Sprintf(`xmlUrl="http://h/?a&n=%d"`, n)}
			lines = append(lines, 2+strings.Count(file.String(), "\n"))
			fmt.Fprintf(&file, `<outline title="Feed %d" %s />`+"\n", n,
				strings.Join(rapid.Permutation(attributes).Draw(t2, "order"), " "))
		}
		lines = append(lines, 2+strings.Count(file.String(), "\n"))
		entries, warnings := convert(t, dir, file.String())
		for n := range len(lines) - 1 {
			name, address := fmt.Sprint("Feed ", n), fmt.Sprint("http://h/?a&n=", n)
			imported := slices.ContainsFunc(entries, func(e entry) bool { return e.URL == address })
			mixedUp := slices.ContainsFunc(entries, func(e entry) bool { return e.Name == name && e.URL != address })
			named := slices.ContainsFunc(warnings, func(w string) (within bool) {
				var line int
				_, err := fmt.Sscanf(w, "%d: skipped", &line)
				return err == nil && lines[n] <= line && line < lines[n+1]
			})
			if mixedUp || !imported && (mild || !named) {
				t2.Fatalf("%s in\n%s\n%v\n%q", name, file.String(), entries, warnings)
			}
		}
	})
}

func FuzzEveryAddressIsAccountedFor(f *testing.F) {
	f.Add(`<outline text="a"><outline text="b"" xmlUrl="http://a/"/><!-- xmlUrl='b' --></outline>`)
	f.Fuzz(func(t *testing.T, text string) {
		entries, warnings := convert(t, t.TempDir(), text+"\n"+`<outline xmlUrl="http://kept.example/"/>`+text)
		if !strings.Contains(fmt.Sprint(entries), "kept.example") && len(warnings) == 0 && len(entries) > 0 {
			t.Error(entries)
		}
	})
}
