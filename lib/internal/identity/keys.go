// Package identity decides which items of a poll the archive already holds.
//
// It matches a poll against its source's history one to one, strongest
// evidence first, and leaves whatever is ambiguous unmatched, because a false
// merge is worse than a duplicate. docs/identity.md explains the rule.
//
// History is reached only through keys, so the cost of a poll does not depend
// on its length. The package neither mints ids nor decides on revisions.
package identity

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/wire"
)

// KeyVersion changes whenever [Keys] does, so that stored keys are dropped.
const KeyVersion = 1

// Key is a hash of one kind of evidence within one source. Its lowest bit is
// clear, and 0 means that an item has no evidence of that kind.
type Key uint64

// Handle is a hash of an id. Its lowest bit is clear.
type Handle uint64

// Owner is the last item that had a key, and whether any other ever had it.
type Owner struct {
	Handle Handle
	Shared bool
}

// Then returns a key's owner after later records have given it to next.
func (o Owner) Then(next Owner) Owner {
	return Owner{next.Handle, o.Shared || next.Shared || o.Handle != next.Handle}
}

// Known is an item in the archive.
type Known struct {
	// Record is its last revision other than a withdrawal.
	wire.Record
	// Withdrawal is the revision that disowned it, if any.
	Withdrawal *wire.Record
}

// Latest returns the item's last revision.
func (k *Known) Latest() *wire.Record {
	if k.Withdrawal != nil {
		return k.Withdrawal
	}
	return &k.Record
}

// History is what the archive holds.
type History interface {
	Owner(Key) (Owner, bool)
	// Item returns nil if there is no such item.
	Item(Handle) *Known
}

type kind byte

const (
	byAll kind = iota
	byContentDate
	byContent
	byGUID
	byLink
	byPath
	byTitleDate
	byTextDate
	byTitle
	kinds
)

// HandleOf returns the handle of an id.
func HandleOf(id string) Handle { return Handle(hash(kinds, id)) }

// Keys returns the keys that a record adds to history, 0 for those it lacks.
func Keys(r *wire.Record) (keys [kinds]Key) {
	if !r.Withdrawn {
		t := traitsOf(r)
		for k := range kinds {
			keys[k] = t.key(k)
		}
	}
	return keys
}

// place is a link or guid in the form in which it is compared.
type place struct{ host, rest string }

// traits is an item in the form in which it is compared.
type traits struct {
	*wire.Record
	guid, link place
	date       string
	// text and content are digests: of the summary; of link, title and summary.
	text, content string
	folded        string
}

func traitsOf(r *wire.Record) *traits {
	t := &traits{Record: r, guid: place{rest: r.GUID}}
	if link := links.Clean(r.GUID); link != "" {
		t.guid.host, t.guid.rest = links.Loose(link)
	}
	t.link.host, t.link.rest = links.Loose(r.Link)
	if !r.PublishedAt.IsZero() {
		t.date = strconv.FormatInt(r.PublishedAt.Std().Unix(), 36)
	}
	if r.Summary != "" {
		t.text = digest(r.Summary)
	}
	if r.Link != "" || r.Title != "" || r.Summary != "" {
		t.content = digest(t.link.host, t.link.rest, r.Title, t.text)
	}
	return t
}

// title returns the title without case, spacing or punctuation.
func (t *traits) title() string {
	if t.folded == "" {
		t.folded = fold(t.Title)
	}
	return t.folded
}

func (t *traits) key(k kind) Key {
	of := func(has bool, parts ...string) Key {
		if !has {
			return 0
		}
		return Key(hash(k, t.Source, parts...))
	}
	switch k {
	case byAll:
		return of(true, t.content, t.Link, t.GUID, t.date)
	case byContentDate:
		return of(t.content != "", t.content, t.date)
	case byContent:
		return of(t.content != "", t.content)
	case byGUID:
		return of(t.GUID != "", t.guid.host, t.guid.rest)
	case byLink: // a home page stands for no item in particular
		return of(t.link.rest != "", t.link.host, t.link.rest)
	case byPath:
		return of(t.link.rest != "", t.link.rest)
	case byTitleDate:
		return of(t.Title != "" && t.date != "", t.title(), t.date)
	case byTextDate:
		return of(t.text != "" && t.date != "", t.text, t.date)
	default:
		if t.Title == "" {
			return of(t.text != "", t.text)
		}
		return of(true, t.title())
	}
}

func fold(s string) string {
	folded := make([]byte, 0, len(s))
	for _, r := range s {
		if r != ' ' && !unicode.IsPunct(r) {
			folded = utf8.AppendRune(folded, unicode.ToLower(r))
		}
	}
	if len(folded) == 0 {
		return strings.ToLower(s)
	}
	return string(folded)
}

func sum(k kind, first string, parts []string) [sha256.Size]byte {
	buf := append(make([]byte, 0, 512), byte(k))
	buf = append(binary.AppendUvarint(buf, uint64(len(first))), first...)
	for _, p := range parts {
		buf = append(binary.AppendUvarint(buf, uint64(len(p))), p...)
	}
	return sha256.Sum256(buf)
}

func digest(first string, parts ...string) string {
	s := sum(0, first, parts)
	return string(s[:16])
}

func hash(k kind, first string, parts ...string) uint64 {
	s := sum(k, first, parts)
	return binary.BigEndian.Uint64(s[:]) &^ 1
}
