package spec_test

import (
	"slices"
	"time"
)

// This file has the vectors for what spans documents: V12 to V26.

var (
	empty = small([]doc{}...)
	// The head of short lacks the first three records. That of long lacks page 0 and the start of page 1.
	short, long = large(records(k1, 0, 103)), large(records(k1, 0, 165))
)

// forkedAt returns count records, of which the one at a position is not the usual one.
func forkedAt(position, count int) []doc {
	all := records(k1, 0, count)
	all[position] = record(k1, position, doc{"title": "Other"})
	return all
}

func (all *vectors) pages() {
	s, r := small(), short.all
	all.bad("V12", "record-dropped", long.withPage(0, doc{"records": slices.Concat(r[:1], r[2:60])}))
	all.bad("V12", "records-reordered", long.withPage(0, doc{"records": slices.Concat(r[1:2], r[:1], r[2:60])}))
	all.bad("V12", "record-replayed", long.withPage(0, doc{"records": slices.Concat(r[:2], r[:1], r[3:60])}))
	all.bad("V12", "head-misstates-its-chain", s.withHead(doc{"chain": chain(r[:3])}))
	all.bad("V12", "head-oldest-first", s.withHead(doc{"records": s.all}))
	for name, s := range map[string]site{
		"chain-not-from-zero": small(r[1]), "chain-not-from-zero-beyond-the-head": short,
	} {
		s.unseen = r[:1]
		all.bad("V12", name, s.files())
	}

	pages := long.files()
	all.bad("V13", "pages-reordered", long.files(pageFile(0), pages[pageFile(1)], pageFile(1), pages[pageFile(0)]))
	all.bad("V13", "page-replayed", long.files(pageFile(1), pages[pageFile(0)]))
	all.bad("V13", "page-misnumbered", long.withPage(1, doc{"page": 2}))
	all.bad("V13", "page-renumbered", long.withPage(1, doc{"page": 2, "prev_archive": "00001.json"}))
	all.bad("V13", "link-loop", long.withPage(1, doc{"prev_archive": "00001.json"}))
	all.bad("V13", "link-from-page-zero", short.withPage(0, doc{"prev_archive": "00001.json"}))
	all.bad("V13", "link-cut", long.withPage(1, doc{"prev_archive": null}))
	all.bad("V13", "link-out-of-site", long.withPage(1, doc{"prev_archive": "../../../00000.json"}))

	all.bad("V14", "page-empty-and-frozen", empty.withPage(0, doc{"frozen": true}))
	all.bad("V14", "page-empty-between-others", short.files(
		headFile, short.headWith(doc{"current_archive": "archive/00002.json"}),
		pageFile(1), short.pageWith(1, with(short.run("page", 60, 60), doc{"frozen": true})),
		pageFile(2), short.pageWith(1, doc{"page": 2, "prev_archive": "00001.json"})))
	all.bad("V14", "page-overfull", site{all: records(k1, 0, 1002), size: 1001, key: k1}.files())

	all.good("V15", "beyond-the-head", long.all, pages)
	all.bad("V15", "page-dropped", long.files(
		headFile, long.headWith(doc{"current_archive": "archive/00001.json"}),
		pageFile(1), long.pageWith(2, doc{"page": 1, "prev_archive": "00000.json"}), pageFile(2), "-"))
	all.bad("V15", "page-of-another-history", long.files(pageFile(0), large(forkedAt(0, 165)).pageWith(0, nil)))
	skipping := []string{
		headFile, long.headWith(doc{"count": 166}),
		pageFile(1), long.pageWith(1, doc{"first": 61}), pageFile(2), long.pageWith(2, doc{"first": 121}),
	}
	all.bad("V15", "position-skipped", long.files(skipping...))
	skipping = append(skipping, pageFile(0), long.pageWith(0, doc{"first": 1}))
	all.bad("V15", "position-zero-skipped", long.files(skipping...))
}

