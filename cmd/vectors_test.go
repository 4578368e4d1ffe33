package cmd_test

import (
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

type vector struct {
	Name     string   `json:"name"`
	Result   string   `json:"result"`
	Pins     []string `json:"pins"`
	JudgeAge bool     `json:"judge_age"`
	Pad      struct {
		File  string `json:"file"`
		Bytes int    `json:"bytes"`
	} `json:"pad"`
}

var statusOf = map[string]int{"valid": 0, "invalid": 1, "stale": 3, "unavailable": 4, "rewritten": 5}

// TestVerifyOnVectors goes by today's clock. Package spec runs the same code at each vector's own time.
func TestVerifyOnVectors(t *testing.T) {
	t.Parallel()
	var vectors []vector
	sitetest.Check(t, json.Unmarshal([]byte(readFile(t, repo, "spec/vectors/index.json")), &vectors))
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			t.Parallel()
			w, files := newWorkspace(t), sitetest.Files(t, filepath.Join(repo, "spec/vectors", v.Name))
			if padded := "site/" + v.Pad.File; v.Pad.Bytes > 0 {
				files[padded] += strings.Repeat(" ", v.Pad.Bytes-len(files[padded]))
			}
			files["pins"] = strings.Join(v.Pins, "\n") + "\n"
			sitetest.WriteFiles(t, w.dir, files)

			follow := "rsas-verify --pin pins --state state "
			if !v.JudgeAge {
				follow += "--max-age 36500d "
			}
			if files["earlier/rsas/feed.json"] != "" {
				w.sh(follow + "earlier")
			}
			command := follow + "site"
			if files["document.json"] != "" {
				command = "rsas-verify --pin pins < document.json"
			}
			got := w.try(command)
			if got.status == 2 && strings.Contains(got.stderr, "small order") {
				got.status = 1 // to rsas-verify, a bad pin is bad usage
			}
			if got.status == 0 && got.stdout != "" && strings.Contains(got.stderr, "stale") {
				got.status = 3 // a run that prints records only warns
			}
			if got.status != statusOf[v.Result] || got.stdout != files["expected.ndjson"] {
				t.Errorf("want %s and expected.ndjson, got exit %d with %d records\n%s",
					v.Result, got.status, lineCount(got.stdout), got.stderr)
			}
			if got.stdout != "" && files["document.json"] == "" {
				if again := w.try(command); again.status != got.status || again.stdout != "" {
					t.Errorf("a second reading: %+v", again)
				}
			}
		})
	}
}

// TestNodeConsumerOnVectors also shows that the vectors catch a consumer's bugs.
func TestNodeConsumerOnVectors(t *testing.T) {
	t.Parallel()
	need(t, "node")
	t.Log(newWorkspace(t).sh(`node "$REPO/cmd/testdata/node/vectors.mjs" "$REPO" .`))
}

func TestNodeConsumerFollowsOurSite(t *testing.T) {
	t.Parallel()
	need(t, "node")
	w := newPublication(t, "--page-size 40")
	server := httptest.NewServer(http.FileServer(http.Dir(w.dir)))
	defer server.Close()
	follow := `node "$REPO/examples/consumer.mjs" pins ` + server.URL + "/public/ state"
	w.sh("rsas-sign --new-key k2.key --kid k2 | cat k1.pub - > pins")

	got := w.sh(`rsas-publish "$REPO/examples/feeds.toml" public k1.key; ` + follow)
	got += w.sh(items(0, 150) + pack + "; " + follow)
	got += w.sh("rsas-pack --rotate k1.pub --site public --key k2.key >&2; " + items(150, 160) +
		strings.ReplaceAll(pack, "k1", "k2") + "; " + follow)
	if want := w.sh("rsas-verify --pin pins public"); got != want || lineCount(got) != 164 {
		t.Errorf("the consumer printed %d lines, which differ from rsas-verify's %d", lineCount(got), lineCount(want))
	}
	w.sh("rm public/rsas/feed.json")
	w.expect(follow, 4, "unavailable")
}

func TestOutputFitsSchemas(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "--page-size 3")
	w.sh(`rsas-publish "$REPO/examples/feeds.toml" public k1.key
		id=$(rsas-verify --pin k1.pub --since 3 public | jq -r .id)
		rsas-mint --site public --withdraw "$id" | rsas-sign --key k1.key | rsas-pack --site public --key k1.key
		rsas-sign --new-key k2.key --kid k2; rsas-pack --rotate k1.pub --site public --key k2.key`)
	validate := func(kind, path string) error {
		schema, err := jsonschema.NewCompiler().Compile(filepath.Join(repo, "spec/schemas", kind+".json"))
		sitetest.Check(t, err)
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(readFile(t, path)))
		sitetest.Check(t, err)
		return schema.Validate(document)
	}
	for file, kind := range map[string]string{
		"rsas/feed.json": "head", "rsas/archive/00000.json": "page", "rsas/archive/00001.json": "page",
		"rsas/sources.json": "sources", ".well-known/rsas.json": "discovery",
	} {
		if err := validate(kind, w.path("public/"+file)); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	for _, name := range []string{"discovery-minimal", "discovery-full", "sources-full", "sources-held"} {
		kind, _, _ := strings.Cut(name, "-")
		path := filepath.Join(repo, "spec/vectors", "document-"+name, "document.json")
		if err := validate(kind, path); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for member, kind := range map[string]string{
		"url": "discovery", "description": "discovery", "contact": "discovery", "last_item_at": "sources",
	} {
		full := readFile(t, repo, "spec/vectors", "document-"+kind+"-full", "document.json")
		w.write("wrong.json", strings.Replace(full, `"`+member+`":`, `"`+member+`":7,"was":`, 1))
		if validate(kind, w.path("wrong.json")) == nil {
			t.Errorf("the schemas accept a number as %s", member)
		}
	}
	for _, name := range []string{"record-with-every-member", "record-with-other-edited", "observed-in-year-zero"} {
		if err := validate("head", filepath.Join(repo, "spec/vectors", name, "site/rsas/feed.json")); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, name := range []string{"record-without-id", "withdrawal-with-text", "base64-trailing-bits", "link-not-http",
		"time-with-offset", "observed-as-null"} {
		if validate("head", filepath.Join(repo, "spec/vectors", name, "site/rsas/feed.json")) == nil {
			t.Errorf("the schemas accept the vector %s", name)
		}
	}
}
