package spec_test

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// This file builds sites from the specification's words, without the publishing
// code, so that it can also build the wrong ones.

const (
	headFile = "rsas/feed.json"
	signedAt = "2026-01-02T03:04:05Z"
)

var k1, k2, stranger = sitetest.Key("k1"), sitetest.Key("k2"), keys.FromSeed("k1", make([]byte, 32))

// doc is a document that a vector may bend into any shape.
type doc = map[string]any

type files = map[string]string

func pageFile(n int) string { return fmt.Sprintf("rsas/archive/%05d.json", n) }

func canonical(v any) string {
	data, err := json.Marshal(v)
	if err == nil {
		err = (*jsontext.Value)(&data).Canonicalize()
	}
	if err != nil {
		panic(err)
	}
	return string(data)
}

func sign(key keys.Private, d doc) doc {
	d = maps.Clone(d)
	delete(d, "sig")
	d["kid"] = key.Public.Kid
	d["sig"] = keys.Encode(key.Sign([]byte(canonical(d))))
	return d
}

// with returns d with members set, or for a nil value removed.
func with(d doc, changes doc) doc {
	d = maps.Clone(d)
	maps.Copy(d, changes)
	maps.DeleteFunc(d, func(name string, _ any) bool { v, changed := changes[name]; return changed && v == nil })
	return d
}

var null = jsontext.Value("null")

func record(key keys.Private, n int, changes doc) doc {
	return sign(key, with(doc{"rsas": "0.1", "type": "record", "id": fmt.Sprint("i", n), "rev": 1, "source": "s",
		"observed_at": signedAt}, changes))
}

func records(key keys.Private, from, to int) (all []doc) {
	for n := from; n < to; n++ {
		all = append(all, record(key, n, doc{"title": fmt.Sprint("Item ", n)}))
	}
	return all
}

func chainOf(prev []byte, all []doc) []byte {
	for _, r := range all {
		sum := sha256.Sum256(append(slices.Clone(prev), canonical(r)...))
		prev = sum[:]
	}
	return prev
}

func chain(all []doc) string { return keys.Encode(chainOf(make([]byte, 32), all)) }

// site is an archive before it is written.
type site struct {
	all  []doc
	size int
	key  keys.Private // of the head
}

func small(all ...doc) site {
	if all == nil {
		all = records(k1, 0, 4)
	}
	return site{all, 3, k1}
}

// large has pages that the head's records do not reach.
func large(all []doc) site { return site{all, 60, k1} }

func (s site) last() int { return max(len(s.all)-1, 0) / s.size }

func (s site) page(n int) doc {
	first, end := n*s.size, min((n+1)*s.size, len(s.all))
	d := doc{
		"rsas": "0.1", "type": "page", "page": n, "first": first, "records": s.all[first:end], "frozen": end-first == s.size,
		"prev_chain": chain(s.all[:first]), "chain": chain(s.all[:end]), "prev_archive": null,
	}
	if n > 0 {
		d["prev_archive"] = fmt.Sprintf("%05d.json", n-1)
	}
	return d
}

func (s site) head() doc {
	first := max(len(s.all)-100, 0)
	newest := slices.Clone(s.all[first:])
	slices.Reverse(newest)
	d := doc{
		"rsas": "0.1", "type": "head", "generated_at": signedAt, "cadence_seconds": 3600, "count": len(s.all),
		"records":    newest,
		"prev_chain": chain(s.all[:first]), "chain": chain(s.all),
		"current_archive": fmt.Sprintf("archive/%05d.json", s.last()),
	}
	if s.key.Public.Kid == "k2" {
		d["former_keys"] = []doc{{"kid": "k1", "key": k1.Public.Value()}}
	}
	return d
}

func (s site) rotated() site { s.key = k2; return s }

func text(key keys.Private, d doc) string { return canonical(sign(key, d)) + "\n" }

// files returns the site, with some files replaced, or for "-" removed.
func (s site) files(replaced ...string) files {
	all := files{headFile: text(s.key, s.head())}
	for n := range s.last() + 1 {
		key := k1
		if len(s.all) > 0 && s.all[min((n+1)*s.size, len(s.all))-1]["kid"] == "k2" {
			key = k2
		}
		all[pageFile(n)] = text(key, s.page(n))
	}
	for i := 0; i < len(replaced); i += 2 {
		all[replaced[i]] = replaced[i+1]
		if replaced[i+1] == "-" {
			delete(all, replaced[i])
		}
	}
	return all
}

// withHead and withPage change a document and sign it properly.
func (s site) withHead(changes doc) files {
	return s.files(headFile, text(s.key, with(s.head(), changes)))
}

func (s site) withPage(n int, changes doc) files {
	return s.files(pageFile(n), text(k1, with(s.page(n), changes)))
}

// edited changes a file's text after it was signed.
func (s site) edited(file, old, replacement string) files {
	before := s.files()[file]
	if !strings.Contains(before, old) {
		panic("nothing to edit: " + old)
	}
	return s.files(file, strings.Replace(before, old, replacement, 1))
}
