package cmd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// serveFiles returns the URL of a host for the workspace's files.
func (w *workspace) serveFiles() string {
	server := httptest.NewServer(http.FileServer(http.Dir(w.dir)))
	w.t.Cleanup(server.Close)
	return server.URL
}

// withSources is a publication of two feeds, of which kiln has been silent for years.
func withSources(t *testing.T) *workspace {
	w := newPublication(t, "--page-size 2")
	w.write("feeds.toml", "[[source]]\nid = 'kiln'\nurl = 'kiln.rss'\n"+
		"[[source]]\nid = 'pier'\nname = 'Pier'\nurl = 'pier.rss'\ntags = ['sea']\n")
	w.write("kiln.rss", "<rss><channel><item><guid>1</guid><title>Glaze</title>"+
		"<pubDate>Mon, 06 Jan 2020 10:00:00 GMT</pubDate></item></channel></rss>")
	w.write("pier.rss", `<rss><channel><item><guid>1</guid><title>It's "high"; tide</title></item></channel></rss>`)
	w.sh("rsas-publish feeds.toml public k1.key")
	return w
}

func TestConsumingGuideAfterARotation(t *testing.T) {
	t.Parallel()
	need(t, "sqlite3")
	w := withSources(t)
	w.sh(`rsas-sign --new-key k2.key --kid k2 > k2.pub; rsas-pack --rotate k1.pub --site public --key k2.key
		mv k2.pub k1.pub; cp "$REPO/examples/sqlite-handler.sh" .`)
	url := w.serveFiles() + "/public/"
	guide := func(language string) string {
		return strings.ReplaceAll(blocks(t, "docs/consuming.md", language), "https://example.org/news/", url)
	}
	if out := w.sh(guide("sh")); !strings.Contains(out, `{"position":0,"status":"current","latest":{`) {
		t.Errorf("the cited record was not found:\n%s", out)
	}
	const tide = `It's "high"; tide`
	want := fmt.Sprintf("%s\nGlaze\n%s\nnews|%[2]s\n", "Pier: "+tide, tide)
	if out := w.sh(guide("bash")); !strings.HasSuffix(out, want) || !strings.Contains(out, `"status":"ok"`) {
		t.Errorf("the sources and the queries gave:\n%s", out)
	}

	// The recovery from a rewritten history leaves nothing of the old one.
	w.sh(`sqlite3 items.db "INSERT INTO latest (publication, id, rev, withdrawn)
		VALUES ('news', 'abandoned', 1, 0), ('other', 'kept', 1, 0)"`)
	got := w.sh(guide("shell") + `sqlite3 items.db "SELECT publication, count(*) FROM items GROUP BY 1"`)
	if got != "news|2\nother|1\n" {
		t.Errorf("after the recovery, the database has:\n%s", got)
	}

	cron := strings.SplitN(guide("crontab"), " ", 6)[5]
	if out := w.sh(cron); !strings.Contains(out, `"id":"kiln"`) || lineCount(out) != 1 {
		t.Errorf("about a silent source, cron would mail %q", out)
	}
	w.sh(`sed "s/Mon, .* GMT/$(LC_ALL=C date -u '+%a, %d %b %Y 00:00:00 GMT')/" kiln.rss > new; mv new kiln.rss
		rsas-publish feeds.toml public k2.key`)
	if r := w.try(cron); r != (result{}) {
		t.Errorf("about a lively source, cron would mail %+v", r)
	}
	w.sh("rm kiln.rss; rsas-publish feeds.toml public k2.key")
	if out := w.sh(cron); !strings.Contains(out, `"status":"failing"`) {
		t.Errorf("about a failing source, cron would mail %q", out)
	}
}

func TestSQLiteHandler(t *testing.T) {
	t.Parallel()
	need(t, "sqlite3")
	w := newWorkspace(t)
	give := func(publication string, members ...string) {
		lines := ""
		for _, m := range members {
			lines += `{"source":"s","observed_at":"2026-01-02T03:04:05Z",` + m + "}\n"
		}
		w.write("lines", lines)
		w.sh(`"$REPO/examples/sqlite-handler.sh" items.db "` + publication + `" < lines`)
	}
	first := []string{`"id":"x","rev":1,"title":"Old"`, `"id":"y","rev":1,"title":"Gone"`}
	give("a", append(first, `"id":"x","rev":2,"title":"'); DROP TABLE latest; --"`)...)
	give("b's", `"id":"x","rev":1,"title":"Other"`)
	give("a", `"id":"y","rev":2,"withdrawn":true`)
	give("a", first...)
	got := w.sh(`sqlite3 items.db "SELECT publication, id, rev, title FROM items ORDER BY 1, 2"`)
	if got != "a|x|2|'); DROP TABLE latest; --\nb's|x|1|Other\n" {
		t.Errorf("the items are:\n%s", got)
	}
	for _, command := range []string{"no/such/items.db a < lines", "items.db a < broken"} {
		w.write("broken", "{\n")
		if r := w.try(`"$REPO/examples/sqlite-handler.sh" ` + command); r.status == 0 {
			t.Errorf("%s: the handler did not fail", command)
		}
	}
}

func TestAnotherModuleFollowsASite(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "--page-size 2")
	// Our own requirements are its, so that nothing has to be looked up.
	const module = "github.com/rsas-feed/rsas"
	w.write("reader/go.mod", strings.Replace(readFile(t, repo, "go.mod"), module, "example.org/reader", 1)+
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, repo))
	w.write("reader/go.sum", readFile(t, repo, "go.sum"))
	w.write("reader/main.go", blocks(t, "docs/consuming.md", "go"))
	w.sh("CGO_ENABLED=0 GOPROXY=off GOWORK=off go -C reader build -buildvcs=false -o ../follow")
	follow := `; ./follow %s "$(cat k1.pub)" state`
	got := w.sh(items(0, 2) + pack + fmt.Sprintf(follow, w.serveFiles()+"/public/"))
	got += w.sh(items(2, 3) + pack + fmt.Sprintf(follow, "public"))
	if got != "0 Item 0\n1 Item 1\n2 Item 2\n" {
		t.Errorf("it printed %q", got)
	}
}

func TestVerifyLinksNothingOfThePublisher(t *testing.T) {
	t.Parallel()
	linked := newWorkspace(t).sh(`go -C "$REPO" list -deps ./cmd/rsas-verify | grep rsas-feed`)
	for _, name := range []string{"verify", "identity", "index", "pack", "mint", "fetch"} {
		if strings.Contains(linked, "/"+name+"\n") != (name == "verify") {
			t.Errorf("wrong about %s:\n%s", name, linked)
		}
	}
	newWorkspace(t).sh(`go -C "$REPO" list -deps ./lib/verify > linked; ! grep gojq linked`)
}
