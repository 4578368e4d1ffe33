package cmd_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestPlatforms publishes each entry of the page from an invented feed in its platform's shape.
func TestPlatforms(t *testing.T) {
	t.Parallel()
	dir := filepath.Join("testdata", "feeds", "platforms")
	entries := blocks(t, "docs/platforms.md", "toml")
	example := strings.ReplaceAll(readFile(t, repo, "examples", "platforms.toml"), "\n\n", "\n")
	if !strings.HasSuffix(example, entries) {
		t.Error("examples/platforms.toml does not have the entries of docs/platforms.md")
	}
	w := newPublication(t, "")
	w.expect(`rsas-fetch --check "$REPO/examples/platforms.toml"`, 0, "is valid: 9 sources")

	// Each entry keeps all but its host, which becomes a server of its own.
	start := regexp.MustCompile(`id = "(.+)"\nurl = "https://[^/]+`)
	w.write("feeds.toml", start.ReplaceAllStringFunc(entries, func(lines string) string {
		id := start.FindStringSubmatch(lines)[1]
		server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			http.ServeFile(rw, r, filepath.Join(dir, id+".xml"))
		}))
		t.Cleanup(server.Close)
		before, _, _ := strings.Cut(lines, "https://")
		return before + server.URL
	}))
	if strings.Contains(readFile(t, w.path("feeds.toml")), `url = "https:`) {
		t.Fatal("an entry would be fetched from its real host")
	}
	if r := w.expect("rsas-publish feeds.toml public k1.key", 0, ""); strings.Contains(r.stderr, "warning") {
		t.Error(r.stderr)
	}
	got := w.sh(`rsas-verify --pin k1.pub public |
		jq -cS 'del(.id, .type, .rev, .kid, .sig, .feed_url, .observed_at)' | LC_ALL=C sort`)
	if want := readFile(t, dir, "records.ndjson"); got != want {
		t.Errorf("the records are\n%swant\n%s", got, want)
	}
}
