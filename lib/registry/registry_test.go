package registry_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

func file(t *testing.T, text string) string {
	dir := t.TempDir()
	sitetest.WriteFiles(t, dir, map[string]string{"f": text})
	return filepath.Join(dir, "f")
}

var savedAs = map[string]func(string) string{
	"clean":     strings.Clone,
	"bom, crlf": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"spacing":   func(s string) string { return "\n\n" + strings.ReplaceAll(strings.TrimSpace(s), "\n", " \t\n\n  ") },
	"utf-16":    func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" },
	"capitals":  strings.NewReplacer("[source", "[Source", "url =", "URL =", "2h", "2H", "xmlUrl", "XMLURL").Replace,
}

func TestLoad(t *testing.T) {
	t.Setenv("PW", "p@ss/word\r\n")
	const text = `contact = "https://example.org/about"
interval = "2h"
[[source]]
id = "a"
url = "https://me:${PW}@example.org/feed"
tags = ["x", "y"]
[source.headers]
X-Key = "key ${PW}"
[[source]]
id = "b"
url = "https://example.org/old?token=${LONG_GONE}"
interval = "1d"
disabled = true
`
	for name, change := range savedAs {
		r, err := registry.Load(file(t, change(text)))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		a, b := r.Sources[0], r.Sources[1]
		got := fmt.Sprintln(r.Contact, a.ID, a.FeedURL, a.URL, a.Tags, a.Headers, a.Interval, b.Interval, b.Disabled)
		if want := "https://example.org/about a https://me:${PW}@example.org/feed " +
			"https://me:p%40ss%2Fword@example.org/feed [x y] map[X-Key:key p@ss/word] 2h0m0s 24h0m0s true\n"; got != want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestFaultsGiveLineAndCause(t *testing.T) {
	const first = "[[source]]\nid = \"a\"\nurl = \"https://example.org/a\"\n\n[[source]]\n"
	for rest, want := range map[string]string{
		"id = 'b'\nurl = 'b'\nlabel = 'x'":                       `:8: unknown key "label"`,
		"url = 'b'\nid = 'A'":                                    `:7: duplicate id "A", first used on line 2`,
		"id = 'b'\nurl = 'HTTPS://Example.org:443/a'":            ":7: duplicate url, first used on line 3",
		"id = 'b'\nurl = 'b'\ninterval = 60":                     `:8: interval: "60" is not a duration`,
		"id = 'b'\nurl = 'b'\njq = 'select('":                    ":8: bad jq",
		"id = 'b'\nurl = 'b'\njq = 'input'":                      ":8: bad jq",
		"id = 'b'\nurl = 'b'\nmax_items = 0":                     ":8: max_items must be a whole number",
		"id = 'b'\nurl = 'b'\nmax_items = -5":                    ":8: max_items must be a whole number",
		"id = 'b'\nurl = 'b'\nmax_items = '500'":                 ":8: max_items must be a whole number",
		"id = 'b'\nurl = 'b'\nmax_items = 2.5":                   ":8: max_items must be a whole number",
		"id = 'b'\nurl = 'b'\ncharset = 'ansi'":                  `:8: unknown charset "ansi"`,
		"id = 'b'\nurl = 'b'\nspacing = 3":                       `:8: spacing: "3" is not a duration`,
		"id = 'b'\nurl = 'b'\nsince = '01/02/2027'":              ":8: since must be a date",
		"id = 'b'\nurl = 'b'\nsince = 2027":                      ":8: since must be a date",
		"id = 'b'\nurl = 'b'\naccept = 2027-03-02":               ":8: accept must be a time with its zone",
		"id = 'b'\nurl = 'b'\naccept = 2027-03-02T10:00:00":      ":8: accept must be a time with its zone",
		"id = 'b'\nurl = 'b'\npublic = 'yes'":                    ":8: public must be true or false",
		"id = 'b'\nurl = 'b'\ntags = 'x'":                        ":8: tags must be a list",
		"id = 'b'\nurl = 'b'\n[[sources]]":                       `:8: unknown key "sources"`,
		"id = 'b'\nid = 'c'":                                     ":7: invalid TOML",
		"id = “b”":                                               ":6: invalid TOML: unexpected character U+201C '“'",
		"id = 'é'\u00a0":                                         ":6: invalid TOML: unexpected character U+00A0",
		"id\u00a0= 'b'":                                          ":6: invalid TOML: unexpected character U+00A0",
		"\u200bid = 'b'":                                         ":6: invalid TOML: unexpected character U+200B",
		"url = 'b'":                                              ":5: id is missing",
		"id = 'b'":                                               ":5: url is missing",
		"id = 'b'\nurl = 'ftp://example.org/'":                   ":7: url is not a valid http(s) address",
		"id = 'b'\nurl = 'https://me:hunter2@example.org/'":      ":7: url has a password",
		"id = 'b'\nurl = 'https://example.org/?apiKey=hunter2'":  `:7: url has a secret in its "apiKey" parameter`,
		"id = 'b'\nurl = 'https://example.org/?t=${1}'":          ":7: a secret is written ${NAME}",
		"id = 'b'\nurl = 'example.org/?t=hunter2'":               ":7: url must start with https://",
		"id = 'b'\nurl = 'https://me:hunter2@h/'\npublic = true": ":7: url has a password",
		"id = 'b'\nurl = 'b'\nheaders = { 'a b' = 'c' }":         `:8: "a b" is not a header name`,
	} {
		_, err := registry.Load(file(t, first+rest))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v, want %q", rest, err, want)
		}
	}
	_, err := registry.Load(file(t, first+"id = 'b'\nurl = 'https://example.org/?key=news&keyword=x&author=y'"))
	if err != nil {
		t.Errorf("ordinary parameters: %v", err)
	}
}

func TestFaultsAndQuestionsOfOneSource(t *testing.T) {
	const key = "3f9a1c07be52d8461a0c9e77"
	t.Setenv("WHOLE", "https://example.org/"+key)
	t.Setenv("LINES", key+"\nb")
	for _, test := range []struct{ entry, fault, question string }{
		{"url = 'https://example.org/?t=${NOT_SET}'", "${NOT_SET} is not set", ""},
		{"url = 'https://example.org/?t=${NOT_SET}'\ndisabled = true", "", ""},
		{"url = 'https://example.org/'\nheaders = { A = '${NOT_SET}' }", "${NOT_SET} is not set", ""},
		{"url = 'https://example.org/'\nheaders = { A = '${LINES}' }", "the value of header A", ""},
		{"url = 'https://example.org/${LINES}'", "url is not a valid", ""},
		{"url = '${WHOLE}'", "${WHOLE} holds an address", ""},
		{"url = 'https://example.org/?feed=" + key + "'", "", "url may be private"},
		{"url = 'https://example.org/?feed=" + key + "'\ndisabled = true", "", "url may be private"},
		{"url = 'https://example.org/" + key + "?t=${NOT_SET}'", "${NOT_SET} is not set", "url may be private"},
		{"url = 'https://example.org/?feed=" + key + "'\npublic = true", "", ""},
		{"url = 'https://example.org/?api_key=DEMO'\npublic = true", "", ""},
	} {
		r, err := registry.Load(file(t, "contact = 'me'\n[[source]]\nid = 'a'\n"+test.entry))
		sitetest.Check(t, err)
		s, doubts := r.Sources[0], strings.Join(r.Doubts(), "\n")
		for want, got := range map[*string]error{&test.fault: s.Fault, &test.question: s.Question} {
			if (got == nil) != (*want == "") || got != nil && !strings.Contains(doubts, "a: "+*want) {
				t.Errorf("%s: %v, want %q; the doubts are %q", test.entry, got, *want, doubts)
			}
		}
		if strings.Contains(doubts, key) || s.Host() == "" {
			t.Errorf("%s: %s", test.entry, doubts)
		}
	}
}

func TestFiltersAndMaxItems(t *testing.T) {
	const sources = "[[source]]\nid = 'a'\nurl = 'a'\njq = 'text'\nmax_items = 5_000\n[[source]]\nid = 'b'\nurl = 'b'\n"
	r, err := registry.Load(file(t, "jq = '.'\n"+sources))
	sitetest.Check(t, err)
	got := ""
	for _, s := range r.Sources {
		got += fmt.Sprintf("%s %d", s.ID, s.MaxItems)
		for _, p := range s.Filters {
			got += " " + p.Source
		}
		got += "; "
	}
	if got != "a 5000 text .; b 0 .; " {
		t.Error(got)
	}
	for top, want := range map[string]string{"jq = 'txt'": ":2: bad jq", "max_items = 5": `:2: unknown key "max_items"`} {
		_, err := registry.Load(file(t, "\n"+top+"\n"+sources))
		if faults, _ := errors.AsType[registry.Faults](err); len(faults) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", top, err)
		}
	}
}

