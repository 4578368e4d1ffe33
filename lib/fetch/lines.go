package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/console"
	"github.com/rsas-feed/rsas/lib/feed"
	"github.com/rsas-feed/rsas/lib/item"
	"github.com/rsas-feed/rsas/lib/ndjson"
	"github.com/rsas-feed/rsas/lib/plaintext"
	"github.com/rsas-feed/rsas/lib/secret"
)

// A source's items are cached as item.Content, one a line, before its jq.

const (
	// lineRoom leaves space in a line for the item's origin.
	lineRoom = ndjson.MaxLine - 64<<10
	// maxField is what each text of an item that is too long for a line is cut
	// to. Five fit in a line even if every byte is escaped.
	maxField = 512 << 10
)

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
		p.redact(&items[i])
		if err := appendLine(out, &items[i]); err != nil {
			return nil, err
		}
	}
	if empty > 0 {
		p.warn("left out %s with no guid, link, title or text", console.Count(empty, "item"))
	}
	return out.Bytes(), nil
}

func appendLine(out *bytes.Buffer, c *item.Content) error {
	start := out.Len()
	err := json.MarshalWrite(out, c)
	if err == nil && out.Len()-start > lineRoom {
		out.Truncate(start)
		if len(c.Link) > maxField {
			c.Link = ""
		}
		for _, s := range []*string{(*string)(&c.GUID), &c.Title, &c.Summary, &c.SummaryHTML, &c.ContentHTML} {
			*s = strings.ToValidUTF8((*s)[:min(len(*s), maxField)], "")
		}
		err = json.MarshalWrite(out, c)
	}
	out.WriteByte('\n')
	return err
}

func (p *poll) redact(c *item.Content) {
	if p.secrets.Empty() {
		return
	}
	c.GUID, c.Link, c.Title = item.Scalar(redactURL(p.secrets, string(c.GUID))), redactURL(p.secrets, c.Link), p.secrets.Redact(c.Title)
	for _, fragment := range []*string{&c.SummaryHTML, &c.ContentHTML} {
		*fragment = p.secrets.Redact(*fragment)
		if p.source.HasSecrets { // markup or entities could hide its own secret from Redact
			visible := func(s string) string { return plaintext.FromHTML(s, plaintext.Whole) }
			*fragment = p.secrets.RedactDecoded(*fragment, visible, html.EscapeString)
		}
	}
}

func redactURL(secrets *secret.Set, link string) string {
	return secrets.RedactDecoded(link, func(s string) string {
		if plain, err := url.PathUnescape(s); err == nil {
			return plain
		}
		return s
	}, strings.Clone)
}

// render returns the lines to print for cached items, and their number.
func (p *poll) render(items []byte) (lines []byte, n int, err error) {
	if len(items) == 0 {
		return nil, 0, nil
	}
	origin, err := json.Marshal(item.Origin{Type: "item", Source: p.source.ID, FeedURL: p.source.FeedURL, ObservedAt: p.state.ObservedAt.String()})
	if err == nil && p.source.JQ != nil {
		items, err = p.filter(origin, items)
	}
	if err != nil {
		return nil, 0, err
	}
	n = bytes.Count(items, []byte("\n"))
	lines = make([]byte, 0, len(items)+n*len(origin))
	for content := range bytes.Lines(items) {
		lines = join(lines, origin, content)
	}
	return lines, n, nil
}

// join appends one object with the members of two.
func join(dst, origin, content []byte) []byte {
	return append(append(append(dst, origin[:len(origin)-1]...), ','), content[1:]...)
}

// filter runs the source's jq on each item. Whatever it does to an item's
// origin is discarded.
func (p *poll) filter(origin, items []byte) ([]byte, error) {
	// Two seconds, and one more for each MiB.
	limit := p.jqTime + p.jqTime/2*time.Duration(len(items)>>20)
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var out bytes.Buffer
	n := 0
	for content := range bytes.Lines(items) {
		err := p.source.JQ.Run(ctx, join(nil, origin, content), func(result []byte) error {
			var c item.Content
			err := item.Unmarshal(result, &c)
			if err == nil {
				_, err = c.Published()
			}
			switch n++; {
			case err != nil:
				return fmt.Errorf("jq gave something other than an item (%w); use select(…) to drop one", err)
			case c.Empty():
				return errors.New("jq gave an item with no guid, link, title or text; use select(…) to drop one")
			case n > feed.MaxItems || out.Len() > 2*feed.MaxBytes:
				return errors.New("jq gave more than a feed may hold")
			}
			return appendLine(&out, &c)
		})
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("jq ran past its time limit of %s", limit)
		} else if err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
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
