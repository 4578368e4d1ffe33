package spec_test

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/rsas-feed/rsas/lib/keys"
)

// This file has the vectors for what one document shows about itself: V1 to V11.

// beyond is a site whose first record is in a page and not in the head.
func beyond(first doc) site { return large(append([]doc{first}, records(k1, 1, 101)...)) }

func (all *vectors) syntax() {
	s := small()
	respelled := s.files()
	for name, data := range respelled {
		v := jsontext.Value(data)
		_ = v.Indent()
		respelled[name] = strings.NewReplacer(`"rev": 1,`, `"rev": 1.0e0,`, "Item", `\u0049tem`, "archive/", `archive\/`,
			"\n", "\r\n").Replace(string(v))
	}
	all.good("V1", "plain", s.all, s.files())
	all.good("V1", "empty", nil, empty.files())
	all.good("V1", "respelled", s.all, respelled)
	all.goodRecord("V1", "awkward-json",
		doc{"title": "\u2028\x7f\"\\<é😀", "\U0001F600": 1e21, "\ufb33": 1e-7, "10": 0.1, "9": -1})
	replacement := record(k1, 0, doc{"title": "\ufffd"})
	all.bad("V1", "invalid-utf8", small(replacement).edited(headFile, "\ufffd", "\xff"))
	all.bad("V1", "invalid-utf8-beyond-the-head", beyond(replacement).edited(pageFile(0), "\ufffd", "\xef\xbf"))
	all.bad("V1", "lone-surrogate", small(replacement).edited(headFile, "\ufffd", `\ud800`))
	all.bad("V1", "lone-surrogate-signed", s.files(headFile, signedAs(s.head(), `"\ud800"`, `"\ud800"`)))

	const largest = "1.7976931348623157e+308"
	huge := small(record(k1, 0, doc{"x": math.MaxFloat64}))
	all.good("V1", "number-largest", huge.all, huge.files())
	all.good("V1", "number-largest-respelled", huge.all, huge.edited(headFile, largest, "1.7976931348623157e308"))
	all.good("V1", "number-rounds-to-largest", huge.all, huge.edited(headFile, largest, "1.7976931348623158e308"))
	all.bad("V1", "number-overflow", huge.edited(headFile, largest, "1e999"))
	all.bad("V1", "number-overflow-signed-as-null", s.files(headFile, signedAs(s.head(), "null", "1e999")))
	all.bad("V1", "number-overflow-longer-exponent", huge.edited(headFile, largest, largest+"0"))
	all.bad("V1", "number-overflow-by-rounding", huge.edited(headFile, largest, "1.7976931348623159e308"))
	all.bad("V1", "number-overflow-negative",
		small(record(k1, 0, doc{"x": -math.MaxFloat64})).edited(headFile, largest, largest+"0"))
	all.goodRecord("V1", "number-overflow-in-a-string", doc{"title": largest + "0 1e999"})
	all.bad("V1", "not-an-object", s.files(headFile, "["+s.files()[headFile]+"]"))

	all.bad("V2", "duplicate-name", s.edited(headFile, `"count":4`, `"count":3,"count":4`))
	all.bad("V2", "duplicate-name-escaped",
		short.edited(pageFile(0), `"title":"Item 1"`, `"\u0074itle":"Forged","title":"Item 1"`))
	all.goodRecord("V2", "case-variant-signed", doc{"title": "Real", "TITLE": 7, "Sig": "x", "Withdrawn": true})
	all.bad("V2", "case-variant-added", s.edited(headFile, `"count":4`, `"count":4,"COUNT":3`))
	all.badRecord("V2", "case-variant-in-place", doc{"source": nil, "Source": "s"})
}

// signedAs adds a member with a forbidden value, under the signature that a
// careless reader would expect after writing that value back as read.
func signedAs(d doc, read, written string) string {
	const standIn = `"stand-in"`
	d = with(d, doc{"kid": "k1", "x": jsontext.Value(standIn)})
	sig := k1.Sign([]byte(strings.Replace(canonical(d), standIn, read, 1)))
	return strings.Replace(canonical(with(d, doc{"sig": keys.Encode(sig)})), standIn, written, 1) + "\n"
}

