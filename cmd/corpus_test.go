package cmd_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// members are a record's string members. Where expected, nil means absent.
type members map[string]*string

type parsingCase struct {
	ContentType     string    `json:"content_type"`
	Items           []members `json:"items"`
	Error           bool      `json:"error"`
	MayRefuse       bool      `json:"may_refuse"`
	DateMayBeAbsent bool      `json:"date_may_be_absent"`
}

// TestParsingCorpus takes the invented feeds, and with $CORPUS set the feed-rs
// ones too, over HTTP through one pipeline into a site.
func TestParsingCorpus(t *testing.T) {
	t.Parallel()
	scoreFeeds(t, filepath.Join("testdata", "feeds"))
	scoreFeeds(t, filepath.Join("testdata", "feeds", "summaries"))
	scoreFeeds(t, filepath.Join("testdata", "feeds", "strays"))
	if corpus := os.Getenv("CORPUS"); corpus != "" {
		scoreFeeds(t, filepath.Join(corpus, "parsing", "feed-rs"))
	}
}

func scoreFeeds(t *testing.T, dir string) {
	var cases map[string]parsingCase
	sitetest.Check(t, json.Unmarshal([]byte(readFile(t, dir, "expected.json")), &cases))
	files := sitetest.Files(t, dir)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = nil // or the server would sniff one
		if contentType := cases[path.Base(r.URL.Path)].ContentType; contentType != "" {
			w.Header().Set("Content-Type", contentType)
		}
		fmt.Fprint(w, files[path.Base(r.URL.Path)])
	}))
	defer server.Close()

	w := newPublication(t, "--page-size 25")
	var registry strings.Builder
	for name := range cases {
		fmt.Fprintf(&registry, "[[source]]\nid = %q\nurl = %q\n", name, server.URL+"/feeds/"+name)
	}
	w.write("feeds.toml", registry.String())
	w.sh("TZ=Asia/Tokyo rsas-fetch --report report feeds.toml" + pack)
	records := map[string][]members{}
	for line := range strings.Lines(w.sh("rsas-verify --pin k1.pub --jq 'del(.rev)' public")) {
		var r members
		sitetest.Check(t, json.Unmarshal([]byte(line), &r))
		records[*r["source"]] = append(records[*r["source"]], r)
	}

	passed := 0
	for line := range strings.Lines(readFile(t, w.path("report"))) {
		var report struct {
			ID     string `json:"id"`
			Status string `json:"status"`
			Error  string `json:"error"`
		}
		sitetest.Check(t, json.Unmarshal([]byte(line), &report))
		if fault := cases[report.ID].judge(records[report.ID], report.Error, server.URL); fault != "" {
			t.Errorf("%s: %s", report.ID, fault)
		} else {
			passed++
		}
	}
	t.Logf("%s: %d of %d feeds read right", filepath.Base(dir), passed, len(cases))
	if passed != len(cases) {
		t.Fail()
	}
	before := w.sh("rsas-verify --pin k1.pub public")
	if w.sh("rsas-fetch --force feeds.toml"+pack+"; rsas-verify --pin k1.pub public") != before {
		t.Error("a second run appended records")
	}
}

func (c parsingCase) judge(got []members, failure, base string) string {
	switch {
	case failure != "" && len(got) == 0 && (c.Error || c.MayRefuse):
		return ""
	case failure != "" || c.Error || len(got) != len(c.Items):
		return fmt.Sprintf("%d records and error %q", len(got), failure)
	}
	// The most specific expectations choose first.
	slices.SortStableFunc(c.Items, func(a, b members) int { return len(b) - len(a) })
	for _, want := range c.Items {
		i := slices.IndexFunc(got, func(r members) bool {
			for name, value := range want {
				if r[name] == nil && (value == nil || name == "published_at" && c.DateMayBeAbsent) {
					continue
				}
				if r[name] == nil || value == nil || *r[name] != strings.ReplaceAll(*value, "{base}", base) {
					return false
				}
			}
			return true
		})
		if i < 0 {
			wanted, _ := json.Marshal(want)
			have, _ := json.Marshal(got)
			return fmt.Sprintf("no record like %s in %s", wanted, have)
		}
		got = slices.Delete(got, i, i+1)
	}
	return ""
}
