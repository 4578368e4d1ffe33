package cmd_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/release"
)

var tools = []string{"rsas-fetch", "rsas-mint", "rsas-sign", "rsas-pack", "rsas-verify"}

func TestHelpVersionAndManual(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, tool := range append(tools, "rsas-publish", "rsas-deploy") {
		help, manual := w.sh(tool+" --help"), readFile(t, repo, "docs", tool+".md")
		if !strings.Contains(help, "Example:") || w.sh(tool+" --version") != tool+" "+release.Version+"\n" {
			t.Errorf("%s: the help or version is wrong", tool)
		}
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(help, -1) {
			if flag[1] != "--help" && flag[1] != "--version" && !strings.Contains(manual, "`"+flag[1]) {
				t.Errorf("docs/%s.md does not describe %s", tool, flag[1])
			}
		}
		w.expect(tool+" --no-such-flag", 2, "")
	}
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("script has other flags here")
	}
	need(t, "script")
	w := newPublication(t, "")
	onTerminal := func(command string) result {
		return w.try(fmt.Sprintf("script -qec %q /dev/null < /dev/null", command))
	}
	for _, filter := range []string{
		"rsas-mint --site public", "rsas-sign --key k1.key", "rsas-pack --site public --key k1.key",
		"rsas-verify --pin k1.pub",
	} {
		if r := onTerminal(filter); r.status != 2 || !strings.Contains(r.stdout, "standard input is a terminal") {
			t.Errorf("%s: %+v", filter, r)
		}
	}
	const slow = "{ sleep 1; echo {}; } | rsas-sign --key k1.key > /dev/null"
	r := onTerminal(slow)
	if !strings.Contains(r.stdout, "signing object 1\r\x1b[K") || strings.Contains(w.try(slow).stderr, "signing") {
		t.Errorf("progress belongs on a terminal, and only there: %q", r.stdout)
	}
}

func TestClosedPipeIsQuiet(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	w.write("feeds.toml", "[[source]]\nid = 'a'\nurl = 'a.json'\n")
	w.sh(items(0, 20_000) + ` | tee items | jq -s '{version: "https://jsonfeed.org/version/1", items: .}' > a.json
		head -n 9000 items` + pack)
	for _, command := range []string{
		"rsas-fetch feeds.toml", "rsas-mint --site public < items", "rsas-sign --key k1.key < items",
		"rsas-verify --pin k1.pub --state state public",
	} {
		if r := w.try(command + " | head -n 1"); lineCount(r.stdout) != 1 || r.stderr != "" {
			t.Errorf("%s: %+v", command, r)
		}
	}
	if n := lineCount(w.sh("rsas-verify --pin k1.pub --state state public")); n != 9000 {
		t.Errorf("after a closed pipe, %d records were still to be delivered", n)
	}
}

func TestProxyFromTheEnvironment(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<rss><channel><item><title>%s</title></item></channel></rss>", r.URL)
	}))
	defer proxy.Close()
	w := newWorkspace(t)
	w.write("feeds.toml", "[[source]]\nid = 'a'\nurl = 'http://feed.invalid/a'\n")
	got := w.sh("NO_PROXY=x HTTP_PROXY=" + proxy.URL + " rsas-fetch feeds.toml | jq -r .title")
	if got != "http://feed.invalid/a\n" {
		t.Errorf("the proxy was asked for %q", got)
	}
}

// TestLimitsHoldUnderAMemoryCap gives the tools less memory than the responses would take.
func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "--page-size 1")
	w.sh(items(0, 120) + pack)
	var member bytes.Buffer
	zip := gzip.NewWriter(&member)
	_, _ = zip.Write(bytes.Repeat([]byte("    "), 1<<20))
	_ = zip.Close()
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		kind, path, _ := strings.Cut(r.URL.Path[1:], "/")
		start, endless := "", []byte(strings.Repeat("<a>", 1<<16))
		switch {
		case kind == "pages" && path == "rsas/feed.json":
			http.ServeFile(rw, r, w.path("public/"+path))
			return
		case kind == "bomb":
			rw.Header().Set("Content-Encoding", "gzip")
			fmt.Fprint(rw, strings.Repeat(member.String(), 250)) // a gigabyte
			return
		case kind == "deep":
			fmt.Fprint(rw, "<rss><channel><item>", strings.Repeat("<a>", 7<<20))
			return
		case kind != "html":
			start = `{"a":"`
		}
		for _, err := fmt.Fprint(rw, start); err == nil; {
			_, err = rw.Write(endless)
		}
	}))
	defer server.Close()

	const capped = "ulimit -d 400000; "
	for kind, status := range map[string]int{"endless": 1, "bomb": 1, "pages": 1, "html": 4} {
		message := map[int]string{1: "larger than the limit", 4: "HTML page"}[status]
		w.expect(capped+"rsas-verify --pin k1.pub "+server.URL+"/"+kind, status, message)
	}
	registry := "[[source]]\nid = 'good'\nurl = '" + repo + "/examples/feeds/kiln.atom'\n"
	for i, kind := range []string{"bomb", "bomb", "bomb", "bomb", "bomb", "bomb", "endless", "endless", "deep", "deep"} {
		registry += fmt.Sprintf("[[source]]\nid = 's%d'\nurl = '%s/%s/%[1]d'\n", i, server.URL, kind)
	}
	w.write("feeds.toml", registry)
	r := w.expect(capped+"rsas-fetch feeds.toml", 0, "1 ok")
	if strings.Count(r.stderr, "limit of 64 MiB") != 8 || strings.Count(r.stderr, "limit of 256") != 2 {
		t.Error(r.stderr)
	}
}