func (all *vectors) heads() {
	s := small()
	all.bad("V16", "head-with-too-few-records", s.withHead(doc{"records": s.all[3:], "prev_chain": chain(s.all[:3])}))
	crowded := short.run("head", 2, 103)
	slices.Reverse(crowded["records"].([]doc))
	all.bad("V16", "head-with-too-many-records", short.withHead(crowded))
	all.bad("V16", "count-absurd", s.withHead(doc{"count": 1<<53 - 1}))

	all.bad("V17", "count-absurd-with-full-head", files{headFile: long.headWith(doc{"count": 1 << 50})})
	all.bad("V17", "last-page-absurd", files{headFile: s.headWith(doc{"current_archive": "archive/99999999999.json"})})
	all.bad("V17", "last-page-on-another-host",
		s.withHead(doc{"current_archive": "https://example.invalid/archive/00001.json"}))
	all.bad("V17", "last-page-outside-the-archive", s.withHead(doc{"current_archive": "00001.json"}))
	all.bad("V17", "last-page-misspelled", s.withHead(doc{"current_archive": "archive/000001.json"}))

	three := small(s.all[:3]...)
	all.good("V18", "last-page-frozen", three.all, three.files())
	all.bad("V18", "last-page-too-early", long.withHead(doc{"current_archive": "archive/00001.json"}))
	all.bad("V18", "last-page-too-late", large(long.all[:120]).withHead(doc{"current_archive": "archive/00002.json"}))

	all.bad("V19", "pages-do-not-reach-head", large(forkedAt(0, 103)).files(headFile, short.headWith(nil)))
	all.bad("V19", "pages-leave-head", large(forkedAt(102, 103)).files(headFile, short.headWith(nil)))
	all.bad("V19", "page-only-touches-head",
		files{headFile: large(long.all[:160]).headWith(nil), pageFile(0): large(forkedAt(0, 160)).pageWith(0, nil)})
}

func (all *vectors) trust() {
	s, pin1, pin2 := small(), k1.Public.String(), k2.Public.String()
	all.good("V20", "bare-pin", s.all, s.files()).pin(k1.Public.Value())
	all.good("V20", "two-pins-of-one-kid", s.all, s.files()).pin(stranger.Public.String(), pin1)
	all.bad("V20", "head-by-stranger", s.files(headFile, text(stranger, s.head())))
	all.bad("V20", "pin-under-another-kid", s.files()).pin("kid k9 " + k1.Public.Value())
	all.bad("V20", "forger-lists-real-key-as-former", s.rotated().files())
	all.bad("V20", "forger-lists-own-key-as-former", s.files(headFile,
		text(k2, with(s.head(), doc{"former_keys": []doc{{"kid": "k0", "key": k2.Public.Value()}}}))))

	mixed := small(slices.Concat(s.all, records(k2, 4, 5))...).rotated()
	all.good("V21", "rotated", mixed.all, mixed.files()).pin(pin2)
	all.good("V21", "rotated-beyond-the-head", short.all, short.rotated().files()).pin(pin2)
	all.good("V21", "rotated-with-both-pins", mixed.all[4:], mixed.files()).pin(pin1, pin2).after(s.files())
	all.good("V21", "former-key-with-unknown-member", mixed.all,
		mixed.withHead(doc{"former_keys": []doc{{"kid": "k1", "key": k1.Public.Value(), "status": 7}}})).pin(pin2)
	all.bad("V21", "former-key-not-listed", mixed.withHead(doc{"former_keys": nil})).pin(pin2)
	all.bad("V21", "page-by-stranger", short.files(pageFile(0), text(stranger, short.page(0))))
	all.bad("V21", "record-by-stranger", small(record(stranger, 0, nil)).files())
	all.bad("V21", "record-by-stranger-beyond-the-head", beyond(record(stranger, 0, nil)).files())
	all.bad("V21", "former-kid-repeated", s.withHead(doc{"former_keys": []doc{{"kid": "k1", "key": k2.Public.Value()}}}))
	all.bad("V21", "former-kid-listed-twice", s.withHead(doc{"former_keys": []doc{
		{"kid": "k0", "key": k2.Public.Value()}, {"kid": "k0", "key": stranger.Public.Value()},
	}}))
	all.bad("V21", "thief-replaces-page",
		short.rotated().files(pageFile(0), large(forkedAt(0, 103)).pageWith(0, nil))).pin(pin2)
	five := small(long.all[:5]...)
	all.good("V21", "thief-extends-open-page", s.all, s.rotated().files(pageFile(1), five.pageWith(1, nil))).pin(pin2)
	all.bad("V21", "thief-signs-head", five.files()).pin(pin2)

	all.bad("V22", "thief-signs-head-while-still-pinned", five.files()).pin(pin1, pin2).after(s.rotated().files())
	all.bad("V22", "thief-rewrites-while-still-pinned", small(forkedAt(1, 4)...).files()).pin(pin1, pin2).
		after(s.rotated().files())
	all.good("V22", "cached-head-from-before-rotation", nil, s.files()).pin(pin1, pin2).after(mixed.files())
	all.good("V22", "cached-head-from-just-before-rotation", nil, s.files()).pin(pin1, pin2).after(s.rotated().files())
}