func (all *vectors) forms() {
	s := small()
	sig := sign(k1, s.head())["sig"].(string)
	all.bad("V3", "base64-padded", s.edited(headFile, sig, sig+"=="))
	all.bad("V3", "base64-trailing-bits", s.edited(headFile, sig, sig[:85]+string(sig[85]+1)))
	all.bad("V3", "base64-line-break", s.edited(headFile, sig, sig[:40]+`\n`+sig[40:]))
	all.bad("V3", "base64-short-chain", s.withHead(doc{"prev_chain": keys.Encode(make([]byte, 31))}))

	all.good("V4", "unknown-members", s.all, s.withHead(doc{"later": doc{"sig": []int{1}}}))
	all.goodRecord("V4", "record-with-every-member", doc{
		"rev": 2, "feed_url": "https://example.org/feed", "guid": "g", "link": "https://example.org/a", "title": "Tides",
		"summary": "High water", "published_at": signedAt, "withdrawn": false, "edited": true,
	})
	all.goodRecord("V4", "record-with-other-edited", doc{"edited": "last Tuesday"})
	all.goodRecord("V4", "time-in-year-zero",
		doc{"observed_at": "0000-02-29T00:00:00Z", "published_at": "0001-01-01T00:00:00Z"})
	for name, changes := range map[string]doc{
		"record-without-id":          {"id": nil},
		"record-with-empty-source":   {"source": ""},
		"record-without-observed-at": {"observed_at": nil},
		"record-rev-zero":            {"rev": 0},
		"record-rev-fraction":        {"rev": 1.5},
		"record-rev-too-large":       {"rev": 1 << 53},
		"record-null-title":          {"title": null},
		"record-numeric-guid":        {"guid": 7},
		"record-withdrawn-as-string": {"withdrawn": "true"},
		"time-with-offset":           {"observed_at": "2026-01-02T03:04:05+00:00"},
		"time-with-fraction":         {"observed_at": "2026-01-02T03:04:05.000Z"},
		"time-in-a-leap-second":      {"observed_at": "2016-12-31T23:59:60Z"},
		"time-impossible":            {"published_at": "2026-02-30T03:04:05Z"},
	} {
		all.badRecord("V4", name, changes)
	}
	all.bad("V4", "record-without-id-beyond-the-head", beyond(record(k1, 0, doc{"id": nil})).files())
	all.bad("V4", "count-as-string", s.withHead(doc{"count": "4"}))
	all.bad("V4", "cadence-zero", s.withHead(doc{"cadence_seconds": 0}))
	all.bad("V4", "cadence-too-long", s.withHead(doc{"cadence_seconds": 31_622_401}))
	all.bad("V4", "head-without-date", s.withHead(doc{"generated_at": nil}))
	all.bad("V4", "page-without-frozen", long.withPage(1, doc{"frozen": nil}))
	all.bad("V4", "former-key-without-kid", s.withHead(doc{"former_keys": []doc{{"key": k2.Public.Value()}}}))
	misnamed := k1
	misnamed.Public.Kid = "k 1"
	all.bad("V4", "kid-with-a-space", small(record(misnamed, 0, nil)).files()).pin(k1.Public.Value())
}

func nested(depth int) any {
	return jsontext.Value(strings.Repeat("[", depth) + strings.Repeat("]", depth))
}

func (all *vectors) limits() {
	s := small()
	room := 16<<10 - len(canonical(record(k1, 0, doc{"guid": ""})))
	all.goodRecord("V5", "record-at-size-limit", doc{"guid": strings.Repeat("x", room)})
	all.badRecord("V5", "record-too-large", doc{"guid": strings.Repeat("x", room+1)})
	all.bad("V5", "record-too-large-beyond-the-head",
		beyond(record(k1, 0, doc{"guid": strings.Repeat("é", room/2+1)})).files())
	all.goodRecord("V5", "record-at-depth-limit", doc{"x": nested(31)})
	all.badRecord("V5", "record-too-deep", doc{"x": nested(32)})
	all.bad("V5", "head-too-deep", s.withHead(doc{"x": nested(32)}))
	all.good("V5", "head-at-size-limit", s.all, s.files()).Pad = &padding{headFile, 4 << 20}
	all.bad("V5", "head-too-large", s.files()).Pad = &padding{headFile, 4<<20 + 1}
	all.good("V5", "page-at-size-limit", short.all, short.files()).Pad = &padding{pageFile(0), 20 << 20}
	all.bad("V5", "page-too-large", short.files()).Pad = &padding{pageFile(0), 20<<20 + 1}
}

// malleate adds the group order to the S of a document's signature.
func malleate(d doc) doc {
	raw := make([]byte, 64)
	_ = keys.Decode(raw, []byte(d["sig"].(string)))
	order, _ := new(big.Int).SetString("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed", 16)
	slices.Reverse(raw[32:])
	order.Add(order, new(big.Int).SetBytes(raw[32:])).FillBytes(raw[32:])
	slices.Reverse(raw[32:])
	return with(d, doc{"sig": keys.Encode(raw)})
}

