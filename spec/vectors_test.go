package spec_test

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"maps"
	"math"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
	"github.com/rsas-feed/rsas/spec"
)

var update = flag.Bool("update", false, "write spec/vectors")

type vector struct {
	Name     string   `json:"name"`
	Rule     string   `json:"rule"`
	Result   string   `json:"result"`
	Records  int      `json:"records"`
	Pins     []string `json:"pins"`
	JudgeAge bool     `json:"judge_age,omitzero"`
	Pad      *padding `json:"pad,omitzero"`

	site, earlier files
	document      string
}

type padding struct {
	File  string `json:"file"`
	Bytes int    `json:"bytes"`
}

type vectors []*vector

func (all *vectors) add(rule, name, result string, delivered int, site files) *vector {
	v := &vector{Name: name, Rule: rule, Result: result, Records: delivered, Pins: []string{k1.Public.String()},
		site: site}
	*all = append(*all, v)
	return v
}

func (all *vectors) good(rule, name string, delivered int, site files) *vector {
	return all.add(rule, name, "valid", delivered, site)
}

func (all *vectors) bad(rule, name string, site files) *vector {
	return all.add(rule, name, "invalid", 0, site)
}

func (v *vector) pin(lines ...string) *vector { v.Pins = lines; return v }
func (v *vector) judgeAge() *vector           { v.JudgeAge = true; return v }
func (v *vector) after(earlier files)         { v.earlier = earlier }

// one is a site whose only record has these changes.
func one(changes doc) files { return small(record(k1, 0, changes)).files() }

func nested(depth int) any {
	return jsontext.Value(strings.Repeat("[", depth) + strings.Repeat("]", depth))
}

func (all *vectors) values() {
	s := small()
	respelled := s.files()
	for name, data := range respelled {
		v := jsontext.Value(data)
		_ = v.Indent()
		respelled[name] = strings.NewReplacer(`"rev": 1,`, `"rev": 1.0e0,`, "Item", `\u0049tem`, "archive/", `archive\/`,
			"\n", "\r\n").Replace(string(v))
	}
	all.good("V1", "plain", 4, s.files())
	all.good("V1", "empty", 0, site{[]doc{}, 3, k1}.files())
	all.good("V1", "respelled", 4, respelled)
	all.good("V1", "awkward-json", 1,
		one(doc{"title": "\u2028\x7f\"\\<é😀", "\U0001F600": 1e21, "\ufb33": 1e-7, "10": 0.1, "9": -1}))
	replacement := small(record(k1, 0, doc{"title": "\ufffd"}))
	all.bad("V1", "invalid-utf8", replacement.edited(headFile, "\ufffd", "\xff"))
	all.bad("V1", "lone-surrogate", replacement.edited(headFile, "\ufffd", `\ud800`))
	const largest = "1.7976931348623157e+308"
	huge := small(record(k1, 0, doc{"x": math.MaxFloat64}))
	all.good("V1", "number-largest", 1, huge.files())
	all.good("V1", "number-largest-respelled", 1, huge.edited(headFile, largest, "1.7976931348623157e308"))
	all.good("V1", "number-rounds-to-largest", 1, huge.edited(headFile, largest, "1.7976931348623158e308"))
	all.bad("V1", "number-overflow", huge.edited(headFile, largest, "1e999"))
	all.bad("V1", "number-overflow-longer-exponent", huge.edited(headFile, largest, largest+"0"))
	all.bad("V1", "number-overflow-by-rounding", huge.edited(headFile, largest, "1.7976931348623159e308"))
	all.bad("V1", "number-overflow-negative",
		small(record(k1, 0, doc{"x": -math.MaxFloat64})).edited(headFile, largest, largest+"0"))
	all.good("V1", "number-overflow-in-a-string", 1, one(doc{"title": largest + "0 1e999"}))
	all.bad("V1", "not-an-object", s.files(headFile, "["+s.files()[headFile]+"]"))

	all.bad("V2", "duplicate-name", s.edited(headFile, `"count":4`, `"count":3,"count":4`))
	all.bad("V2", "duplicate-name-escaped",
		s.edited(pageFile(0), `"title":"Item 1"`, `"\u0074itle":"Forged","title":"Item 1"`))
	all.good("V2", "case-variant-signed", 1, one(doc{"title": "Real", "TITLE": 7, "Sig": "x", "Withdrawn": true}))
	all.bad("V2", "case-variant-added", s.edited(headFile, `"count":4`, `"count":4,"COUNT":3`))
	all.bad("V2", "case-variant-in-place", one(doc{"source": nil, "Source": "s"}))

	sig := sign(k1, s.head())["sig"].(string)
	all.bad("V3", "base64-padded", s.edited(headFile, sig, sig+"=="))
	all.bad("V3", "base64-trailing-bits", s.edited(headFile, sig, sig[:85]+string(sig[85]+1)))
	all.bad("V3", "base64-line-break", s.edited(headFile, sig, sig[:40]+`\n`+sig[40:]))
	all.bad("V3", "base64-short-chain", s.withHead(doc{"prev_chain": keys.Encode(make([]byte, 31))}))

	all.good("V4", "unknown-members", 4, s.withHead(doc{"later": doc{"sig": []int{1}}}))
	all.bad("V4", "record-without-id", one(doc{"id": nil}))
	all.bad("V4", "record-rev-zero", one(doc{"rev": 0}))
	all.bad("V4", "record-null-title", one(doc{"title": null}))
	all.bad("V4", "time-with-offset", one(doc{"observed_at": "2026-01-02T03:04:05+00:00"}))
	all.bad("V4", "time-impossible", one(doc{"published_at": "2026-02-30T03:04:05Z"}))
	all.bad("V4", "count-as-string", s.withHead(doc{"count": "4"}))
	all.bad("V4", "cadence-zero", s.withHead(doc{"cadence_seconds": 0}))
	all.bad("V4", "page-without-frozen", s.withPage(1, doc{"frozen": nil}))

	room := 16<<10 - len(canonical(record(k1, 0, doc{"guid": ""})))
	all.good("V5", "record-at-size-limit", 1, one(doc{"guid": strings.Repeat("x", room)}))
	all.bad("V5", "record-too-large", one(doc{"guid": strings.Repeat("x", room+1)}))
	all.good("V5", "record-at-depth-limit", 1, one(doc{"x": nested(31)}))
	all.bad("V5", "record-too-deep", one(doc{"x": nested(32)}))
	all.bad("V5", "head-too-deep", s.withHead(doc{"x": nested(32)}))
	all.good("V5", "head-at-size-limit", 4, s.files()).Pad = &padding{headFile, 4 << 20}
	all.bad("V5", "head-too-large", s.files()).Pad = &padding{headFile, 4<<20 + 1}
	all.bad("V5", "page-too-large", s.files()).Pad = &padding{pageFile(0), 20<<20 + 1}
}