func (all *vectors) caches() {
	s, seven, two := small(), small(long.all[:7]...), small(long.all[:2]...)
	all.good("V23", "pages-newer-than-head", s.all, seven.files(headFile, s.headWith(nil)))
	all.good("V23", "pages-newer-beyond-the-head", short.all, long.files(headFile, short.headWith(nil)))
	all.good("V23", "page-older-than-head", s.all, s.files(pageFile(0), two.pageWith(0, nil), pageFile(1), "-"))
	all.good("V23", "page-older-than-the-next", s.all, s.files(pageFile(0), two.pageWith(0, nil)))
	all.good("V23", "page-missing", s.all, s.files(pageFile(1), "-"))
	all.good("V23", "page-is-html", s.all, s.files(pageFile(1), "<!DOCTYPE html><title>Not found</title>\n"))
	all.good("V23", "page-cut-short", s.all, s.cut(pageFile(1), `"records":[{"id":"i`))
	all.good("V23", "page-just-reaches-the-head", short.all,
		short.files(pageFile(0), large(short.all[:3]).pageWith(0, nil)))

	unavailable := func(name string, site files) *vector { return all.add("V23", name, "unavailable", nil, site) }
	unavailable("page-missing-beyond-the-head", long.files(pageFile(1), "-"))
	unavailable("page-old-beyond-the-head", short.files(pageFile(0), large(short.all[:2]).pageWith(0, nil)))
	unavailable("head-empty", s.files(headFile, ""))
	unavailable("head-is-html", s.files(headFile, "\n<html></html>\n"))
	accented := record(k1, 0, doc{"title": "Fête"})
	unavailable("head-cut-inside-a-character", small(accented).cut(headFile, "F\xc3"))
	unavailable("page-cut-inside-a-character", beyond(accented).cut(pageFile(0), "F\xc3"))
	unavailable("vanished-while-held-head-is-fresh", s.files(headFile, forSale)).after(s.files())
}

const forSale = "<html>This domain is for sale</html>\n"

func (all *vectors) history() {
	s, seven, two := small(), small(long.all[:7]...), small(long.all[:2]...)
	longer := large(records(k1, 0, 175))
	all.good("V24", "extended", seven.all[4:], seven.files()).after(s.files())
	all.good("V24", "extended-beyond-the-head", long.all[2:], long.files()).after(large(two.all).files())
	all.good("V24", "extended-from-a-later-page", longer.all[70:], longer.files()).after(large(long.all[:70]).files())
	all.good("V24", "older-head", nil, two.files()).after(s.files())
	all.good("V24", "older-head-beyond-the-head", nil, large(two.all).files()).after(short.files())

	// Going by the wrong one of these two heads would be stale.
	lastWeek := doc{"generated_at": later(signedAt, -7*24*time.Hour)}
	all.good("V24", "older-head-by-count", nil, two.withHead(lastWeek)).after(s.files())
	all.good("V24", "older-head-by-date", nil, s.withHead(lastWeek)).after(s.files())
	all.good("V24", "newer-head-by-date", nil, s.files()).after(s.withHead(lastWeek))

	rewritten := func(name string, site files) *vector { return all.add("V24", name, "rewritten", nil, site) }
	rewritten("rewritten", small(forkedAt(3, 4)...).files()).after(s.files())
	rewritten("rewritten-and-extended", small(forkedAt(0, 7)...).files()).after(s.files())
	rewritten("rewritten-and-shortened", small(forkedAt(1, 2)...).files()).after(s.files())
	rewritten("rewritten-beyond-the-head", large(forkedAt(1, 165)).files()).after(large(two.all).files())
	rewritten("rewritten-in-a-frozen-page", large(forkedAt(1, 175)).files()).after(large(long.all[:70]).files())
	rewritten("rewritten-and-stale", small(forkedAt(3, 4)...).files()).after(s.files()).at(24 * time.Hour).JudgeAge = true
}

