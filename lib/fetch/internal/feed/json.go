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

// jsonFeed has only the members that may be read, and a member is decoded only
// when it is used. With gofeed's JSON types, a quirk in one that nobody needs,
// such as an author given as a string, would fail the feed.
type jsonFeed struct {
	Version     member    `json:"version"`
	Title       member    `json:"title"`
	HomePageURL member    `json:"home_page_url"`
	FeedURL     member    `json:"feed_url"`
	NextURL     member    `json:"next_url"`
	Author      member    `json:"author"`
	Authors     member    `json:"authors"`
	Items       jsonItems `json:"items"`
}

type jsonItem struct {
	ID            member `json:"id"`
	URL           member `json:"url"`
	ExternalURL   member `json:"external_url"`
	Title         member `json:"title"`
	Summary       member `json:"summary"`
	ContentHTML   member `json:"content_html"`
	ContentText   member `json:"content_text"`
	DatePublished member `json:"date_published"`
	DateModified  member `json:"date_modified"`
	Attachments   member `json:"attachments"`
	Tags          member `json:"tags"`
	Author        member `json:"author"`
	Authors       member `json:"authors"`
}

// lenient leaves it to those who use a member to mind its faults.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// member is where a value lies in the document, and where it lies again if its name is repeated.
type member struct{ first, again extent }

type extent struct{ start, end int32 }

func (m *member) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	v, err := d.ReadValue()
	m.again = extent{int32(d.InputOffset()) - int32(len(v)), int32(d.InputOffset())}
	m.first = cmp.Or(m.first, m.again)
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

// jsonReader decodes the members of one document, and keeps the first fault.
type jsonReader struct {
	data   []byte
	buffer []byte
	err    error
}

func parseJSON(data []byte, location *url.URL) (Document, error) {
	var feed jsonFeed
	r := &jsonReader{data: data}
	switch err := item.Unmarshal(data, &feed, lenient); {
	case errors.Is(err, errTooMany):
		return Document{}, errTooMany
	case err != nil:
		return Document{}, fmt.Errorf("not a valid JSON Feed: %w", err)
	case !strings.Contains(r.optional(feed.Version), "jsonfeed.org/version/") || feed.Items == nil:
		return Document{}, errors.New(`not a feed: the JSON lacks the "version" and "items" of a JSON Feed`)
	}
	ref := func(m member) value { return value{text: strings.TrimSpace(r.optional(m)), base: location} }
	s := newSite(location, newBudget(len(data)), ref(feed.HomePageURL), ref(feed.FeedURL))
	d := Document{Items: make([]item.Content, 0, len(feed.Items)), Older: address(ref(feed.NextURL))}
	d.Title = value{text: r.optional(feed.Title), format: plain}.title()
	authors := r.names(feed.Authors, feed.Author)
	for _, it := range feed.Items {
		if it == nil {
			continue
		}
		c := r.item(it, s)
		if len(c.Authors) == 0 {
			c.Authors = authors
		}
		if r.err != nil {
			return Document{}, fmt.Errorf("not a valid JSON Feed: in item %d, %w", len(d.Items)+1, r.err)
		}
		if err := s.budget.spendOn(&c); err != nil {
			return Document{}, err
		}
		d.Items = append(d.Items, c)
	}
	return d, nil
}

func (r *jsonReader) item(it *jsonItem, s *site) item.Content {
	c := item.Content{
		GUID:       item.Scalar(strings.TrimSpace(r.text("id", it.ID))),
		Title:      value{text: r.text("title", it.Title), format: plain}.title(),
		Categories: r.names(it.Tags),
		Authors:    r.names(it.Authors, it.Author),
	}
	resolve := func(ref string) string { return s.resolve(value{text: strings.TrimSpace(ref), base: s.location}) }
	c.Link = cmp.Or(resolve(r.text("url", it.URL)), links.Clean(string(c.GUID)))
	if c.Link == "" {
		c.Link = resolve(r.text("external_url", it.ExternalURL))
	}
	r.each(it.Attachments, "url", func(ref string) { c.Enclosure = cmp.Or(c.Enclosure, resolve(ref)) })
	c.Link = cmp.Or(c.Link, c.Enclosure)
	content := value{text: r.text("content_html", it.ContentHTML), format: markup}
	if content.text == "" {
		content = value{text: r.text("content_text", it.ContentText), format: plain}
	}
	setTexts(&c, value{text: r.text("summary", it.Summary), format: presumedPlain}, content)
	published := r.text("date_published", it.DatePublished)
	if published == "" {
		published = r.text("date_modified", it.DateModified)
	}
	c.PublishedAt = date(value{text: published})
	return c
}

func (r *jsonReader) raw(e extent) jsontext.Value { return r.data[e.start:e.end] }

// text returns a member that an item depends on.
func (r *jsonReader) text(name string, m member) string {
	text, err := r.decode(r.raw(m.first))
	if !bytes.Equal(r.raw(m.first), r.raw(m.again)) {
		err = errors.New("given twice")
	}
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("%q is %w", name, err)
	}
	return text
}

// optional returns "" for a member that has a fault.
func (r *jsonReader) optional(m member) string {
	text, _ := r.decode(r.raw(m.first))
	return text
}

// decode reads a string or a number, or one of the ways that PHP writes nothing.
func (r *jsonReader) decode(v jsontext.Value) (string, error) {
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
	r.buffer, _ = jsontext.AppendUnquote(r.buffer[:0], v[:min(len(v), maxText)])
	if len(v) > maxText {
		r.buffer = bytes.ToValidUTF8(r.buffer[:min(len(r.buffer), item.MaxField)], nil)
	}
	return string(r.buffer), nil
}

// names returns the tags or authors in the first member that has any.
func (r *jsonReader) names(members ...member) names {
	var all names
	for _, m := range members {
		if len(all) == 0 {
			r.each(m, "name", all.add)
		}
	}
	return all
}

// each gives the strings in a member that is a string, an object that has one under a name, or an array of those.
func (r *jsonReader) each(m member, name string, visit func(string)) {
	if m.first.end == 0 {
		return
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(r.raw(m.first)), lenient)
	one := func() {
		v, _ := d.ReadValue() // it has been read before
		text, _ := r.decode(v)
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
