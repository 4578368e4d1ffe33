package mint_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/mint"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// TestCacheNeverChangesADecision draws polls from few enough values that items
// collide in every way, and compares caches in every condition.
func TestCacheNeverChangesADecision(t *testing.T) {
	item := rapid.StringMatching(`(g[a-f]|)\|([xy]/[a-f]|)\|(One|Two|Three|Four [12])\|(Text|Other text|)\|([1-4]|)`)
	sitetest.Property(t, 25, func(r *rapid.T) {
		site := sitetest.New(t, rapid.IntRange(1, 4).Draw(r, "page size"))
		warm, other := site.Cache, t.TempDir()
		var earlier []map[string]string
		for round := range 8 {
			items := poll(10+round, rapid.SliceOfN(item, 1, 6).Draw(r, "items")...)
			site.Cache = warm
			want := site.Mint(items, true) + site.Mint(items, false)
			earlier = append(earlier, sitetest.Files(t, warm))

			damaged := maps.Clone(earlier[round])
			name := rapid.SampledFrom(slices.Sorted(maps.Keys(damaged))).Draw(r, "file")
			data := []byte(damaged[name])
			at := rapid.IntRange(0, len(data)-1).Draw(r, "offset")
			data[at] ^= 1 << rapid.IntRange(0, 7).Draw(r, "bit")
			if rapid.Bool().Draw(r, "truncate") {
				data = data[:at]
			}
			damaged[name] = string(data)

			caches := map[string]map[string]string{"cold": nil, "half built": earlier[round/2], "damaged": damaged}
			for condition, files := range caches {
				sitetest.Check(t, os.RemoveAll(other))
				sitetest.WriteFiles(t, other, files)
				site.Cache = other
				if site.Mint(items, true)+site.Mint(items, false) != want {
					r.Fatalf("a %s cache decides otherwise in round %d", condition, round)
				}
			}
			site.Cache = os.DevNull
			if site.Mint(items, true)+site.Mint(items, false) != want {
				r.Fatalf("a cache that cannot be written decides otherwise in round %d", round)
			}
			site.Cache = warm
			site.Publish(items)
			if again := site.Mint(items, false); again != heartbeat {
				r.Fatalf("round %d again made\n%s", round, again)
			}
		}
	})
}

func TestCacheOfAnotherHistoryIsIgnored(t *testing.T) {
	site, other := sitetest.New(t, 2), sitetest.New(t, 2)
	ours, theirs := site.Items(9, "Ours"), other.Items(9, "Also")
	site.Publish(ours)
	other.Publish(theirs)
	sitetest.WriteFiles(t, site.Site, sitetest.Files(t, other.Site))
	if site.Mint(theirs, false) != heartbeat || site.Mint(ours, false) == heartbeat {
		t.Error("decisions follow the cache, not the site")
	}
}

// TestWarmCacheReadsNoOldPage spoils a page without changing its size or time.
func TestWarmCacheReadsNoOldPage(t *testing.T) {
	site := sitetest.New(t, 2)
	site.Add(15)
	const page = "rsas/archive/00001.json"
	info, err := os.Stat(site.Site.Path(page))
	sitetest.Check(t, err)
	sitetest.WriteFiles(t, site.Site, map[string]string{page: strings.Repeat("x", int(info.Size()))})
	sitetest.Check(t, os.Chtimes(site.Site.Path(page), info.ModTime(), info.ModTime()))
	site.Add(5)
	err = (&mint.Minter{Site: site.Site}).Run(strings.NewReader(site.Items(1, "Item")), new(strings.Builder))
	if err == nil || !strings.Contains(err.Error(), page) {
		t.Errorf("without a cache: %v", err)
	}
}