func TestSettings(t *testing.T) {
	const (
		top   = "since = 2026-06-01\ninterval = '2h'\n[[source]]\nid = 'a'\nurl = 'a'\n"
		march = "2027-03-02T10:00:00Z"
	)
	since := func(s *registry.Source) any { return s.Since.Format(time.RFC3339) }
	accept := func(s *registry.Source) any { return s.Accept.Format(time.RFC3339) }
	ownInterval := func(s *registry.Source) any { return s.OwnInterval }
	for _, c := range []struct {
		line string
		get  func(*registry.Source) any
		want any
	}{
		{"", since, "2026-06-01T00:00:00Z"},
		{"since = 2020-01-01", since, "2020-01-01T00:00:00Z"},
		{"since = '2027-01-01'", since, "2027-01-01T00:00:00Z"},
		{"since = 2027-03-02 10:00:00", since, march},
		{"accept = 2027-03-02T11:00:00+01:00", accept, march},
		{"accept = '2027-03-02 10:00:00z'", accept, march},
		{"", ownInterval, false},
		{"interval = '2h'", ownInterval, true},
		{"spacing = '3s'", func(s *registry.Source) any { return s.Spacing }, 3 * time.Second},
		{"charset = 'Latin1'", func(s *registry.Source) any { return s.Charset }, "windows-1252"},
		{"replaced = true", func(s *registry.Source) any { return s.Replaced }, true},
	} {
		r, err := registry.Load(file(t, top+c.line))
		sitetest.Check(t, err)
		if got := c.get(r.Sources[0]); got != c.want {
			t.Errorf("%q gave %v, want %v", c.line, got, c.want)
		}
	}
}

