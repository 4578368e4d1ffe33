package fetch

import (
	"bytes"

	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/filter"
	"github.com/rsas-feed/rsas/lib/internal/item"
)

// A source's items are cached as item.Content, one a line, before its jq.

func (p *poll) encode(items []item.Content) ([]byte, error) {
	size := 0
	for i := range items {
		c := &items[i]
		size += len(c.GUID) + len(c.Link) + len(c.Title) + len(c.SummaryHTML) + len(c.ContentHTML) + 128
	}
	out := bytes.NewBuffer(make([]byte, 0, size+size/16))
	empty := 0
	for i := range items {
		if items[i].Empty() {
			empty++
			continue
		}
		p.source.Secrets.RedactItem(&items[i])
		if err := item.AppendLine(out, &items[i]); err != nil {
			return nil, err
		}
	}
	if empty > 0 {
		p.warn("left out %s with no guid, link, title or text", diag.Count(empty, "item"))
	}
	return out.Bytes(), nil
}

// render returns the lines to print for cached items, and their number.
func (p *poll) render(items []byte) (lines []byte, n int, err error) {
	if len(items) == 0 {
		return nil, 0, nil
	}
	origin, err := json.Marshal(item.Origin{Type: "item", Source: p.source.ID, FeedURL: p.source.FeedURL, ObservedAt: p.state.ObservedAt.String()})
	if err == nil && len(p.source.Filters) > 0 {
		items, _, err = filter.Apply(p.source.Filters, origin, items, p.jqTime)
	}
	if err != nil {
		return nil, 0, err
	}
	n = bytes.Count(items, []byte("\n"))
	lines = make([]byte, 0, len(items)+n*len(origin))
	for content := range bytes.Lines(items) {
		lines = item.Join(lines, origin, content)
	}
	return lines, n, nil
}

// disjoint reports whether two polls both have items, and share none. A value
// that several items of a poll have, such as one link for all, shows nothing.
func disjoint(before, after []byte) bool {
	if len(before) == 0 || len(after) == 0 {
		return false
	}
	old := marks(before)
	for mark, n := range marks(after) {
		if n == 1 && old[mark] == 1 {
			return false
		}
	}
	for line := range bytes.Lines(after) { // a poll of nothing but identical twins
		return !bytes.Contains(before, line)
	}
	return true
}

func marks(items []byte) map[[2]string]int {
	all := map[[2]string]int{}
	for line := range bytes.Lines(items) {
		var c struct {
			GUID  string `json:"guid"`
			Link  string `json:"link"`
			Title string `json:"title"`
			Date  string `json:"published_at"`
		}
		_ = json.Unmarshal(line, &c) // we wrote it
		if c.GUID == "" && c.Link == "" && c.Title == "" {
			c.GUID = digest(string(line))
		}
		for kind, value := range map[string]string{"guid": c.GUID, "link": c.Link, "title " + c.Date: c.Title} {
			if value != "" {
				all[[2]string{kind, value}]++
			}
		}
	}
	return all
}