// malleate adds the group order to a signature's S.
func malleate(sig string) string {
	raw := make([]byte, 64)
	_ = keys.Decode(raw, []byte(sig))
	order, _ := new(big.Int).SetString("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed", 16)
	slices.Reverse(raw[32:])
	order.Add(order, new(big.Int).SetBytes(raw[32:])).FillBytes(raw[32:])
	slices.Reverse(raw[32:])
	return keys.Encode(raw)
}

func (all *vectors) signatures() {
	s := small()
	all.bad("V6", "head-edited", s.edited(headFile, "3600", "7200"))
	all.bad("V6", "head-unsigned", s.files(headFile, canonical(with(s.head(), doc{"kid": "k1"}))))
	all.bad("V6", "page-edited", s.edited(pageFile(1), `"frozen":false`, `"frozen":true`))
	all.bad("V6", "record-edited", s.edited(pageFile(0), "Item 1", "Forged"))
	all.bad("V6", "record-edited-and-repacked", small(with(s.all[0], doc{"title": "Forged"})).files())

	sig := sign(k1, s.head())["sig"].(string)
	all.bad("V7", "malleable-head-signature", s.edited(headFile, sig, malleate(sig)))
	all.bad("V7", "malleable-record-signature", small(with(s.all[0], doc{"sig": malleate(s.all[0]["sig"].(string))})).
		files())

	// With the identity as key, R the identity and S zero is a signature of anything.
	identity := append([]byte{1}, make([]byte, 31)...)
	anything := func(d doc) string {
		return canonical(with(d, doc{"kid": "k1",
			"sig": keys.Encode(append(slices.Clone(identity), make([]byte, 32)...))})) + "\n"
	}
	empty := site{[]doc{}, 3, k1}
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
	all.bad("V9", "page-of-wrong-type", s.withPage(0, doc{"type": "head"}))
	all.bad("V9", "record-of-wrong-type", one(doc{"type": "item"}))
	all.bad("V9", "unknown-version", s.withHead(doc{"rsas": "0.2"}))

	discovery := doc{
		"rsas": "0.1", "type": "discovery", "title": "Test", "feed": "../rsas/feed.json", "spec": "../spec/RSAS-0.1.md",
		"page_size": 3,
		"keys":      []doc{{"kid": "k1", "key": k1.Public.Value(), "status": "active"}},
	}
	sources := text(k1, doc{"rsas": "0.1", "type": "sources", "generated_at": signedAt,
		"sources": []doc{{"id": "s", "status": "failing"}}})
	all.good("V6", "document-record", 1, nil).document = canonical(s.all[0]) + "\n"
	all.good("V6", "document-discovery", 1, nil).document = text(k1, discovery)
	all.good("V6", "document-sources", 1, nil).document = sources
	all.bad("V6", "document-sources-edited", nil).document = strings.Replace(sources, "failing", "ok", 1)
	all.bad("V6", "document-by-stranger", nil).document = text(stranger, discovery)

	described := text(k1, with(discovery,
		doc{"url": "https://example.org/news/", "description": "Harbour news", "contact": "mailto:desk@example.org"}))
	listed := text(k1, doc{"rsas": "0.1", "type": "sources", "generated_at": signedAt, "sources": []doc{
		{
			"id": "s", "status": "ok", "name": "Harbour", "feed_url": "https://example.org/feed", "tags": []string{"sea"},
			"last_success_at": signedAt, "last_gap_at": "2025-11-01T00:00:00Z", "last_item_at": "2026-01-01T00:00:00Z",
		},
		{"id": "t", "status": "gone"},
	}})
	all.good("V4", "document-discovery-minimal", 1, nil).
		document = text(k1, with(discovery, doc{"title": nil, "spec": nil}))
	all.good("V4", "document-discovery-full", 1, nil).document = described
	all.good("V4", "document-sources-full", 1, nil).document = listed
	all.good("V4", "with-discovery-and-sources", 4,
		s.files(".well-known/rsas.json", described, "rsas/sources.json", listed))
}

