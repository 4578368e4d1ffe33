package fetch

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/client"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/internal/summary"
)

const (
	// smallFeed is the size of document that may be parsed beside any other.
	smallFeed = 2 << 20
	// maxBriefed is the size of items up to which a brief copy is made.
	maxBriefed = 8 << 20
	// maxOutput bounds the lines of one poll. A byte of a legacy charset can take three.
	maxOutput = 3 * feed.MaxBytes
)

// page is the items of one document, with secrets redacted and before any jq.
type page struct {
	// lines has an [item.Content] on each, and outlines an element for each.
	lines    []byte
	outlines []outline
	marks    [][4]uint64 // once asked for

	// These are known only if the document was fetched in this run.
	brief     []byte // the same lines, by [summary.Brief], if they are wanted
	url       *url.URL
	older     string
	wordPress bool
}

// outline is what tells an item from the others of its feed.
type outline struct {
	GUID  string `json:"guid"`
	Link  string `json:"link"`
	Title string `json:"title"`
	Date  string `json:"published_at"`
}

func outlinesOf(lines []byte) []outline {
	var all []outline
	for line := range bytes.Lines(lines) {
		var o outline
		_ = json.Unmarshal(line, &o) // we wrote it
		all = append(all, o)
	}
	return all
}

// wantsBrief reports whether nothing but minting will read the source's HTML. Lines with the summary in its
// place then make the same records, and spare every later run the reading of it.
func (p *poll) wantsBrief() bool { return p.publication != nil && len(p.source.Filters) == 0 }

func (p *poll) readFile() (*client.Response, error) {
	began := time.Now()
	r := &client.Response{Started: p.clock.Now()}
	f, err := os.Open(p.source.Path)
	if err == nil {
		defer f.Close()
		r.Body, err = client.Collect(f, -1, smallFeed)
	}
	r.Finished, r.Elapsed = p.clock.Now(), time.Since(began)
	return r, err
}

// parse reads the document of a response.
func (p *poll) parse(r *client.Response) (*page, error) {
	body, err := r.Document(smallFeed)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if body.Size() > smallFeed {
		p.large.Lock()
		defer p.large.Unlock()
	}
	data, err := body.Take()
	if err != nil {
		return nil, err
	}
	start := bytes.Clone(data[:min(len(data), 2<<10)])
	document, err := feed.Parse(data, r.Header.Get("Content-Type"), "", r.URL)
	switch {
	case errors.Is(err, feed.ErrHTML) && client.IsChallenge(r.Header, start):
		return nil, fmt.Errorf("%w: %w", err, client.ErrChallenge)
	case errors.Is(err, feed.ErrHTML):
		return nil, fmt.Errorf("%w; look up the site's feed address and change the url", err)
	case err != nil:
		return nil, err
	}
	parsed := &page{url: r.URL, older: document.Older, wordPress: document.WordPress}
	return parsed, p.encode(document.Items, parsed)
}

// encode fills a page with items. The lines of a large feed pass through a
// file, so that they and the document are never in memory together.
func (p *poll) encode(items []item.Content, into *page) error {
	size := 0
	for i := range items {
		size += items[i].Size() + 128
	}
	out := spool.New(2 * smallFeed)
	defer out.Close()
	out.Grow(int64(size + size/8))
	var line, brief bytes.Buffer
	for i := range items {
		c := &items[i]
		p.source.Secrets.RedactItem(c)
		line.Reset()
		if item.AppendLine(&line, c) != nil {
			continue
		}
		if _, err := out.Write(line.Bytes()); err != nil {
			return err
		}
		if out.Size() > maxOutput {
			return fmt.Errorf("its items come to more than the limit of %d MiB", maxOutput>>20)
		}
		if p.wantsBrief() && size <= maxBriefed {
			if err := item.AppendLine(&brief, new(summary.Brief(c))); err != nil {
				return err
			}
		}
		o := outline{strings.Clone(string(c.GUID)), strings.Clone(c.Link), strings.Clone(c.Title), c.PublishedAt}
		into.outlines = append(into.outlines, o)
	}
	if empty := len(items) - len(into.outlines); empty > 0 {
		p.warn("left out %s with no guid, link, title or text", diag.Count(empty, "item"))
	}
	clear(items)
	if out.Size() > feed.MaxBytes/2 {
		debug.FreeOSMemory()
	}
	into.brief = brief.Bytes()
	var err error
	into.lines, err = out.Take()
	return err
}
