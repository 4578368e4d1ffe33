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
	w.sh(publish)
	for _, stage := range []string{"rsas-mint", "rsas-sign", "rsas-pack"} {
		// The script prefers the tools beside it.
		w.write(stage+"/"+stage, "#!/bin/sh\nexit 7\n")
		newest.Add(2)
		r := w.try(fmt.Sprintf(`chmod +x %s/*; cp "$REPO/scripts/rsas-publish" %[1]s; %[1]s/%s`, stage, publish))
		if r.status != 7 {
			t.Errorf("with a broken %s: %+v", stage, r)
		}
	}
	newest.Add(2)
	if r := w.expect(publish, 0, ""); w.ids() != 11 || strings.Contains(r.stderr, "gap") {
		t.Errorf("%d of 11 items: %s", w.ids(), r.stderr)
	}
	w.expect(publish, 0, "rsas-mint: 3 items")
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
