package cmd_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/itchyny/go-yaml"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// gitHub stands in for a repository, its caches and artifacts, and Pages.
type gitHub struct {
	*workspace
	url string

	mu        sync.Mutex
	artifacts int
	deployed  []string // build versions
	live      int      // the artifact being served
	// status is what deployments end as. If stuck, they change nothing.
	status string
	stuck  bool
}

func newGitHub(t *testing.T) *gitHub {
	g := &gitHub{workspace: bare(t), status: "succeed"}
	mux := http.NewServeMux()
	api := func(pattern, token string, answer func(*http.Request) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			if r.Header.Get("Authorization") != "Bearer "+token {
				http.Error(w, "Bad credentials", http.StatusUnauthorized)
			} else if body := answer(r); body == "" {
				http.Error(w, "Not Found", http.StatusNotFound)
			} else {
				fmt.Fprint(w, body)
			}
		})
	}
	const pages = "/repos/someone/news/pages"
	api("GET /identity", "request-token", func(*http.Request) string { return `{"value":"identity"}` })
	api("GET "+pages, "token", func(*http.Request) string { return `{"html_url":"` + g.url + `/news/"}` })
	api("POST "+pages+"/deployments", "token", g.deploy)
	api("GET "+pages+"/deployments/{id}", "token", func(r *http.Request) string {
		if !slices.Contains(g.deployed, r.PathValue("id")) {
			return ""
		}
		return `{"status":"` + g.status + `"}`
	})
	mux.HandleFunc("GET /news/", func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		http.StripPrefix("/news", http.FileServer(http.Dir(g.path(fmt.Sprint("artifact-", g.live))))).ServeHTTP(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	g.url = server.URL
	g.env = append(g.env, "GITHUB_REPOSITORY=someone/news", "GITHUB_API_URL="+g.url,
		"ACTIONS_ID_TOKEN_REQUEST_URL="+g.url+"/identity", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=request-token")
	return g
}

// deploy does as Pages is reported to: the build version must be a commit, and
// one that it has seen succeeds without effect.
func (g *gitHub) deploy(r *http.Request) string {
	var request struct {
		Artifact int    `json:"artifact_id"`
		Version  string `json:"pages_build_version"`
		Identity string `json:"oidc_token"`
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Identity != "identity" ||
		g.try("git -C origin.git cat-file commit "+request.Version).status != 0 {
		return ""
	}
	if !g.stuck && g.status == "succeed" && !slices.Contains(g.deployed, request.Version) {
		g.live = request.Artifact
	}
	g.deployed = append(g.deployed, request.Version)
	return `{"id":"` + request.Version + `","page_url":"` + g.url + `/news/"}`
}

func (g *gitHub) behave(status string, stuck bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.status, g.stuck = status, stuck
}

type step struct {
	Name, Run, Uses, If string
	Dir                 string `yaml:"working-directory"`
	Env                 map[string]string
	With                struct{ Path string }
}

// runner is one run of the workflow, with the steps that it has still to do.
type runner struct {
	*workspace
	steps   []step
	failure string
}

// start checks out the repository into dir, with a feed of one item.
func (g *gitHub) start(dir, title string, init bool, key string) *runner {
	g.artifacts++
	var workflow struct {
		Jobs map[string]struct{ Steps []step }
	}
	text := example(g.t, "github-pages.yml", "${{ inputs.init }}", fmt.Sprintf(`"%v"`, init),
		"${{ secrets.RSAS_KEY }}", `"$(cat `+g.path(key)+`)"`, "${{ github.token }}", "token",
		"${{ steps.artifact.outputs.artifact_id }}", `"$ARTIFACT_ID"`, "sleep 10", "break")
	sitetest.Check(g.t, yaml.Unmarshal([]byte(text), &workflow))
	g.sh(`rm -rf ` + dir + `; git clone -q --depth 1 --branch main "file://$PWD/origin.git" ` + dir)
	env := append(slices.Clip(g.env), "STORE="+g.dir, fmt.Sprint("ARTIFACT_ID=", g.artifacts))
	r := &runner{workspace: &workspace{g.t, g.path(dir), env}, steps: workflow.Jobs["publish"].Steps}
	r.useFeedOf(title)
	return r
}

// script returns what a step does. An action is played by a line of shell.
func (s step) script() string {
	if s.Name == "Build" { // once is enough
		return `[ -e "$STORE/bin" ] || { ` + s.Run + `; mv bin "$STORE"; }; ln -s "$STORE/bin" .`
	}
	action, _, _ := strings.Cut(s.Uses, "@")
	script := "cd ./" + s.Dir + "\n"
	for name, value := range s.Env {
		script += fmt.Sprintf("export %s=\"%s\"\n", name, value)
	}
	return script + s.Run + strings.ReplaceAll(map[string]string{
		"actions/cache/restore":         `[ ! -e "$STORE/saved" ] || { mkdir -p PATH; cp -R "$STORE/saved/." PATH; }`,
		"actions/cache/save":            `[ ! -e PATH ] || { rm -rf "$STORE/saved"; cp -R PATH "$STORE/saved"; }`,
		"actions/upload-pages-artifact": `cp -R PATH "$STORE/artifact-$ARTIFACT_ID"`,
	}[action], "PATH", s.With.Path)
}

// until does the steps before a named one, and checks how the first to fail did.
func (r *runner) until(name, wantFailure string) *runner {
	r.t.Helper()
	for len(r.steps) > 0 && r.steps[0].Name != name {
		s := r.steps[0]
		r.steps = r.steps[1:]
		if r.failure != "" && s.If != "always()" {
			continue
		}
		r.write(".step", s.script())
		if got := r.try("bash -eo pipefail .step"); got.status != 0 {
			r.failure += s.Name + ": " + got.stderr
		}
	}
	if (r.failure == "") != (wantFailure == "") || !strings.Contains(r.failure, wantFailure) {
		r.t.Fatalf("the run ended with %q, want %q", r.failure, wantFailure)
	}
	return r
}

func (r *runner) finish(wantFailure string) { r.t.Helper(); r.until("the end", wantFailure) }

func TestGitHubPagesWorkflow(t *testing.T) {
	t.Parallel()
	need(t, "actionlint", "bash", "curl", "jq")
	g, tools := newGitHub(t), newWorkspace(t)
	tools.sh(`actionlint "$REPO/examples/github-pages.yml"; rsas-sign --new-key ` + g.path("k1.key") + ` > k1.pub
		rsas-sign --new-key ` + g.path("wrong.key"))
	run := func(title string) *runner { return g.start("runner", title, false, "k1.key") }

	run("Lost").finish("couldn't find remote ref")
	g.start("runner", "First", true, "k1.key").finish("")
	g.start("elsewhere", "Restart", true, "k1.key").finish("rejected")
	g.sh("rm -r saved")

	loser := run("Loser").until("Push", "")
	time.Sleep(time.Second) // two polls of a feed in one second count as the same poll
	g.start("elsewhere", "Winner", false, "k1.key").finish("")
	loser.finish("rejected")
	g.sh("rm -r saved; cp -R runner/.cache/fetch saved") // as if the loser had saved last
	g.start("runner", "Unsigned", false, "wrong.key").finish("Publish: ")

	g.behave("deployment_failed", false)
	run("Failed").finish("ended as deployment_failed")
	g.behave("succeed", true)
	run("Stuck").finish("does not serve the site that was just published")
	g.behave("succeed", false)
	run("Last").finish("")

	titles := tools.sh("git clone -q --branch gh-pages " + g.path("origin.git") + ` site
		test -f site/.nojekyll -a ! -e site/go.mod; grep -q url=rsas/ site/index.html
		rsas-verify --pin k1.pub --extends site/rsas/feed.json ` + g.url + "/news/ | jq -r .title")
	if titles != "First\nWinner\nLoser\nUnsigned\nFailed\nStuck\nLast\n" {
		t.Errorf("the live site holds %q", titles)
	}
}

func TestGitHubPagesUsesOurGo(t *testing.T) {
	release := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(readFile(t, repo, "go.mod"))[1]
	if !strings.Contains(example(t, "github-pages.yml"), "go-version: "+release+".x\n") {
		t.Errorf("the workflow does not install the latest Go %s", release)
	}
}
