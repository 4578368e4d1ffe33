package feed

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// jsonFeed has only the members that are read. gofeed's JSON types have all of
// them, so there a quirk in one that nobody reads, such as an author given as a
// string, would fail the feed.
type jsonFeed struct {
	Version     loose               `json:"version"`
	HomePageURL loose               `json:"home_page_url"`
	Items       *bounded[*jsonItem] `json:"items"`
}

type jsonItem struct {
	ID            loose          `json:"id"`
	URL           loose          `json:"url"`
	ExternalURL   loose          `json:"external_url"`
	Title         loose          `json:"title"`
	Summary       loose          `json:"summary"`
	ContentHTML   loose          `json:"content_html"`
	ContentText   loose          `json:"content_text"`
	DatePublished loose          `json:"date_published"`
	DateModified  loose          `json:"date_modified"`
	Attachments   jsontext.Value `json:"attachments"`
}

// loose is a string or a number, or one of the ways that PHP writes nothing.
type loose string

func (s *loose) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if k := d.PeekKind(); k == 'f' || k == '[' || k == '{' {
		v, err := d.ReadValue()
		if err == nil && k != 'f' && len(bytes.TrimSpace(v[1:len(v)-1])) > 0 {
			err = errors.New("not a string")
		}
		return err
	}
	return (*item.Scalar)(s).UnmarshalJSONFrom(d)
}

// bounded is an array that is refused as soon as it passes MaxItems.
type bounded[T any] []T

func (b *bounded[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if t, err := d.ReadToken(); err != nil || t.Kind() != '[' {
		return cmp.Or(err, errors.New("not an array"))
	}
	for d.PeekKind() != ']' {
		if len(*b) == MaxItems {
			return errTooMany
		}
		var v T
		if err := json.UnmarshalDecode(d, &v); err != nil {
			return err
		}
		*b = append(*b, v)
	}
	_, err := d.ReadToken()
	return err
}

func parseJSON(data []byte, base *url.URL) ([]item.Content, error) {
	var feed jsonFeed
	switch err := item.Unmarshal(data, &feed); {
	case errors.Is(err, errTooMany):
		return nil, errTooMany
	case err != nil:
		return nil, fmt.Errorf("not a valid JSON Feed: %w", err)
	case !strings.Contains(string(feed.Version), "jsonfeed.org/version/") || feed.Items == nil:
		return nil, errors.New(`not a feed: the JSON lacks the "version" and "items" of a JSON Feed`)
	}
	if base == nil {
		base, _ = url.Parse(string(feed.HomePageURL))
	}
	items := make([]item.Content, 0, len(*feed.Items))
	for _, it := range *feed.Items {
		if it == nil {
			continue
		}
		var attachments bounded[struct {
			URL loose `json:"url"`
		}]
		link := cmp.Or(links.Resolve(base, string(it.URL)), links.Clean(string(it.ID)), links.Resolve(base, string(it.ExternalURL)))
		if link == "" && json.Unmarshal(it.Attachments, &attachments) == nil && len(attachments) > 0 {
			link = links.Resolve(base, string(attachments[0].URL))
		}
		items = append(items, item.Content{
			GUID:        item.Scalar(strings.TrimSpace(string(it.ID))),
			Link:        link,
			Title:       plaintext.Clean(string(it.Title), plaintext.Whole),
			SummaryHTML: escapeText(string(it.Summary)),
			ContentHTML: cmp.Or(string(it.ContentHTML), escapeText(string(it.ContentText))),
			PublishedAt: date([]string{normalDate(string(cmp.Or(it.DatePublished, it.DateModified)))}),
		})
	}
	return items, nil
}
