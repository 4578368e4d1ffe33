// Package wire is format 0.1: the documents, their limits and file names, the
// hash chain and the signature rule. The normative text is spec/RSAS-0.1.md.
//
// To sign an [Object], remove its "sig", canonicalize by RFC 8785, and apply
// Ed25519 to the UTF-8 bytes. gowebpki/jcs produces the bytes that are signed.
// Reading uses the faster jsontext, and property tests hold the two equal.
//
// Each Parse function checks all that one document can show about itself. It
// checks no signature (see [Keyring]) and nothing that spans documents (see
// package site).
package wire

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/keys"
)

// Version is the value of every document's "rsas" member.
const Version = "0.1"

// The values of "type".
const (
	TypeRecord    = "record"
	TypePage      = "page"
	TypeHead      = "head"
	TypeDiscovery = "discovery"
	TypeSources   = "sources"
)

// Heartbeat is the line by which rsas-mint says that it read items and none was new.
const Heartbeat = `{"type":"heartbeat"}`

// Limits of the format.
const (
	MaxRecordBytes  = 16 << 10
	MaxHeadBytes    = 4 << 20
	MaxPageBytes    = 20 << 20 // also of the discovery and sources documents
	MaxTitle        = 500
	MaxSummary      = 300
	MaxPageSize     = 1000
	DefaultPageSize = 500
	HeadRecords     = 100
	MaxCadence      = 366 * 24 * time.Hour
	// MaxSkew is how far two clocks may differ before one is called wrong.
	MaxSkew = 5 * time.Minute
	// StaleAfter is the number of cadences after which a head is stale.
	StaleAfter = 3

	maxInteger = 1<<53 - 1
)

// Paths within a site.
const (
	Dir           = "rsas"
	ArchiveDir    = "rsas/archive"
	HeadPath      = "rsas/feed.json"
	SourcesPath   = "rsas/sources.json"
	LandingPath   = "rsas/index.html"
	DiscoveryPath = ".well-known/rsas.json"
	SpecPath      = "spec/RSAS-0.1.md"
)

// PageName returns the file name of page n.
func PageName(n int64) string { return fmt.Sprintf("%05d.json", n) }

// PagePath returns the path of page n within a site.
func PagePath(n int64) string { return ArchiveDir + "/" + PageName(n) }

// PageNumber is the inverse of [PageName].
func PageNumber(name string) (int64, bool) {
	n, err := strconv.ParseInt(strings.TrimSuffix(name, ".json"), 10, 64)
	return n, err == nil && n >= 0 && PageName(n) == name
}

// Envelope is what every document starts with. Signing adds "kid" and "sig".
type Envelope struct {
	RSAS string `json:"rsas"`
	Type string `json:"type"`
}

// Chain is the hash of all the records before some position. The zero value
// is the chain of an empty archive.
type Chain [sha256.Size]byte

// Next returns the chain after one more record, given in canonical form.
func (c Chain) Next(record []byte) Chain {
	h := sha256.New()
	h.Write(c[:])
	h.Write(record)
	h.Sum(c[:0])
	return c
}

func (c Chain) String() string { return keys.Encode(c[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (c Chain) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Chain) UnmarshalText(text []byte) error { return keys.Decode(c[:], text) }