func (all *vectors) archives() {
	s, r := small(), records(k1, 0, 4)
	all.good("V10", "text-at-limits", 1, one(doc{"title": strings.Repeat("😀", 500), "summary": strings.Repeat("😀", 300),
		"link": "HTTP://example.org/"}))
	all.bad("V10", "title-too-long", one(doc{"title": strings.Repeat("x", 501)}))
	all.bad("V10", "summary-too-long", one(doc{"summary": strings.Repeat("x", 301)}))
	all.bad("V10", "link-not-http", one(doc{"link": "javascript:alert(1)"}))
	all.good("V11", "withdrawal", 2, small(r[0], record(k1, 0, doc{"rev": 2, "withdrawn": true})).files())
	all.bad("V11", "withdrawal-with-text", small(r[0], record(k1, 0, doc{"rev": 2, "withdrawn": true, "title": "Gone"})).
		files())

	all.bad("V12", "record-dropped", s.withPage(0, doc{"records": []doc{r[0], r[2]}}))
	all.bad("V12", "records-reordered", s.withPage(0, doc{"records": []doc{r[1], r[0], r[2]}}))
	all.bad("V12", "record-replayed", s.withPage(0, doc{"records": []doc{r[0], r[1], r[0]}}))
	all.bad("V12", "head-oldest-first", s.withHead(doc{"records": r}))
	offset := doc{"prev_chain": chain(r[:1]), "chain": chain([]doc{r[0], r[1]})}
	shifted := small(r[1])
	all.bad("V12", "chain-not-from-zero",
		files{headFile: text(k1, with(shifted.head(), offset)), pageFile(0): text(k1, with(shifted.page(0), offset))})

	pages := s.files()
	all.bad("V13", "pages-reordered", s.files(pageFile(0), pages[pageFile(1)], pageFile(1), pages[pageFile(0)]))
	all.bad("V13", "page-replayed", s.files(pageFile(1), pages[pageFile(0)]))
	all.bad("V13", "link-loop", s.withPage(1, doc{"prev_archive": "00001.json"}))
	all.bad("V13", "link-from-page-zero", s.withPage(0, doc{"prev_archive": "00001.json"}))
	all.bad("V13", "link-cut", s.withPage(1, doc{"prev_archive": null}))
	all.bad("V13", "link-out-of-site", s.withPage(1, doc{"prev_archive": "../../../00000.json"}))
	all.bad("V14", "page-empty-and-frozen", site{[]doc{}, 3, k1}.withPage(0, doc{"frozen": true}))
	overfull := site{records(k1, 0, 1002), 1001, k1}
	all.bad("V14", "page-overfull", overfull.files())

	seven := small(records(k1, 0, 7)...)
	all.bad("V15", "page-dropped",
		seven.files(headFile, text(k1, with(seven.head(), doc{"current_archive": "archive/00001.json"})),
			pageFile(1), text(k1, with(seven.page(2), doc{"page": 1, "prev_archive": "00000.json"})), pageFile(2), "-"))
	long, forked := large(records(k1, 0, 165)),
		large(slices.Concat([]doc{record(k1, 0, doc{"title": "Other"})}, records(k1, 1, 165)))
	all.good("V15", "beyond-the-head", 165, long.files())
	all.bad("V15", "page-of-another-history", long.files(pageFile(0), forked.files()[pageFile(0)]))

	all.bad("V16", "head-with-too-few-records", s.withHead(doc{"records": []doc{r[3]}, "prev_chain": chain(r[:3])}))
	all.bad("V16", "count-absurd", s.withHead(doc{"count": 1<<53 - 1}))
	all.bad("V17", "count-absurd-with-full-head", files{headFile: text(k1, with(long.head(), doc{"count": 1 << 50}))})
	all.bad("V17", "last-page-absurd", s.withHead(doc{"current_archive": "archive/99999999999.json"}))
	all.bad("V17", "last-page-on-another-host",
		s.withHead(doc{"current_archive": "https://example.invalid/archive/00001.json"}))
	all.bad("V17", "last-page-misspelled", s.withHead(doc{"current_archive": "archive/000001.json"}))
	all.good("V18", "last-page-frozen", 3, small(r[:3]...).files())
	all.bad("V18", "last-page-too-early", s.withHead(doc{"current_archive": "archive/00000.json"}))
	all.bad("V18", "last-page-too-late", small(r[:3]...).withHead(doc{"current_archive": "archive/00001.json"}))
	other := small(r[0], r[1], r[2], record(k1, 9, nil))
	all.bad("V19", "pages-do-not-reach-head", other.files(headFile, pages[headFile]))
}

