package mint

import (
	"bytes"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/item"
)

func TestSummaryOfADraft(t *testing.T) {
	for members, want := range map[string]string{
		`"title":"Ferry","summary_html":"<b>ferry.</b>","content_html":"<p>It sails."`: "It sails.",
		`"title":"Ferry","summary_html":"...","content_html":"<h1>Ferry</h1>"`:         "",
		`"title":"Ferry","summary":"[a]Ferry[/a]","content_html":"<p>It sails."`:       "[a]Ferry[/a]",
		`"guid":"1","summary_html":"[a]It sails.[/a]"`:                                 "It sails.",
		`"link":"https://example.org/1","summary_html":"[a]It sails.[/a]"`:             "[a]It sails.[/a]",
	} {
		it, err := item.Parse([]byte(`{"source":"s",` + members + "}"))
		if err != nil {
			t.Fatal(err)
		}
		if r, err := draft(it); err != nil || r.Summary != want {
			t.Errorf("%s: %q, %v; want %q", members, r.Summary, err, want)
		}
	}
}

// Content is decoded in growing parts, which may end anywhere.
func TestContentGivesTheSummaryThatADescriptionWould(t *testing.T) {
	for padding := 0; padding < 3000; padding += 7 {
		fragment := `<img src="` + strings.Repeat("x", padding) + `">` + strings.Repeat("<b>é</b>\n&quot;\x01😀 ", 200)
		var summaries []string
		for _, c := range []item.Content{{GUID: "1", SummaryHTML: fragment}, {GUID: "1", ContentHTML: fragment}} {
			var line bytes.Buffer
			_ = item.AppendLine(&line, &c)
			it, _ := item.Parse(item.Join(nil, []byte(`{"source":"s"}`), line.Bytes()))
			r, _ := draft(it)
			summaries = append(summaries, r.Summary)
		}
		if summaries[0] != summaries[1] || !strings.HasSuffix(summaries[0], "…") {
			t.Fatalf("after %d bytes: %q", padding, summaries)
		}
	}
}

// posts returns items as a blog gives them, with a description and without, in two scripts.
func posts() map[string]*item.Content {
	all := map[string]*item.Content{}
	for script, sentence := range map[string]string{
		"Latin":    "The harbour’s new ferry leaves at seven, and the old one is kept for the winter timetable. ",
		"Cyrillic": "Новый паром отходит в семь часов, а старый остаётся для зимнего расписания. ",
	} {
		paragraph := `<p style="margin: 0">` + sentence + `<a href="https://example.org/a">` + sentence + "</a></p>\n"
		c := item.Content{
			GUID: "https://example.org/?p=12", Link: "https://example.org/2026/ferry/",
			Title:       sentence[strings.Index(sentence, ",")+2:],
			ContentHTML: strings.Repeat(paragraph, 16), PublishedAt: "2026-01-02T03:04:05Z",
			Categories: []string{"News", "Ferries"}, Authors: []string{"Desk"},
		}
		described := c
		described.SummaryHTML = "<p>" + sentence + sentence + `[&#8230;]</p><p>The post <a href="` + c.Link + `">` +
			c.Title + `</a> appeared first on <a href="https://example.org">Harbour</a>.</p>`
		all[script+"/content"], all[script+"/description"] = &c, &described
	}
	return all
}

func BenchmarkItem(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for name, c := range posts() {
		var out bytes.Buffer
		check(item.AppendLine(&out, c))
		line := item.Join(nil, []byte(`{"source":"blog","observed_at":"2026-01-02T03:04:05Z"}`), out.Bytes())
		it, err := item.Parse(line)
		check(err)
		for step, run := range map[string]func() error{
			"AppendLine": func() error { out.Reset(); return item.AppendLine(&out, c) },
			"Parse":      func() error { _, err := item.Parse(line); return err },
			"draft":      func() error { _, err := draft(it); return err },
		} {
			b.Run(step+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(line)))
				for b.Loop() {
					check(run())
				}
			})
		}
	}
}
