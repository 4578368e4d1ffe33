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

func chain(all []doc) string {
	var sum [sha256.Size]byte
	for _, r := range all {
		sum = sha256.Sum256(append(sum[:], canonical(r)...))
	}
	return keys.Encode(sum[:])
}

// site is an archive before it is written.
type site struct {
	all  []doc
	size int
	key  keys.Private // of the head
	// unseen is hashed into the chain before the first record, which no honest site does.
	unseen []doc
	// observed gives the pages and the head "prev_observed_at".
	observed bool
}

// small lies wholly within the head's window.
func small(all ...doc) site {
	if all == nil {
		all = records(k1, 0, 4)
	}
	return site{all: all, size: 3, key: k1}
}

// large has pages of 60 records, so that the head's window need not reach them.
func large(all []doc) site { return site{all: all, size: 60, key: k1} }

func (s site) last() int { return max(len(s.all)-1, 0) / s.size }

// run returns the members that a page and the head share.
func (s site) run(kind string, first, end int) doc {
	d := doc{
		"rsas": "0.1", "type": kind, "records": slices.Clone(s.all[first:end]),
		"prev_chain": chain(slices.Concat(s.unseen, s.all[:first])), "chain": chain(slices.Concat(s.unseen, s.all[:end])),
	}
	if s.observed && first > 0 {
		latest := ""
		for _, r := range s.all[:first] {
			latest = max(latest, r["observed_at"].(string))
		}
		d["prev_observed_at"] = latest
	}
	return d
}

func (s site) page(n int) doc {
	first, end := n*s.size, min((n+1)*s.size, len(s.all))
	d := with(s.run("page", first, end),
		doc{"page": n, "first": first, "frozen": end-first == s.size, "prev_archive": null})
	if n > 0 {
		d["prev_archive"] = fmt.Sprintf("%05d.json", n-1)
	}
	return d
}

func (s site) head() doc {
	d := with(s.run("head", max(len(s.all)-100, 0), len(s.all)), doc{
		"generated_at": signedAt, "cadence_seconds": 3600, "count": len(s.all),
		"current_archive": fmt.Sprintf("archive/%05d.json", s.last()),
	})
	slices.Reverse(d["records"].([]doc))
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

// headWith and pageWith change a document and sign it properly.
func (s site) headWith(changes doc) string        { return text(s.key, with(s.head(), changes)) }
func (s site) pageWith(n int, changes doc) string { return text(k1, with(s.page(n), changes)) }

// withHead and withPage return the site with one such document.
func (s site) withHead(changes doc) files        { return s.files(headFile, s.headWith(changes)) }
func (s site) withPage(n int, changes doc) files { return s.files(pageFile(n), s.pageWith(n, changes)) }

// edited changes a file's text after it was signed.
func (s site) edited(file, old, replacement string) files {
	before := s.files()[file]
	if !strings.Contains(before, old) {
		panic("nothing to edit: " + old)
	}
	return s.files(file, strings.Replace(before, old, replacement, 1))
}

// cut ends a file after the first occurrence of some bytes.
func (s site) cut(file, last string) files {
	before, _, found := strings.Cut(s.files()[file], last)
	if !found {
		panic("nowhere to cut: " + last)
	}
	return s.files(file, before+last)
}