func (all *vectors) trust() {
	s, pin2 := small(), k2.Public.String()
	all.good("V20", "bare-pin", 4, s.files()).pin(k1.Public.Value())
	all.bad("V20", "head-by-stranger", s.files(headFile, text(stranger, s.head())))
	all.bad("V20", "pin-under-another-kid", s.files()).pin("kid k9 " + k1.Public.Value())
	all.bad("V20", "forger-lists-real-key-as-former", s.rotated().files())

	mixed := small(slices.Concat(records(k1, 0, 4), records(k2, 4, 5))...).rotated()
	all.good("V21", "rotated", 5, mixed.files()).pin(pin2)
	all.good("V21", "rotated-with-both-pins", 1, mixed.files()).pin(k1.Public.String(), pin2).after(s.files())
	all.bad("V21", "former-key-not-listed", mixed.withHead(doc{"former_keys": nil})).pin(pin2)
	all.bad("V21", "page-by-stranger", s.files(pageFile(0), text(stranger, s.page(0))))
	all.bad("V21", "record-by-stranger", small(record(stranger, 0, nil)).files())
	all.bad("V21", "former-kid-repeated", s.withHead(doc{"former_keys": []doc{{"kid": "k1", "key": k2.Public.Value()}}}))
	stolen := small(slices.Concat([]doc{record(k1, 0, doc{"title": "Forged"})}, records(k1, 1, 5))...)
	all.bad("V21", "thief-replaces-page", mixed.files(pageFile(0), stolen.files()[pageFile(0)])).pin(pin2)
	five := small(records(k1, 0, 5)...)
	all.good("V21", "thief-extends-open-page", 4, s.rotated().files(pageFile(1), five.files()[pageFile(1)])).pin(pin2)
	all.bad("V21", "thief-signs-head", five.files()).pin(pin2)
	all.bad("V22", "thief-signs-head-while-still-pinned", five.files()).pin(k1.Public.String(), pin2).
		after(s.rotated().files())
	all.good("V22", "cached-head-from-before-rotation", 0, s.files()).pin(k1.Public.String(), pin2).after(mixed.files())
}

