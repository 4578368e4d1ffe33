package cmd_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// bucket is rclone's S3 server, behind a proxy that watches and cuts off uploads.
type bucket struct {
	*workspace
	mu        sync.Mutex
	uploads   []string // "path cache-control"
	allowance int      // uploads that may still succeed, or -1
	refuseAll bool
	site      string // where consumers read it
}

const deploy = "rsas-deploy public store:news/site"

func newBucket(t *testing.T) *bucket {
	need(t, "rclone")
	b, address := &bucket{workspace: newPublication(t, "--page-size 110"), allowance: -1}, freeAddress(t)
	b.env = append(b.env, "RCLONE_CONFIG=/dev/null", "AWS_CA_BUNDLE=")
	b.sh("mkdir -p s3/news")
	b.start("rclone serve s3 --dir-cache-time 0 --addr "+address+" s3", address)
	s3 := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		path, isObject := strings.CutPrefix(r.URL.Path, "/news/site/")
		isUpload := isObject && r.Method != http.MethodGet && r.Method != http.MethodHead
		refuse := b.refuseAll || isUpload && b.allowance == 0
		if isUpload && !refuse {
			b.uploads, b.allowance = append(b.uploads, r.Method+" "+path+" "+r.Header.Get("Cache-Control")), b.allowance-1
		}
		b.mu.Unlock()
		if refuse {
			http.Error(w, "", http.StatusForbidden)
			return
		}
		s3.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b.site = "http://" + address + "/news/site/"
	b.env = append(b.env, "RCLONE_CONFIG_STORE_TYPE=s3", "RCLONE_CONFIG_STORE_PROVIDER=Rclone", "RCLONE_CONFIG_STORE_ENDPOINT="+proxy.URL,
		"RCLONE_RETRIES=1", "RCLONE_LOW_LEVEL_RETRIES=1", "RCLONE_TRANSFERS=1", "RCLONE_CHECKERS=1")
	return b
}

// reset returns the uploads so far, and sets how many more may succeed.
func (b *bucket) reset(allowance int) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	uploads := strings.Join(b.uploads, "\n")
	b.uploads, b.allowance = nil, allowance
	return uploads
}

func TestDeployOrderAndHeaders(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	b.sh(items(0, 120) + pack + "; echo private > public/notes.txt; " + deploy + "; echo theirs > s3/news/site/other.txt")
	b.reset(-1)
	b.sh(items(120, 340) + pack + "; " + deploy)
	const forever = " public, max-age=31536000, immutable"
	want := []string{
		"PUT rsas/archive/00001.json" + forever, "PUT rsas/archive/00002.json" + forever, "PUT rsas/archive/00003.json no-cache",
		"PUT rsas/index.html public, max-age=60", "PUT rsas/feed.json no-cache",
	}
	got := strings.Split(b.reset(-1), "\n")
	if slices.Sort(got[:min(2, len(got))]); !slices.Equal(got, want) {
		t.Errorf("uploads:\n%s", strings.Join(got, "\n"))
	}
	if b.sh("find public -type f -exec touch {} +; " + deploy); b.reset(-1) != "" {
		t.Error("an unchanged site was uploaded")
	}
	if diff := b.try("diff -r public s3/news/site").stdout; diff != "Only in public: notes.txt\nOnly in s3/news/site: other.txt\n" {
		t.Error(diff)
	}
}

func TestDeployInterrupted(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	b.sh(items(0, 120) + pack + "; " + deploy + "; " + items(120, 340) + pack)
	read := "rsas-verify -q --pin k1.pub " + b.site
	for stopped := 0; ; stopped++ {
		b.reset(1)
		done := make(chan result)
		go func() { done <- b.try(deploy) }()
		during := b.try(read)
		r := <-done
		after := b.try(read)
		for _, seen := range []result{during, after} {
			if n := lineCount(seen.stdout); seen.status != 0 || n != 120 && n != 340 {
				t.Fatalf("a consumer got %d records: %s", n, seen.stderr)
			}
		}
		if r.status == 0 && stopped == 4 && lineCount(after.stdout) == 340 {
			return
		} else if !strings.Contains(r.stderr, "still valid") || stopped > 4 {
			t.Fatalf("deploy %d: %+v", stopped, r)
		}
	}
}

func TestDeployRefusals(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	b.sh(items(0, 5) + pack + "; cp -R public old; " + items(5, 120) + pack + "; cp -R public live; " + deploy)
	use := func(site string) string { return "rm -r public cache; cp -R " + site + " public; " }
	refused := func(script, message string) {
		t.Helper()
		b.reset(-1)
		if b.expect(script+deploy, 1, message); b.reset(-1) != "" {
			t.Errorf("%s: something was uploaded", script)
		}
	}
	refused(use("old"), "does not extend")
	refused(items(500, 800)+pack+"; ", "history was rewritten")
	refused(use("live")+"mkdir cache; rm public/rsas/archive/00000.json; ", "00000.json is missing")
	refused("rm -r public; rsas-sign --new-key k9.key; rsas-pack --init --site public --key k9.key; ", "not a head of this publication")

	// Another machine froze page 1 and was cut off before its head.
	b.reset(1)
	b.expect(use("live")+items(120, 230)+pack+"; "+deploy, 1, "interrupted")
	refused(use("live")+items(900, 901)+pack+"; ", "has records in rsas/archive/00001.json")

	b.mu.Lock()
	b.refuseAll = true
	b.mu.Unlock()
	refused("", "cannot list")
}

func TestDeployNeverReplacesAFrozenPage(t *testing.T) {
	t.Parallel()
	need(t, "rclone")
	w := newPublication(t, "--page-size 2")
	w.sh(items(0, 5) + pack + "; rsas-deploy public 'a copy'; diff -r public 'a copy'; echo other > 'a copy/rsas/archive/00000.json'")
	w.expect(items(5, 6)+pack+"; rsas-deploy public 'a copy'", 1, "immutable")
	w.sh("grep -x other 'a copy/rsas/archive/00000.json'")
}
