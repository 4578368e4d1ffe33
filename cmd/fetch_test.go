package cmd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// scrolling serves the three newest of some posts, with a counter in each text that moves on every request.
func scrolling(t *testing.T, w *workspace) (newest *atomic.Int64, address string) {
	newest = new(atomic.Int64)
	var views atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(rw, "<rss><channel>")
		for n := newest.Load(); n > newest.Load()-3; n-- {
			fmt.Fprintf(rw, "<item><guid>g%d</guid><link>https://example.org/%[1]d</link><title>Post %[1]d</title>"+
				"<description>Viewed %d times</description><category>a</category></item>", n, views.Add(1))
		}
		fmt.Fprint(rw, "</channel></rss>")
	}))
	t.Cleanup(server.Close)
	newest.Store(3)
	w.write("feeds.toml", "[[source]]\nid = 's'\ninterval = '0s'\nurl = '"+server.URL+"'\n")
	return newest, server.URL
}

const publish = "rsas-publish feeds.toml public k1.key"

func (w *workspace) ids() int {
	return lineCount(w.sh("rsas-verify -q --pin k1.pub --jq .id public | sort -u"))
}

func TestWhatWasSeenOutlastsEachStageFailing(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	newest, _ := scrolling(t, w)
	w.sh(publish + "; rsas-sign --new-key wrong.key")
	// The script prefers the tools beside it. Each of these does some of its work and is killed.
	var failures []string
	for stage, start := range map[string]string{
		"rsas-mint": `TOOL "$@" | head -n 1`, "rsas-sign": `head -n 1 | TOOL "$@"`, "rsas-pack": `head -n 1 | TOOL "$@"`,
	} {
		tool := strings.TrimSpace(w.sh("command -v " + stage))
		w.write(stage+"/"+stage, "#!/bin/sh\n"+strings.Replace(start, "TOOL", tool, 1)+"\nkill -9 $$\n")
		w.sh(fmt.Sprintf(`chmod +x %s/*; cp "$REPO/scripts/rsas-publish" %[1]s`, stage))
		failures = append(failures, stage+"/"+publish)
	}
	failures = append(failures,
		"rsas-publish feeds.toml public wrong.key",
		"TMPDIR=/dev/null "+publish,
		"mv public/.well-known away; trap 'mv away public/.well-known' EXIT; "+publish,
		"trap '' XFSZ; ulimit -f 2; "+publish, // which has room for a poll, but not for a page
	)
	for _, script := range failures {
		newest.Add(2)
		if r := w.try(script); r.status == 0 {
			t.Errorf("%s: %+v", script, r)
		}
	}
	newest.Add(2)
	r := w.expect("mv public moved; rsas-publish feeds.toml moved k1.key; mv moved public", 0, "")
	if w.ids() != int(newest.Load()) || strings.Contains(r.stderr, "gap") {
		t.Errorf("%d of %d items: %s", w.ids(), newest.Load(), r.stderr)
	}
	w.sh(`test -z "$(ls cache/publications/*/outbox)"`)
}

func TestAKilledFetchLosesNoPoll(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	newest, _ := scrolling(t, w)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	w.write("slow.toml", readFile(t, w.path("feeds.toml"))+"[[source]]\nid = 'slow'\nurl = '"+silent.URL+"'\n")
	w.sh(`rsas-fetch --site public --outbox slow.toml &
		until [ -f cache/publications/*/outbox/*/s.*.ndjson ]; do kill -0 $!; sleep 0.1; done; kill -9 $!`)
	newest.Add(2)
	if w.sh(publish); w.ids() != 5 {
		t.Errorf("published %d of 5 items", w.ids())
	}
}

func TestTheOutboxIsNotInTheCache(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	newest, _ := scrolling(t, w)
	const home = "unset RSAS_CACHE XDG_STATE_HOME XDG_CACHE_HOME; export HOME=$PWD\n"
	w.expect(home+`rsas-sign --new-key k1.key > k1.pub; rsas-pack --init --site public --key k1.key
		rsas-publish feeds.toml public lost.key`, 2, "lost.key")
	newest.Add(2)
	if w.sh(home + "rm -rf .cache Library/Caches; test -d .local/state/rsas; " + publish); w.ids() != 5 {
		t.Errorf("published %d of 5 items", w.ids())
	}
}

func TestQuietPublishing(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	newest, _ := scrolling(t, w)
	const quietly = "rsas-publish -q feeds.toml public "
	for _, step := range []struct {
		posts, status int
		key, said     string
	}{{0, 0, "k1.key", ""}, {9, 0, "k1.key", "possible gap"}, {1, 0, "k1.key", ""}, {1, 2, "lost.key", "lost.key"}} {
		newest.Add(int64(step.posts))
		r := w.expect(quietly+step.key, step.status, step.said)
		if r.stdout != "" || step.status == 0 && lineCount(r.stderr) != min(len(step.said), 1) {
			t.Errorf("%+v: %+v", step, r)
		}
	}
}

func TestOverlappingRunsTakeTurns(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	scrolling(t, w)
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			if r := w.try(publish); r.status != 0 || strings.Contains(r.stderr, "warning") {
				t.Errorf("%+v", r)
			}
		})
	}
	runs.Wait()
	if n := w.ids(); n != 3 {
		t.Errorf("3 items have %d ids", n)
	}
}

func TestVettingOneFeed(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	newest, address := scrolling(t, w)
	for _, want := range []string{"Post 3 a\n", "Post 4 a\n"} {
		if got := w.sh("rsas-fetch " + address + ` | jq -r '.title + " " + .categories[0]' | sed -n 1p`); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		newest.Add(1)
	}
	w.sh("test ! -e cache")
	w.expect("rsas-fetch --only s "+address, 2, "need a registry")
	w.expect("rsas-fetch ftp://example.org/feed", 2, "http(s)")
}

func TestUnreadMessagesStopNothing(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	scrolling(t, w)
	w.sh(publish + " 2>&1 | true")
	if n := w.ids(); n != 3 {
		t.Errorf("published %d of 3 items", n)
	}
}