func (all *vectors) staleness() {
	const day = 24 * time.Hour
	s := small()
	stale := func(name string, delivered []doc, site files) *vector {
		return all.add("V25", name, "stale", delivered, site)
	}
	all.good("V25", "fresh-at-three-cadences", s.all, s.files()).at(3 * time.Hour)
	stale("stale", s.all, s.files()).at(3*time.Hour + time.Second)
	all.good("V25", "fresh-with-a-long-cadence", s.all, s.withHead(doc{"cadence_seconds": 86400})).at(3 * day)
	stale("stale-with-a-short-cadence", s.all, s.withHead(doc{"cadence_seconds": 60})).at(181 * time.Second)
	stale("stale-with-nothing-new", nil, s.files()).after(s.files()).at(day)

	const future = "2200-01-01T00:00:00Z" // so that it is ahead of today's clock too
	ahead := s.withHead(doc{"generated_at": future})
	all.good("V25", "dated-five-minutes-ahead", s.all, s.files()).at(-5 * time.Minute)
	stale("dated-ahead", s.all, ahead).Now = later(future, -5*time.Minute-time.Second)
	all.good("V25", "dated-ahead-and-then-corrected", nil, s.files()).after(ahead)

	vanished := s.files(headFile, forSale)
	all.add("V25", "vanished-with-no-held-head", "unavailable", nil, vanished).at(day).JudgeAge = true
	stale("vanished-and-held-head-is-stale", nil, vanished).after(s.files()).at(day)
	stale("page-missing-and-held-head-is-stale", nil, long.files(pageFile(0), "-")).
		after(large(long.all[:2]).files()).at(day)
}

// observedFrom returns a site like long, whose record n was observed n hours after
// start. Record 10 is the exception, at hour 100, and so is the latest before page 1.
func observedFrom(start string) site {
	var all []doc
	for n := range len(long.all) {
		all = append(all, record(k1, n, doc{"observed_at": later(start, time.Duration(n)*time.Hour)}))
	}
	all[10] = record(k1, 10, doc{"observed_at": later(start, 100*time.Hour)})
	s := large(all)
	s.observed = true
	return s
}

func (all *vectors) observed() {
	const start = "2025-12-01T00:00:00Z"
	s, absent := observedFrom(start), doc{"prev_observed_at": nil}
	hour := func(n time.Duration) doc { return doc{"prev_observed_at": later(start, n*time.Hour)} }
	all.good("V26", "observed-out-of-order", s.all, s.files())
	all.good("V26", "observed-missing-from-a-page", s.all, s.withPage(1, absent))
	all.good("V26", "observed-missing-from-the-head", s.all, s.withHead(absent))
	earlier := large(s.all[:62]).files()
	all.good("V26", "observed-since-an-upgrade", s.all[62:], s.files()).after(earlier)
	ancient := observedFrom("0000-01-01T00:00:00Z")
	all.good("V26", "observed-in-year-zero", ancient.all, ancient.files())

	all.bad("V26", "observed-hidden-by-a-page", s.withPage(1, hour(59)))
	all.bad("V26", "observed-hidden-by-the-last-page", s.withPage(2, hour(118)))
	all.bad("V26", "observed-hidden-by-year-one", s.withPage(1, doc{"prev_observed_at": "0001-01-01T00:00:00Z"}))
	all.bad("V26", "observed-hidden-by-the-head", s.withHead(hour(64)))
	all.bad("V26", "observed-hidden-two-pages-back",
		s.files(pageFile(1), s.pageWith(1, absent), headFile, s.headWith(hour(64))))
	all.bad("V26", "observed-hidden-from-a-follower", s.withHead(hour(64))).after(earlier)
	all.bad("V26", "observed-hidden-from-the-held-head", files{headFile: s.headWith(hour(64))}).
		after(large(s.all[:70]).files())
	all.add("V24", "rewritten-with-other-times", "rewritten", nil, files{headFile: s.headWith(nil)}).
		after(large(long.all[:70]).files())
	all.bad("V26", "observed-too-late-in-a-page", s.withPage(2, hour(120)))
	all.bad("V26", "observed-too-late-in-the-head", s.withHead(hour(101)))
	all.bad("V26", "observed-before-page-zero", short.withPage(0, hour(0)))
	all.bad("V26", "observed-before-a-whole-head", small().withHead(hour(0)))
	all.bad("V4", "observed-as-a-date", s.withPage(1, doc{"prev_observed_at": "2025-12-05"}))
	all.bad("V4", "observed-as-null", s.withHead(doc{"prev_observed_at": null}))
}
