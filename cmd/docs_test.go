package cmd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// blocks returns a page's code blocks in one language, joined.
func blocks(t *testing.T, page, language string) string {
	var all []string
	block := regexp.MustCompile("(?ms)^```" + language + "\n(.*?)^```$")
	for _, m := range block.FindAllStringSubmatch(readFile(t, repo, page), -1) {
		all = append(all, m[1])
	}
	if len(all) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return strings.Join(all, "")
}

// follow runs a page's commands, with a local directory as the bucket and the host.
func (w *workspace) follow(page string) {
	w.t.Helper()
	server := httptest.NewServer(http.FileServer(http.Dir(w.path("my-bucket"))))
	defer server.Close()
	w.env = append(w.env, "RCLONE_CONFIG=/dev/null", "RCLONE_CONFIG_S3_TYPE=local")
	r := w.expect(strings.ReplaceAll(blocks(w.t, page, "sh"), "https://example.org", server.URL), 0, "")
	if strings.Contains(r.stderr, "hint:") || strings.Contains(r.stderr, "warning:") {
		w.t.Errorf("%s:\n%s", page, r.stderr)
	}
}

func TestREADME(t *testing.T) {
	t.Parallel()
	w := bare(t)
	jq := newWorkspace(t).sh("command -v jq")
	script := strings.Replace(blocks(t, "README.md", "sh"), "make test\n", "", 1) // which is running now
	out := w.sh(`export GOCACHE="$(go env GOCACHE)" GOPATH="$(go env GOPATH)" GOENV="$(go env GOENV)"
		HOME=$PWD PATH=$PATH:` + filepath.Dir(jq) + "\ngit clone -q origin.git clone; cd clone\n" + script)
	for line := range strings.Lines(blocks(t, "README.md", "json")) {
		if !strings.Contains(out, line) && !strings.Contains(line, `"sig"`) && !strings.Contains(line, `"observed_at"`) {
			t.Errorf("the record in the README has %s", line)
		}
	}
	if !strings.HasSuffix(out, "\"The lamp is lit again\"\n") {
		t.Error(out)
	}
}

func TestOperatingGuide(t *testing.T) {
	t.Parallel()
	need(t, "rclone")
	w := newWorkspace(t)
	w.useExampleFeeds()
	w.write("my-bucket/blog/feed.xml", "<rss><channel><item><title>Spam</title></item></channel></rss>")
	w.follow("docs/operating.md")
	const withdrawals = "rsas-verify --pin k2.pub my-bucket/news | jq -r 'select(.withdrawn).source'"
	if got := w.sh(withdrawals); got != "lighthouse\nblog\n" {
		t.Errorf("the live site withdrew items of %q", got)
	}
	const records = " | jq -c 'del(.kid, .sig)'"
	erased := w.sh(`jq -r 'keys[]' erase.json`)
	want := w.sh("rsas-verify --pin k2.pub my-bucket/news" + records + " | grep -v " + strings.TrimSpace(erased))
	if got := w.sh("rsas-verify --pin clean.pub my-bucket/news-2" + records); got != want || lineCount(got) != 6 {
		t.Errorf("after erasing, the site has\n%swant\n%s", got, want)
	}
	w.sh(`rsas-verify --pin k2.pub --current public | grep -q '"edited":true.*//pots.example/'
		jq -e '.title == "Harbour notes" and .description == null' public/.well-known/rsas.json`)
	w.expect("grep -ri 'lamp is lit' clean my-bucket/news-2", 1, "")
}

func TestOperatingGuideOnHeldPolls(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	const feed = "<rss><channel><title>%s</title><item><title>%[1]s</title><link>https://%[1]s.example/1</link></item>" +
		"</channel></rss>"
	w.write("feeds.toml", "[[source]]\nid = 'blog'\nurl = 'blog.xml'\n")
	w.write("blog.xml", fmt.Sprintf(feed, "kiln"))
	w.sh(publish)
	w.write("blog.xml", fmt.Sprintf(feed, "pots"))
	got := w.sh(blocks(t, "docs/operating.md", "sh held") + "rsas-verify --pin k1.pub --jq .title public")
	if got != "pots\n\"kiln\"\n\"pots\"\n" {
		t.Errorf("looking and then the archive gave %q", got)
	}
}

func TestALoopOfYourOwn(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	w.useExampleFeeds()
	w.expect("rsas-publish feeds.toml public lost.key", 2, "lost.key")
	if w.follow("docs/rsas-publish.md"); w.ids() != 4 {
		t.Errorf("published %d of 4 items", w.ids())
	}
	w.sh(`test -z "$(ls cache/publications/*/outbox)"`)
}

func TestConsumingGuide(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "--page-size 3")
	w.sh(items(0, 4) + pack + "; mkdir my-bucket; cp -R public my-bucket/news")
	w.follow("docs/consuming.md")
	if w.sh("diff -r public copy"); lineCount(readFile(t, w.path("records.ndjson"))) != 8 {
		t.Error("the handler did not get the archive once for each state")
	}
}

func TestRegistryExample(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("feeds.toml", blocks(t, "docs/registry.md", "toml"))
	w.expect("MEMBERS_TOKEN=x rsas-fetch --check feeds.toml", 0, "is valid: 2 sources")
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(repo, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(repo, "README.md")) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(readFile(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestOnlyFetchLinksGofeed(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, tool := range tools {
		linked := strings.Contains(w.sh(`go version -m "$(command -v `+tool+`)"`), "gofeed")
		if linked != (tool == "rsas-fetch") {
			t.Errorf("%s links gofeed: %v", tool, linked)
		}
	}
}