func (all *vectors) signatures() {
	s := small()
	forged := with(s.all[0], doc{"title": "Forged"})
	all.bad("V6", "head-edited", s.edited(headFile, "3600", "7200"))
	all.bad("V6", "head-unsigned", s.files(headFile, canonical(with(s.head(), doc{"kid": "k1"}))))
	all.bad("V6", "page-edited", long.edited(pageFile(0), `"frozen":true`, `"frozen":true,"x":1`))
	all.bad("V6", "record-edited", short.edited(pageFile(0), "Item 1", "Forged"))
	all.bad("V6", "record-edited-and-repacked", small(forged).files())
	all.bad("V6", "record-edited-and-repacked-beyond-the-head", beyond(forged).files())
	all.bad("V6", "record-edited-and-repacked-in-the-head-alone", small(forged).files(pageFile(0), "-"))

	all.bad("V7", "malleable-head-signature", s.files(headFile, canonical(malleate(sign(k1, s.head())))+"\n"))
	all.bad("V7", "malleable-record-signature", small(malleate(s.all[0])).files())
	all.bad("V7", "malleable-record-signature-beyond-the-head", beyond(malleate(s.all[0])).files())

	// With the identity as key, R the identity and S zero is a signature of anything.
	identity := append([]byte{1}, make([]byte, 31)...)
	anything := func(d doc) string {
		return canonical(with(d, doc{"kid": "k1", "sig": keys.Encode(slices.Concat(identity, make([]byte, 32)))})) + "\n"
	}
	all.bad("V8", "small-order-pin", files{headFile: anything(empty.head()), pageFile(0): anything(empty.page(0))}).
		pin("kid k1 ed25519:" + keys.Encode(identity))
	for name, key := range map[string]string{
		"small-order-former-key":   "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
		"non-canonical-former-key": "f0ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
	} {
		raw, _ := hex.DecodeString(key)
		all.bad("V8", name, s.withHead(doc{"former_keys": []doc{{"kid": "k0", "key": "ed25519:" + keys.Encode(raw)}}}))
	}

	all.bad("V9", "head-of-wrong-type", s.withHead(doc{"type": "page"}))
	all.bad("V9", "page-of-wrong-type", short.withPage(0, doc{"type": "head"}))
	all.badRecord("V9", "record-of-wrong-type", doc{"type": "item"})
	all.bad("V9", "unknown-version", s.withHead(doc{"rsas": "0.2"}))
	all.bad("V9", "unknown-version-beyond-the-head", beyond(record(k1, 0, doc{"rsas": "0.2"})).files())
}

func (all *vectors) documents() {
	s := small()
	discovery := doc{
		"rsas": "0.1", "type": "discovery", "title": "Test", "feed": "../rsas/feed.json", "spec": "../spec/RSAS-0.1.md",
		"page_size": 3,
		"keys":      []doc{{"kid": "k1", "key": k1.Public.Value(), "status": "active"}},
	}
	sources := doc{"rsas": "0.1", "type": "sources", "generated_at": signedAt,
		"sources": []doc{{"id": "s", "status": "failing"}}}
	all.goodDocument("V6", "document-record", s.all[0])
	all.goodDocument("V6", "document-discovery", discovery)
	all.goodDocument("V6", "document-sources", sources)
	all.bad("V6", "document-sources-edited", nil).document = strings.Replace(text(k1, sources), "failing", "ok", 1)
	all.bad("V6", "document-by-stranger", nil).document = text(stranger, discovery)

	all.bad("V10", "document-record-with-bad-link", nil).document = text(k1, with(s.all[0], doc{"link": "file:///a"}))

	described := with(discovery,
		doc{"url": "https://example.org/news/", "description": "Harbour news", "contact": "mailto:desk@example.org"})
	listed := with(sources, doc{"sources": []doc{
		{
			"id": "s", "status": "ok", "name": "Harbour", "feed_url": "https://example.org/feed", "tags": []string{"sea"},
			"last_success_at": signedAt, "last_gap_at": "2025-11-01T00:00:00Z", "last_item_at": "2026-01-01T00:00:00Z",
		},
		{"id": "t", "status": "gone"},
	}})
	all.goodDocument("V4", "document-discovery-minimal", with(discovery, doc{"title": nil, "spec": nil}))
	all.goodDocument("V4", "document-discovery-full", described)
	all.goodDocument("V4", "document-sources-full", listed)
	all.goodDocument("V4", "document-sources-held",
		with(sources, doc{"sources": []doc{{"id": "s", "status": "failing", "held": 2}}}))
	all.good("V4", "with-discovery-and-sources", s.all,
		s.files(".well-known/rsas.json", text(k1, described), "rsas/sources.json", text(k1, listed)))
}

func (all *vectors) content() {
	all.goodRecord("V10", "text-at-limits",
		doc{"title": strings.Repeat("😀", 500), "summary": strings.Repeat("😀", 300), "link": "HTTP://example.org/"})
	all.badRecord("V10", "title-too-long", doc{"title": strings.Repeat("x", 501)})
	all.badRecord("V10", "summary-too-long", doc{"summary": strings.Repeat("x", 301)})
	all.badRecord("V10", "link-not-http", doc{"link": "javascript:alert(1)"})
	all.bad("V10", "link-not-http-beyond-the-head",
		beyond(record(k1, 0, doc{"link": "javascript:alert(1)//http://"})).files())

	withdrawing := func(left doc) site {
		return small(short.all[0], record(k1, 0, with(doc{"rev": 2, "withdrawn": true}, left)))
	}
	all.good("V11", "withdrawal", withdrawing(nil).all, withdrawing(nil).files())
	all.bad("V11", "withdrawal-with-text", withdrawing(doc{"title": "Gone"}).files())
	all.bad("V11", "withdrawal-with-link", withdrawing(doc{"link": "https://example.org/"}).files())
	all.bad("V11", "withdrawal-with-summary-beyond-the-head",
		beyond(record(k1, 0, doc{"withdrawn": true, "summary": "Gone"})).files())
}
