package fetch

import (
	"bufio"
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/item"
)

const (
	// smallFeed is the size of document that may be parsed beside any other.
	smallFeed = 2 << 20
	// maxOutput bounds the lines of one poll. A byte of a legacy charset can take three.
	maxOutput = 3 * feed.MaxBytes
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum is never 0 for no data, which leaves 0 to mean none.
func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) + 1 }

// page is a document, with secrets redacted and before any jq.
type page struct {
	feed.Document
	// digest changes with its items.
	digest uint32
	marks  []itemMarks // once asked for
}

func (p *poll) readFile() (*client.Response, error) {
	r := &client.Response{Started: time.Now()}
	f, err := os.Open(p.source.Path)
	if err == nil {
		defer f.Close()
		r.Body, err = client.Collect(f, -1, smallFeed)
	}
	r.Finished, r.Elapsed = time.Now(), time.Since(r.Started)
	return r, err
}

// read parses the document of a response, and calls use on it. Only one large document is in use at a time.
func (p *poll) read(r *client.Response, use func(*page) error) error {
	body, err := r.Document(smallFeed)
	if err != nil {
		return err
	}
	defer body.Close()
	if body.Size() > smallFeed {
		p.large.Lock()
		defer p.large.Unlock()
	}
	data, err := body.Take()
	if err != nil {
		return err
	}
	start := bytes.Clone(data[:min(len(data), 2<<10)])
	document, err := feed.Parse(data, r.Header.Get("Content-Type"), p.source.Charset, r.URL)
	switch {
	case errors.Is(err, feed.ErrHTML) && client.IsChallenge(r.Header, start):
		return fmt.Errorf("%w: %w", err, client.ErrChallenge)
	case errors.Is(err, feed.ErrHTML):
		return fmt.Errorf("%w; look up the site's feed address and change the url", err)
	case err != nil:
		return err
	}
	document.Title = p.inert(document.Title)
	p.redact(document.Items)
	all := len(document.Items)
	document.Items = slices.DeleteFunc(document.Items, func(c item.Content) bool { return c.Empty() })
	if empty := all - len(document.Items); empty > 0 {
		p.warn("left out %s with no guid, link, title or text", diag.Count(empty, "item"))
	}
	return use(&page{Document: document, digest: digestOf(document.Items)})
}

func (p *poll) redact(items []item.Content) {
	for i := range items {
		p.source.Secrets.RedactItem(&items[i])
	}
}

// digestOf is far quicker than encoding the items, which an unchanged feed is then spared.
func digestOf(items []item.Content) uint32 {
	sum := crc32.New(castagnoli)
	w := bufio.NewWriter(sum)
	for _, c := range items {
		texts := []string{string(c.GUID), c.Link, c.Title, c.Summary, c.SummaryHTML, c.ContentHTML, c.PublishedAt,
			c.Enclosure, c.Comments}
		for _, text := range slices.Concat(texts, c.Categories, c.Authors) {
			_, _ = w.WriteString(text) // a hash takes every write
			_ = w.WriteByte(0)
		}
	}
	_ = w.Flush()
	return sum.Sum32() + 1
}

// encode returns a line for each item. It empties items as it goes, so that a large feed is not in memory twice.
func encode(items []item.Content) ([]byte, error) {
	size := 0
	for i := range items {
		size += items[i].Size() + 128
	}
	if size > feed.MaxBytes/2 {
		debug.FreeOSMemory()       // of the document
		defer debug.FreeOSMemory() // of the items
	}
	var lines bytes.Buffer
	lines.Grow(min(size+size/8, maxOutput))
	for i := range items {
		_ = item.AppendLine(&lines, &items[i]) // it leaves out an item that had only a link, and that too long
		items[i] = item.Content{}
		if lines.Len() > maxOutput {
			return nil, fmt.Errorf("its items come to more than the limit of %d MiB", maxOutput>>20)
		}
	}
	return lines.Bytes(), nil
}

// decode reads lines that [encode] made, with or without their origin.
func decode(lines []byte) (items []item.Content, err error) {
	for line := range bytes.Lines(lines) {
		items = append(items, item.Content{})
		if err := json.Unmarshal(line, &items[len(items)-1]); err != nil {
			return nil, fmt.Errorf("line %d is not an item", len(items))
		}
	}
	return items, nil
}
