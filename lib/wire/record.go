package wire

import (
	"encoding/json/v2"
	"fmt"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/links"
)

// Record is one revision of one item.
type Record struct {
	ID          string `json:"id"`
	Rev         int64  `json:"rev"`
	Source      string `json:"source"`
	FeedURL     string `json:"feed_url,omitzero"`
	GUID        string `json:"guid,omitzero"`
	Link        string `json:"link,omitzero"`
	Title       string `json:"title,omitzero"`
	Summary     string `json:"summary,omitzero"`
	PublishedAt Time   `json:"published_at,omitzero"`
	ObservedAt  Time   `json:"observed_at"`
	Withdrawn   bool   `json:"withdrawn,omitzero"`
	// Edited says that the publisher wrote this revision, not the feed.
	Edited bool `json:"edited,omitzero"`

	// Bytes is the signed record in canonical form, unknown members included.
	// It is nil in a record that was not parsed.
	Bytes []byte `json:"-"`
}

// ParseRecord reads a record.
func ParseRecord(o Object) (Record, error) {
	if len(o.Bytes) > MaxRecordBytes {
		return Record{}, fmt.Errorf("the record is larger than the limit of %d KiB", MaxRecordBytes>>10)
	}
	f := open(o, TypeRecord)
	r := Record{
		ID:        f.text("id", required),
		Rev:       f.integer("rev", 1, maxInteger),
		Source:    f.text("source", required),
		FeedURL:   f.text("feed_url", optional),
		GUID:      f.text("guid", optional),
		Link:      f.text("link", optional),
		Title:     f.text("title", optional),
		Summary:   f.text("summary", optional),
		Withdrawn: f.boolean("withdrawn", optional),
		Bytes:     o.Bytes,
	}
	// Older archives may hold a member of this name with any value, so none is a fault.
	edited := f.get("edited", optional)
	r.Edited = edited != nil && edited.Value.Kind() == 't'
	f.parse("published_at", optional, &r.PublishedAt)
	f.parse("observed_at", required, &r.ObservedAt)
	f.check(within(r.Title, MaxTitle), `"title" is longer than the limit of 500 code points`)
	f.check(within(r.Summary, MaxSummary), `"summary" is longer than the limit of 300 code points`)
	f.check(r.Link == "" || links.IsWeb(r.Link), `"link" is not an absolute http(s) URL`)
	f.check(!r.Withdrawn || r.Title == "" && r.Summary == "" && r.Link == "", "a withdrawal carries text or a link")
	return r, f.err
}

func within(s string, codePoints int) bool {
	return len(s) <= codePoints || utf8.RuneCountInString(s) <= codePoints
}

// Unsigned returns the record as JSON, ready to sign.
func (r *Record) Unsigned() ([]byte, error) {
	return json.Marshal(struct {
		Envelope
		*Record
	}{Envelope{Version, TypeRecord}, r})
}

// SameContent reports whether a change from r to other would not be a revision.
func (r *Record) SameContent(other *Record) bool {
	return r.Title == other.Title && r.Summary == other.Summary && r.Link == other.Link &&
		r.Withdrawn == other.Withdrawn
}

// IsHeartbeat reports whether o is the heartbeat line.
func IsHeartbeat(o Object) bool { return string(o.Bytes) == Heartbeat }
