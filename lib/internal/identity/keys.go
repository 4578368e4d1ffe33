// Package identity decides which items of a poll the archive already holds.
//
// There is one idea: what two items have in common counts for a match and what differs counts against it, and the
// other items of the poll show how much. score.go has the points, habits.go finds what the feed keeps and what it
// changes, and match.go pairs items off one to one.
//
// History is reached only through keys, so the cost of a poll does not depend on its length. The package neither
// mints ids nor decides on revisions.
package identity

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"strings"
	"unicode"

	"github.com/rsas-feed/rsas/lib/internal/figures"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/tidy"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	// KeyVersion changes whenever [Keys] does, so that stored keys are dropped.
	KeyVersion = "6/" + unicode.Version
	// MaxOwners is how many of the items that had a key a [History] remembers.
	MaxOwners = 8
)

// Key is a hash of some members of an item, within one source. It is 0 if the item lacks them.
type Key uint64

// Handle is a hash of an id.
type Handle uint64

// Known is an item in the archive.
type Known struct {
	// Record is the last revision that its feed made.
	wire.Record
	// Amended is the curator's edit or withdrawal, if that came later.
	Amended *wire.Record
}

// Latest returns the item's last revision.
func (k *Known) Latest() *wire.Record { return cmp.Or(k.Amended, &k.Record) }

// History is what the archive holds.
type History interface {
	// Owners returns the last [MaxOwners] items that had a key in any revision, latest first.
	Owners(Key) []Handle
	// Item returns nil if there is no such item.
	Item(Handle) *Known
	// Revision returns one of the last [MaxOwners] revisions that an item's feed made, from 0 for the last, or nil.
	Revision(h Handle, back int) *wire.Record
}

type kind byte

// The kinds of key, which index the result of [Keys].
const (
	BySource kind = iota
	ByAll
	ByContentDate
	ByContent // link, title and text
	ByGUID
	ByLink
	BySlug // the last part of the link
	ByTitleDate
	ByTitle
	ByText
	kinds
)

// HandleOf returns the handle of an id.
func HandleOf(id string) Handle { return Handle(hash(kinds, id)) }

// Keys returns the keys that a revision adds to history.
func Keys(r *wire.Record) [kinds]Key { return traitsOf(r).keys(ExactKey(r)) }

// ExactKey is the key to everything that a feed says about an item.
func ExactKey(r *wire.Record) Key {
	return hash(ByAll, r.Source, r.GUID, r.Link, r.Title, r.Summary, seconds(r.PublishedAt))
}

func seconds(t wire.Time) string { return strconv.FormatInt(t.Std().Unix(), 36) }

// place is a link or guid in the form in which it is compared.
type place struct{ host, rest string }

// traits is an item in the form in which it is compared.
type traits struct {
	*wire.Record
	guid, link  place
	title, text string
}

func traitsOf(r *wire.Record) *traits {
	t := &traits{Record: r, guid: place{rest: r.GUID}, title: fold(r.Title), text: r.Summary}
	if link := links.Clean(r.GUID); link != "" {
		t.guid.host, t.guid.rest = links.Loose(link)
	}
	t.link.host, t.link.rest = links.Loose(r.Link)
	if r.Link == "" && strings.HasSuffix(t.guid.host, tidy.Masked) {
		t.link = t.guid
	}
	if len(t.text) <= len(r.Title)+len("[…]") && fold(t.text) == t.title {
		t.text = "" // it says nothing that the title does not
	}
	return t
}

func (t *traits) keys(exact Key) [kinds]Key {
	of := func(k kind, needed, other string) Key {
		if needed == "" {
			return 0
		}
		return hash(k, t.Source, needed, other)
	}
	date := seconds(t.PublishedAt)
	return [kinds]Key{
		BySource:      hash(BySource, t.Source),
		ByAll:         exact,
		ByContentDate: hash(ByContentDate, t.Source, t.link.host, t.link.rest, t.title, t.text, date),
		ByContent:     hash(ByContent, t.Source, t.link.host, t.link.rest, t.title, t.text),
		ByGUID:        of(ByGUID, t.guid.host+t.guid.rest, t.guid.host),
		ByLink:        of(ByLink, t.link.rest, t.link.host), // a home page stands for no item in particular
		BySlug:        of(BySlug, t.link.rest[strings.LastIndexByte(t.link.rest, '/')+1:], ""),
		ByTitleDate:   of(ByTitleDate, figures.Strip(t.title), date),
		ByTitle:       of(ByTitle, t.title, ""),
		ByText:        of(ByText, t.text, ""),
	}
}

// fold returns a title without case, spacing or punctuation.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || unicode.IsPunct(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}

func hash(k kind, parts ...string) Key {
	buf := append(make([]byte, 0, 1024), byte(k))
	for _, p := range parts {
		buf = append(binary.AppendUvarint(buf, uint64(len(p))), p...)
	}
	sum := sha256.Sum256(buf)
	return Key(binary.BigEndian.Uint64(sum[:]))
}
