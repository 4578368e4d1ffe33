package feed

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/links"
)

// jsonFeed has only the members that may be read, and a fault in one counts only
// when it is used. With gofeed's JSON types, a quirk in one that nobody needs,
// such as an author given as a string, would fail the feed.
type jsonFeed struct {
	Version     member         `json:"version"`
	Title       member         `json:"title"`
	HomePageURL member         `json:"home_page_url"`
	FeedURL     member         `json:"feed_url"`
	NextURL     member         `json:"next_url"`
	Author      jsontext.Value `json:"author"`
	Authors     jsontext.Value `json:"authors"`
	Items       jsonItems      `json:"items"`
}

type jsonItem struct {
	ID            member         `json:"id"`
	URL           member         `json:"url"`
	ExternalURL   member         `json:"external_url"`
	Title         member         `json:"title"`
	Summary       member         `json:"summary"`
	ContentHTML   member         `json:"content_html"`
	ContentText   member         `json:"content_text"`
	DatePublished member         `json:"date_published"`
	DateModified  member         `json:"date_modified"`
	Attachments   jsontext.Value `json:"attachments"`
	Tags          jsontext.Value `json:"tags"`
	Author        jsontext.Value `json:"author"`
	Authors       jsontext.Value `json:"authors"`
}

// lenient leaves it to those who use a member to mind its faults.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// member is a text, or what is wrong with it.
type member struct {
	text  string
	fault error
}

func (m *member) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	v, err := d.ReadValue()
	earlier := *m
	m.text, m.fault = jsonText(v)
	if earlier != (member{}) && earlier != *m {
		m.fault = errors.New("given twice")
	}
	return err
}

// jsonItems is an array that is refused as soon as it passes MaxItems.
type jsonItems []*jsonItem

func (all *jsonItems) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if *all != nil {
		return errors.New("given twice")
	}
	if t, err := d.ReadToken(); err != nil || t.Kind() != '[' {
		return cmp.Or(err, errors.New("not an array"))
	}
	*all = jsonItems{}
	for d.PeekKind() != ']' {
		if len(*all) == MaxItems {
			return errTooMany
		}
		var it *jsonItem
		if err := json.UnmarshalDecode(d, &it); err != nil {
			return err
		}
		*all = append(*all, it)
	}
	_, err := d.ReadToken()
	return err
}

func parseJSON(data []byte, location *url.URL) (Document, error) {
	var feed jsonFeed
	switch err := item.Unmarshal(data, &feed, lenient); {
	case errors.Is(err, errTooMany):
		return Document{}, errTooMany
	case err != nil:
		return Document{}, fmt.Errorf("not a valid JSON Feed: %w", err)
	case !strings.Contains(feed.Version.text, "jsonfeed.org/version/") || feed.Items == nil:
		return Document{}, errors.New(`not a feed: the JSON lacks the "version" and "items" of a JSON Feed`)
	}
	ref := func(m member) value { return value{text: strings.TrimSpace(m.text), base: location} }
	s := newSite(location, newBudget(len(data)), ref(feed.HomePageURL), ref(feed.FeedURL))
	d := Document{Title: value{text: feed.Title.text, format: plain}.title(), Older: address(ref(feed.NextURL))}
	authors := jsonNames(feed.Authors, feed.Author)
	for _, it := range feed.Items {
		if it == nil {
			continue
		}
		c, err := it.content(s)
		if err != nil {
			return Document{}, fmt.Errorf("not a valid JSON Feed: in item %d, %w", len(d.Items)+1, err)
		}
		if len(c.Authors) == 0 {
			c.Authors = authors
		}
		if err := s.budget.spendOn(&c); err != nil {
			return Document{}, err
		}
		d.Items = append(d.Items, c)
	}
	return d, nil
}

// content makes an item. The error is the first fault in a member that it depends on.
func (it *jsonItem) content(s *site) (c item.Content, err error) {
	use := func(name string, m member) string {
		if m.fault != nil && err == nil {
			err = fmt.Errorf("%q is %w", name, m.fault)
		}
		return m.text
	}
	c.GUID = item.Scalar(strings.TrimSpace(use("id", it.ID)))
	c.Title = value{text: use("title", it.Title), format: plain}.title()
	c.Categories, c.Authors = jsonNames(it.Tags), jsonNames(it.Authors, it.Author)

	resolve := func(ref string) string { return s.resolve(value{text: strings.TrimSpace(ref), base: s.location}) }
	each(it.Attachments, "url", func(ref string) { c.Enclosure = cmp.Or(c.Enclosure, resolve(ref)) })
	c.Link = cmp.Or(resolve(use("url", it.URL)), links.Clean(string(c.GUID)))
	if c.Link == "" {
		c.Link = cmp.Or(resolve(use("external_url", it.ExternalURL)), c.Enclosure)
	}
	content := value{text: use("content_html", it.ContentHTML), format: markup}
	if content.text == "" {
		content = value{text: use("content_text", it.ContentText), format: plain}
	}
	setTexts(&c, value{text: use("summary", it.Summary), format: presumedPlain}, content)
	published := use("date_published", it.DatePublished)
	if published == "" {
		published = use("date_modified", it.DateModified)
	}
	c.PublishedAt = date(value{text: published})
	return c, err
}

// jsonText reads a string or a number, or one of the ways that PHP writes nothing.
func jsonText(v jsontext.Value) (string, error) {
	switch kind := v.Kind(); {
	case len(v) == 0, kind == 'n', kind == 'f', (kind == '[' || kind == '{') && len(bytes.TrimSpace(v[1:len(v)-1])) == 0:
		return "", nil
	case kind == '0':
		return string(v[:min(len(v), item.MaxField)]), nil
	case kind != '"':
		return "", errors.New("not a string")
	case !utf8.Valid(v):
		return "", errors.New("not UTF-8, as all JSON must be" + charsetHint)
	}
	// The error is for a cut string, or half a surrogate pair, which becomes U+FFFD as it does in XML.
	text, _ := jsontext.AppendUnquote(nil, v[:min(len(v), maxText)])
	if len(v) > maxText {
		text = bytes.ToValidUTF8(text[:min(len(text), item.MaxField)], nil)
	}
	return string(text), nil
}

// jsonNames returns the tags or authors in the first member that has any.
func jsonNames(members ...jsontext.Value) names {
	var all names
	for _, m := range members {
		if len(all) == 0 {
			each(m, "name", all.add)
		}
	}
	return all
}

// each gives the strings in a member that is a string, an object that has one under a name, or an array of those.
func each(m jsontext.Value, name string, visit func(string)) {
	if m == nil {
		return
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(m), lenient)
	one := func() {
		v, _ := d.ReadValue() // it has been read before
		text, _ := jsonText(v)
		visit(text)
	}
	if d.PeekKind() == '[' {
		_, _ = d.ReadToken()
	}
	for d.PeekKind() != ']' && d.PeekKind() != 0 {
		if d.PeekKind() != '{' {
			one()
			continue
		}
		_, _ = d.ReadToken()
		for d.PeekKind() == '"' {
			if key, _ := d.ReadToken(); strings.EqualFold(key.String(), name) {
				one()
			} else {
				_ = d.SkipValue()
			}
		}
		_, _ = d.ReadToken()
	}
}
