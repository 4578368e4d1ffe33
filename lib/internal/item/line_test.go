package item_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

func TestEveryLineCanBeRead(t *testing.T) {
	controls := strings.Repeat("\x01", 3<<20)
	names := slices.Repeat([]string{controls[:20_000]}, 200)
	for name, c := range map[string]item.Content{
		"invalid UTF-8": {Title: "a\xff\xed\xa0\x80"},
		"quotes":        {Title: "t", Link: "https://example.org/" + strings.Repeat(`"`, 9<<20)},
		"date":          {Title: "t", PublishedAt: "2026-01-02" + strings.Repeat(" ", ndjson.MaxLine)},
		"everything": {
			GUID: item.Scalar(controls), Link: controls[:30_000], Title: controls, Summary: controls,
			SummaryHTML: controls, ContentHTML: controls, Categories: names, Authors: names,
		},
	} {
		var out bytes.Buffer
		if err := item.AppendLine(&out, &c); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		line := item.Join(nil, []byte(`{"source":"s"}`), out.Bytes())
		it, err := item.Parse(line)
		if err == nil {
			_, err = it.Published()
		}
		if err != nil || len(line) > ndjson.MaxLine {
			t.Errorf("%s: %d bytes, %v", name, len(line), err)
		}
	}
}

func TestLongTextThatFitsIsKept(t *testing.T) {
	c := item.Content{ContentHTML: strings.Repeat("é\n", 3<<20)}
	var out bytes.Buffer
	if err := item.AppendLine(&out, &c); err != nil || out.Len() < 12<<20 {
		t.Errorf("%d bytes, %v", out.Len(), err)
	}
}

func TestNoLineForAnEmptyItem(t *testing.T) {
	for _, c := range []item.Content{
		{Categories: []string{"a"}},
		{Link: "https://example.org/" + strings.Repeat("a", ndjson.MaxLine)},
	} {
		var out bytes.Buffer
		if err := item.AppendLine(&out, &c); err == nil || out.Len() > 0 {
			t.Errorf("wrote %.40q, with error %v", out.String(), err)
		}
	}
}