func TestForURL(t *testing.T) {
	t.Setenv("T", "hunter2")
	for address, want := range map[string]string{
		"HTTPS://Example.org:8443/feed":       "example.org:8443 HTTPS://Example.org:8443/feed ?x=hunter2",
		"https://example.org/?token=hunter2":  "example.org https://example.org/?token=${FEED_TOKEN} ?x=${FEED_TOKEN}",
		"https://me:hunter2@example.org/":     "example.org https://me:${FEED_PASSWORD}@example.org/ ?x=${FEED_PASSWORD}",
		"https://example.org/?t=${T}":         "example.org https://example.org/?t=${T} ?x=${T}",
		"https://a\u200b.example/":            "feed https://a\u200b.example/ ?x=hunter2",
		"https://h/hunter2hunter2hunter2.rss": "h https://h/${FEED_KEY}.rss ?x=hunter2",
		"feeds/blog.xml":                      "blog.xml  ?x=hunter2",
	} {
		r, err := registry.ForURL(address)
		sitetest.Check(t, err)
		s := r.Sources[0]
		if got := s.ID + " " + s.FeedURL + " " + s.Secrets.Redact("?x=hunter2"); got != want {
			t.Errorf("%s: %s", address, got)
		}
		if strings.Contains(want, "${") && !strings.Contains(s.URL.String(), "hunter2") {
			t.Errorf("%s is sent as %s", address, s.URL)
		}
	}
	if _, err := registry.ForURL("ftp://me:hunter2@example.org/"); err == nil || strings.Contains(err.Error(), "hunter") {
		t.Error(err)
	}
}

func TestFromOPML(t *testing.T) {
	const opml = `<opml version="2.0"><head><title>Mine</title></head><body>
<outline text="Tech"><outline title="Go &amp; C">
<outline text="Andr&#233;&apos;s &quot;Blog&quot;" xmlUrl="https://a.example/feed?a=1&b=2"/>
</outline></outline>
<outline text="Andres Blog" xmlUrl="feed://b.example/rss?token=hunter2"></outline>
<outline text="Again"><outline text="Twice" xmlUrl="https://a.example/feed?a=1&amp;b=2"/></outline>
<outline xmlUrl="https://www.c.example/${HOME}"/>
<outline text="Local" xmlUrl="/etc/passwd"/>
</body></opml>
`
	const want = `[[source]]
id = "andres-blog"
url = "https://a.example/feed?a=1&b=2"
name = "André's \"Blog\""
tags = ["Tech", "Go & C", "Again"]

[[source]]
id = "andres-blog-2"
url = "http://b.example/rss?token=${FEED_ANDRES_BLOG_2_TOKEN}"
name = "Andres Blog"

[[source]]
id = "c-example"
url = "https://www.c.example/$%7BHOME}"
`
	for name, change := range savedAs {
		var out strings.Builder
		if err := fetch.FromOPML(file(t, change(opml)), &out, nil); err != nil || out.String() != want {
			t.Errorf("%s: %v\n%s", name, err, out.String())
		}
	}
	t.Setenv("FEED_ANDRES_BLOG_2_TOKEN", "hunter2")
	_, err := registry.Load(file(t, want))
	sitetest.Check(t, err)
}

func FuzzLoad(f *testing.F) {
	f.Add("interval = '1h'\n[[source]]\nid = 'a'\nurl = 'https://example.org/'\n[source.headers]\na.b = 'c'\n")
	f.Add("source = [{id = 'a', url = 'b'}, 1]")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := registry.Load(file(t, text)); err == nil && len(r.Sources) == 0 {
			t.Error("no sources and no error")
		}
	})
}

func FuzzFromOPML(f *testing.F) {
	f.Add(`<opml><outline text="a"><outline text="b\" xmlUrl="https://example.org/"/></outline></opml>`)
	f.Fuzz(func(t *testing.T, text string) {
		var out strings.Builder
		if fetch.FromOPML(file(t, text), &out, nil) != nil || strings.Contains(out.String(), "${FEED_") {
			return
		}
		if _, err := registry.Load(file(t, out.String())); err != nil {
			t.Errorf("%v\n%s", err, out.String())
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	var text strings.Builder
	for n := range 2000 {
		rest := []string{"feed.xml", "blog/feed/", "feeds/posts/default?alt=rss", "category/a-long-name-of-a-topic/rss"}[n%4]
		fmt.Fprintf(&text, "[[source]]\nid = 's%d'\nurl = 'https://www.blog%[1]d.example/%s'\nname = 'Blog'\n", n, rest)
	}
	path := filepath.Join(b.TempDir(), "f")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := registry.Load(path); err != nil {
			b.Fatal(err)
		}
	}
}
