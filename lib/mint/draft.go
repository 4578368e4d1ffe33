package mint

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strconv"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/internal/summary"
	"github.com/rsas-feed/rsas/lib/internal/tidy"
	"github.com/rsas-feed/rsas/lib/wire"
)

// recordRoom is the size that a draft may have. The rest of the limit is for
// the id, the revision number, the kid and the signature.
const recordRoom = wire.MaxRecordBytes - 512

// draft returns the record that an item would make, without id or rev.
func draft(it *item.Parsed) (wire.Record, error) {
	published, err := it.Published()
	if err != nil {
		return wire.Record{}, err
	}
	var observed time.Time
	if it.ObservedAt != "" {
		observed, err = time.Parse(time.RFC3339, it.ObservedAt)
		if err != nil || observed.Unix() < 0 || observed.Year() > 9000 {
			const example = "2026-01-02T03:04:05Z"
			return wire.Record{}, fmt.Errorf(`"observed_at" is %.40q, not a time such as %s`, it.ObservedAt, example)
		}
	}
	r := wire.Record{
		Source:      it.Source,
		FeedURL:     item.Opaque(it.FeedURL),
		GUID:        item.Opaque(string(it.GUID)),
		Link:        it.Link,
		Title:       plaintext.Clean(it.Title, wire.MaxTitle),
		Summary:     summary.Of(&it.Content, it.HTML),
		PublishedAt: wire.Floor(published),
		ObservedAt:  wire.Ceil(observed),
	}
	tidy.Link(&r)
	shrink(&r)
	return r, nil
}

// shrink makes an oversized draft fit, so that one item never blocks a run. A
// huge guid is replaced by its hash, which identifies the item just as well;
// a huge URL is dropped, since a part of one would be wrong.
func shrink(r *wire.Record) {
	const huge = 2048
	tooLarge := func() bool {
		if len(r.FeedURL)+len(r.GUID)+len(r.Link) < huge {
			return false
		}
		line, _ := r.Unsigned()
		return len(line) > recordRoom
	}
	if len(r.GUID) > huge && tooLarge() {
		r.GUID = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(r.GUID)))
	}
	if len(r.FeedURL) > huge && tooLarge() {
		r.FeedURL = ""
	}
	if tooLarge() {
		r.Link = ""
	}
}

func blank(r *wire.Record) bool {
	return r.GUID == "" && r.Link == "" && r.Title == "" && r.Summary == ""
}

var idEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// newID hashes an item as first seen. Lower-case base32 is safe as a file name
// and as a command's argument.
func newID(r *wire.Record, attempt int) string {
	var buf []byte
	parts := []string{r.Source, r.GUID, r.Link, r.Title, r.Summary, r.PublishedAt.String(), strconv.Itoa(attempt)}
	for _, s := range parts {
		buf = appendString(buf, s)
	}
	sum := sha256.Sum256(buf)
	return idEncoding.EncodeToString(sum[:16])
}