func (all *vectors) following() {
	s, seven, two := small(), small(records(k1, 0, 7)...), small(records(k1, 0, 2)...)
	long := large(records(k1, 0, 165))
	all.good("V23", "pages-newer-than-head", 4, seven.files(headFile, s.files()[headFile]))
	all.good("V23", "page-older-than-head", 4, s.files(pageFile(0), two.files()[pageFile(0)], pageFile(1), "-"))
	all.good("V23", "page-missing", 4, s.files(pageFile(1), "-"))
	all.good("V23", "page-is-html", 4, s.files(pageFile(1), "<!DOCTYPE html><title>Not found</title>\n"))
	all.good("V23", "page-cut-short", 4, s.files(pageFile(1), s.files()[pageFile(1)][:200]))
	all.add("V23", "page-missing-beyond-the-head", "unavailable", 0, long.files(pageFile(1), "-"))
	all.add("V23", "page-old-beyond-the-head", "unavailable", 0,
		long.files(pageFile(0), large(long.all[:2]).files()[pageFile(0)]))
	all.add("V23", "head-empty", "unavailable", 0, s.files(headFile, ""))
	all.add("V23", "head-is-html", "unavailable", 0, s.files(headFile, "\n<html></html>\n"))

	forkedAt := func(n, count int) []doc {
		return slices.Concat(records(k1, 0, n), []doc{record(k1, n, doc{"title": "Other"})}, records(k1, n+1, count))
	}
	all.good("V24", "extended", 3, seven.files()).after(s.files())
	all.good("V24", "extended-beyond-the-head", 163, long.files()).after(large(long.all[:2]).files())
	all.good("V24", "older-head", 0, two.files()).after(s.files())
	all.add("V24", "rewritten", "rewritten", 0, small(forkedAt(3, 4)...).files()).after(s.files())
	all.add("V24", "rewritten-and-extended", "rewritten", 0, small(forkedAt(0, 7)...).files()).after(s.files())
	all.add("V24", "rewritten-and-shortened", "rewritten", 0, small(forkedAt(1, 2)...).files()).after(s.files())
	all.add("V24", "rewritten-beyond-the-head", "rewritten", 0, large(forkedAt(1, 165)).files()).
		after(large(long.all[:2]).files())
	all.add("V25", "stale", "stale", 4, s.files()).judgeAge()
	all.add("V25", "dated-ahead", "stale", 4, s.withHead(doc{"generated_at": "2200-01-01T00:00:00Z"})).judgeAge()

	vanished := s.files(headFile, "<html>This domain is for sale</html>\n")
	all.add("V23", "vanished-while-held-head-is-fresh", "unavailable", 0, vanished).after(s.files())
	all.add("V25", "vanished-with-no-held-head", "unavailable", 0, vanished).judgeAge()
	all.add("V25", "vanished-and-held-head-is-stale", "stale", 0, vanished).judgeAge().after(s.files())
	all.add("V25", "page-missing-and-held-head-is-stale", "stale", 0, long.files(pageFile(0), "-")).judgeAge().
		after(large(long.all[:2]).files())
	all.add("V24", "rewritten-and-stale", "rewritten", 0, small(forkedAt(3, 4)...).files()).judgeAge().after(s.files())
}

func generate() (all vectors) {
	all.values()
	all.signatures()
	all.archives()
	all.trust()
	all.following()
	slices.SortFunc(all, func(a, b *vector) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func TestVectorsAreCurrent(t *testing.T) {
	want := files{}
	var index []string
	for _, v := range generate() {
		for dir, all := range map[string]files{"/site/": v.site, "/earlier/": v.earlier} {
			for name, data := range all {
				want[v.Name+dir+name] = data
			}
		}
		if v.document != "" {
			want[v.Name+"/document.json"] = v.document
		}
		line, err := json.Marshal(v)
		sitetest.Check(t, err)
		index = append(index, string(line))
	}
	want["index.json"] = "[\n" + strings.Join(index, ",\n") + "\n]\n"
	have := sitetest.Files(t, "vectors")
	want["README.md"] = have["README.md"]
	if *update {
		sitetest.Check(t, os.RemoveAll("vectors"))
		sitetest.WriteFiles(t, "vectors", want)
	} else if !maps.Equal(have, want) {
		t.Error("spec/vectors is not what the generator makes; run make vectors")
	}
}

func TestEveryRuleHasAVectorThatFails(t *testing.T) {
	rules := regexp.MustCompile(`\*\*(V\d+)\.\*\*`).FindAllStringSubmatch(string(spec.Text), -1)
	if len(rules) != 25 {
		t.Errorf("found %d rules", len(rules))
	}
	all := generate()
	for _, rule := range rules {
		if !slices.ContainsFunc(all, func(v *vector) bool { return v.Rule == rule[1] && v.Result != "valid" }) {
			t.Errorf("no vector breaks %s", rule[1])
		}
	}
}

// TestDocumentsParse holds the parser to the members that the specification requires, and no more.
func TestDocumentsParse(t *testing.T) {
	for _, v := range generate() {
		if v.document == "" || v.Result != "valid" {
			continue
		}
		o, err := wire.ParseObject([]byte(v.document))
		sitetest.Check(t, err)
		switch o.Text("type") {
		case wire.TypeDiscovery:
			_, err = wire.ParseDiscovery(o)
		case wire.TypeSources:
			_, err = wire.ParseSources(o)
		}
		if err != nil {
			t.Errorf("%s: %v", v.Name, err)
		}
	}
}
