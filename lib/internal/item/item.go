// Package item defines the lines that rsas-fetch writes: items, for rsas-mint,
// and the report on sources, for rsas-pack. docs/line-formats.md describes both.
package item

import (
	"cmp"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/rsas-feed/rsas/lib/internal/dates"
)

const maxSource = 200

// Limits on an item's categories, and on its authors.
const (
	MaxNames = 100
	MaxName  = 500 // code points
)

// The most that a date lags behind its poll, if it is only the time at which the feed was made.
const (
	LongestRequest = 30 * time.Second // for a feed that is made when it is asked for
	LongestBuild   = 20 * time.Minute // for one that is made on a schedule
)

// Origin is where and when an item was seen. A source's jq cannot change it.
type Origin struct {
	Type       string `json:"type"`
	Source     string `json:"source"`
	FeedURL    string `json:"feed_url,omitzero"`
	ObservedAt string `json:"observed_at,omitzero"`
}

// Content is what the feed said.
type Content struct {
	GUID  Scalar `json:"guid,omitzero"`
	Link  string `json:"link,omitzero"`
	Title string `json:"title,omitzero"`
	// Summary is plain text. Only programs other than rsas-fetch give it.
	Summary     string `json:"summary,omitzero"`
	SummaryHTML string `json:"summary_html,omitzero"`
	ContentHTML string `json:"content_html,omitzero"`
	PublishedAt string `json:"published_at,omitzero"`
	// The rest is for filters, and is not published. Enclosure and Comments are absolute links.
	Enclosure  string   `json:"enclosure,omitzero"`
	Comments   string   `json:"comments,omitzero"`
	Categories []string `json:"categories,omitempty"`
	Authors    []string `json:"authors,omitempty"`
}

// Empty reports whether there is nothing to tell the item by.
func (c *Content) Empty() bool {
	return cmp.Or(string(c.GUID), c.Link, c.Title, c.Summary, c.SummaryHTML, c.ContentHTML) == ""
}

// Size returns about how many bytes the item holds.
func (c *Content) Size() int {
	n := len(c.GUID) + len(c.Link) + len(c.Title) + len(c.Summary) + len(c.SummaryHTML) + len(c.ContentHTML) +
		len(c.PublishedAt) + len(c.Enclosure) + len(c.Comments)
	for _, names := range [][]string{c.Categories, c.Authors} {
		for _, name := range names {
			n += len(name) + len(`"",`)
		}
	}
	return n
}

// Published returns the date, or the zero time if there is none.
func (c *Content) Published() (time.Time, error) {
	t, ok := dates.Parse(c.PublishedAt)
	if !ok && c.PublishedAt != "" {
		return t, fmt.Errorf(`"published_at" is %.40q, not a time such as 2026-01-02T03:04:05Z`, c.PublishedAt)
	}
	return t, nil
}

// Item is one line from rsas-fetch, or from whatever stands in for it.
type Item struct {
	Origin
	Content
}

// Scalar is a string that may also be written as a number, which is kept digit
// for digit.
type Scalar string

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (s *Scalar) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '0' {
		return json.UnmarshalDecode(d, (*string)(s))
	}
	number, err := d.ReadValue()
	*s = Scalar(number)
	return err
}

// anyCase matches "Title" to "title", but not "_title".
var anyCase = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true))

// Unmarshal decodes a line that a person or another program may have written,
// with errors that speak of JSON and not of Go.
func Unmarshal(line []byte, v any, options ...json.Options) error {
	if jsontext.Value(line).Kind() != '{' {
		return errors.New("not a JSON object")
	}
	err := json.Unmarshal(line, v, append(options, anyCase)...)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if semantic.Err != nil {
			return fmt.Errorf("%q is %w", semantic.JSONPointer.LastToken(), semantic.Err)
		}
		return fmt.Errorf("%q has the wrong JSON type", semantic.JSONPointer.LastToken())
	}
	return err
}

// Parsed is an item whose content, the bulk of its line and seldom needed, is
// decoded only on demand.
type Parsed struct {
	Item
	Deferred extent `json:"content_html"`
	line     []byte
}

// extent is where a string lies in a line.
type extent struct{ start, end int64 }

func (e *extent) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	v, err := d.ReadValue()
	if err == nil && v.Kind() == '"' && len(v) > len(`""`) {
		*e = extent{d.InputOffset() - int64(len(v)), d.InputOffset()}
	} else if err == nil && v.Kind() != '"' && v.Kind() != 'n' {
		err = errors.New("not a string")
	}
	return err
}

// HTML returns the item's "content_html", decoding at most size bytes of the line, and whether that was all.
func (p *Parsed) HTML(size int) (html string, whole bool) {
	quoted := p.line[p.Deferred.start:p.Deferred.end]
	text, _ := jsontext.AppendUnquote(nil, quoted[:min(size, len(quoted))]) // the error says that it was cut
	return string(text), size >= len(quoted)
}

// Parse reads an item line, and keeps it.
func Parse(line []byte) (*Parsed, error) {
	it := &Parsed{line: line}
	if err := Unmarshal(line, it); err != nil {
		return it, err
	}
	if it.Type != "" && !strings.EqualFold(it.Type, "item") {
		return it, fmt.Errorf(`"type" is %.40q, not "item"`, it.Type)
	}
	if err := CheckSource(it.Source); err != nil {
		return it, fmt.Errorf(`"source" %w`, err)
	}
	if it.Empty() && it.Deferred.end == 0 {
		return it, errEmpty
	}
	return it, nil
}

// CheckSource fails unless id can name a source. The error completes a sentence.
func CheckSource(id string) error {
	switch {
	case id == "":
		return errors.New("is missing")
	case len(id) > maxSource:
		return fmt.Errorf("is longer than %d bytes", maxSource)
	case strings.TrimSpace(id) != id:
		return errors.New("starts or ends with a space")
	case strings.ContainsFunc(id, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New("holds an invisible character")
	}
	return nil
}

// Opaque removes from an identifier only what cannot be shown.
func Opaque(s string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r >= ' ' && r < 0x7f || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			return r
		}
		return -1
	}, s))
}
