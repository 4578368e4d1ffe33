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

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// stalled is the status of a deployment that never ends by itself.
const stalled = "deployment_queued"

// gitHub stands in for a repository, its caches and artifacts, and Pages.
type gitHub struct {
	*workspace
	url string

	mu        sync.Mutex
	artifacts int
	deployed  []string // build versions
	live      int      // the artifact being served
	pending   string   // the build version that blocks all others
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
	api("POST "+pages+"/deployments/{id}/cancel", "token", func(r *http.Request) string {
		if r.PathValue("id") != g.pending {
			t.Errorf("cancelled %s, which is not pending", r.PathValue("id"))
			return ""
		}
		g.pending = ""
		return "{}"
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
// one that it has seen succeeds without effect, and a pending one blocks the next.
func (g *gitHub) deploy(r *http.Request) string {
	var request struct {
		Artifact int    `json:"artifact_id"`
		Version  string `json:"pages_build_version"`
		Identity string `json:"oidc_token"`
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Identity != "identity" || g.pending != "" ||
		g.try("git -C origin.git cat-file commit "+request.Version).status != 0 {
		return ""
	}
	if !g.stuck && g.status == "succeed" && !slices.Contains(g.deployed, request.Version) {
		g.live = request.Artifact
	}
	if g.status == stalled {
		g.pending = request.Version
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
	Env                 map[string]string
	With                struct{ Path string }
}

// runner is one run of the workflow, with the steps that it has still to do.
type runner struct {
	*workspace
	steps []step
	// failure has the name and errors of each step that failed, and log what all of them printed.
	failure, log      string
	polled, cancelled bool
}

// start checks out the repository into dir, with a feed of one item. Ticked names an input, or is "".
func (g *gitHub) start(dir, title, ticked, key string) *runner {
	g.artifacts++
	var workflow struct {
		Jobs map[string]struct{ Steps []step }
	}
	text := example(g.t, "github-pages.yml", "${{ inputs.init }}", fmt.Sprintf(`"%v"`, ticked == "init"),
		"${{ inputs.held }}", fmt.Sprintf(`"%v"`, ticked == "held"), "seq 120", "seq 2", "sleep 5", "sleep 0",
		"${{ secrets.RSAS_KEY }}", `"$(cat `+g.path(key)+`)"`, "${{ github.token }}", "token",
		"${{ steps.artifact.outputs.artifact_id }}", `"$ARTIFACT_ID"`, "sleep 10", "break")
	sitetest.Check(g.t, yaml.Unmarshal([]byte(text), &workflow))
	g.sh(`rm -rf ` + dir + `; git clone -q --depth 1 --branch main "file://$PWD/origin.git" ` + dir)
	env := append(slices.Clip(g.env), "STORE="+g.dir, fmt.Sprint("ARTIFACT_ID=", g.artifacts),
		"GITHUB_STEP_SUMMARY="+g.path(dir+"/.summary"))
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
	script := ""
	for name, value := range s.Env {
		script += fmt.Sprintf("export %s=\"%s\"\n", name, value)
	}
	return script + s.Run + strings.ReplaceAll(map[string]string{
		"actions/cache/restore":         `[ ! -e "$STORE/saved" ] || { mkdir -p PATH; cp -R "$STORE/saved/." PATH; }`,
		"actions/cache/save":            `[ ! -e PATH ] || { rm -rf "$STORE/saved"; cp -R PATH "$STORE/saved"; }`,
		"actions/upload-pages-artifact": `cp -R PATH "$STORE/artifact-$ARTIFACT_ID"`,
	}[action], "PATH", s.With.Path)
}

// wants evaluates a step's condition.
func (r *runner) wants(s step) bool {
	stopped := r.failure != "" || r.cancelled
	wanted, known := map[string]bool{
		"":                         !stopped,
		"failure() || cancelled()": stopped,
		"always() && steps.poll.outcome != 'skipped'": r.polled,
	}[s.If]
	if !known {
		r.t.Fatalf("unknown condition %q", s.If)
	}
	return wanted
}

// until does the steps before a named one, and checks how they failed.
func (r *runner) until(name, wantFailure string) *runner {
	r.t.Helper()
	for len(r.steps) > 0 && r.steps[0].Name != name {
		s := r.steps[0]
		r.steps = r.steps[1:]
		if !r.wants(s) {
			continue
		}
		r.polled = r.polled || s.Name == "Poll"
		r.write(".step", s.script())
		got := r.try("bash -eo pipefail .step")
		r.log += got.stdout + got.stderr
		if got.status != 0 {
			r.failure += s.Name + ": " + got.stderr
		}
	}
	if (r.failure == "") != (wantFailure == "") || !strings.Contains(r.failure, wantFailure) {
		r.t.Fatalf("the run ended with %q, want %q; its log:\n%s", r.failure, wantFailure, r.log)
	}
	return r
}

// finish does the remaining steps, and returns the run's summary.
func (r *runner) finish(wantFailure string) string {
	r.t.Helper()
	return r.until("the end", wantFailure).try("cat .summary").stdout
}

// cancelDuring cancels the job while a step waits, by killing it in its first sleep.
func (r *runner) cancelDuring(name string) *runner {
	r.until(name, "")
	r.write(".step", "sleep() { kill -KILL $$; }\n"+r.steps[0].script())
	r.try("bash -eo pipefail .step")
	r.steps, r.cancelled = r.steps[1:], true
	return r
}

// pagesSite is a publication that the workflow has started, with one record.
type pagesSite struct {
	*gitHub
	tools *workspace
}

func (p pagesSite) run(title string) *runner { return p.start("runner", title, "", "k1.key") }

// expectNew checks the titles of the records that the live site gains through some runs.
func (p pagesSite) expectNew(want string, runs func()) {
	p.t.Helper()
	titles := "rsas-verify --pin k1.pub " + p.url + "/news/ | jq -r .title"
	before := p.tools.sh(titles)
	runs()
	if got := p.tools.sh(titles); got != before+want {
		p.t.Fatalf("the live site holds %q, want %q", got, before+want)
	}
}

func TestGitHubPagesWorkflow(t *testing.T) {
	t.Parallel()
	need(t, "actionlint", "bash", "curl", "jq")
	p := pagesSite{newGitHub(t), newWorkspace(t)}
	p.tools.sh(`actionlint "$REPO/examples/github-pages.yml"; rsas-sign --new-key ` + p.path("k1.key") + ` > k1.pub
		rsas-sign --new-key ` + p.path("wrong.key"))
	p.run("Lost").finish("couldn't find remote ref")
	if summary := p.start("runner", "First", "init", "k1.key").finish(""); summary != "" {
		t.Errorf("all is well, and yet: %s", summary)
	}
	p.start("runner", "Restart", "init", "k1.key").finish("gh-pages exists")

	p.keepsPollsUntilPushed()
	p.leavesNoDeploymentPending()
	p.summarizes()

	// A site that promises too much is given a cadence that survives the schedule's gaps.
	p.tools.sh("git clone -q --branch gh-pages " + p.path("origin.git") + ` site
		test -f site/.nojekyll -a ! -e site/go.mod; grep -q url=rsas/ site/index.html
		rsas-pack --set --site site --key ` + p.path("k1.key") + ` --cadence 2h
		git -C site -c user.name=test -c user.email=test@invalid commit -qam Promise; git -C site push -q`)
	p.sh("rm -r saved") // evicted
	p.expectNew("Last\n", func() {
		if summary := p.run("Last").finish(""); !strings.Contains(summary, "possible gap") {
			t.Errorf("without its cache, a run said %q", summary)
		}
	})
	head, err := site.ReadHeadUnverified(site.Dir(p.path("runner/site")))
	sitetest.Check(t, err)
	if allowed := wire.StaleAfter * head.Cadence; allowed < 12*time.Hour {
		t.Errorf("the site is stale after %v", allowed)
	}

	// The branch is turned back to before its last record.
	p.sh("git -C origin.git update-ref refs/heads/gh-pages gh-pages~")
	if summary := p.run("Fork").finish("Publish: "); !strings.Contains(summary, "this machine has signed") {
		t.Errorf("a branch that was turned back: %q", summary)
	}
}

func (p pagesSite) keepsPollsUntilPushed() {
	p.expectNew("Winner\nLoser\nRefused\nUnsigned\n", func() {
		loser := p.run("Loser").until("Push", "")
		p.start("elsewhere", "Winner", "", "k1.key").finish("")
		loser.finish("rejected")

		p.sh("mkdir -p origin.git/hooks; ln -s /bin/false origin.git/hooks/pre-receive")
		p.run("Refused").finish("declined")
		p.sh("rm origin.git/hooks/pre-receive")
		p.start("runner", "Unsigned", "", "wrong.key").finish("Publish: ")

		offline := p.run("Unread")
		offline.sh("rm a.xml")
		offline.finish("Fail if polling did")
	})
	if left := p.sh("find saved -path '*/outbox/*'"); left != "" {
		p.t.Errorf("pushed, and still waiting:\n%s", left)
	}
}

func (p pagesSite) leavesNoDeploymentPending() {
	p.expectNew("Failed\nStuck\nStalled\nCancelled\nDeployed\n", func() {
		p.behave("deployment_failed", false)
		p.run("Failed").finish("ended as deployment_failed")
		p.behave("succeed", true)
		p.run("Stuck").finish("does not serve the site that was just published")
		p.behave(stalled, false)
		p.run("Stalled").finish("ended as " + stalled)
		p.run("Cancelled").cancelDuring("Deploy").finish("")
		p.behave("succeed", false)
		p.run("Deployed").finish("")
	})
}

func (p pagesSite) summarizes() {
	const title = "``` ::error::one ##[error]two [link](x)"
	flood := func(ticked string) *runner {
		r := p.start("runner", "Other", ticked, "k1.key")
		r.write("feeds.toml", "[[source]]\nid = 'a'\nurl = 'a.xml'\nmax_items = 1\n")
		r.write("a.xml", "<rss><channel><item><guid>1</guid><title>"+title+"</title></item>"+
			"<item><guid>2</guid><title>Second</title></item></channel></rss>")
		return r
	}
	if summary := flood("").finish(""); !strings.Contains(summary, "accept = ") {
		p.t.Errorf("a poll was held, and the summary is %q", summary)
	}
	r := flood("held")
	summary := r.finish("")
	isCode := regexp.MustCompile(`^(    .*\n)+$`).MatchString(summary)
	if !isCode || !strings.Contains(summary, title) || strings.Contains(summary, "accept = ") {
		p.t.Errorf("the list of held items is %q", summary)
	}
	marks := regexp.MustCompile(`(?s)(.*)::stop-commands::(\w{32})\n.*\n::(\w{32})::\n(.*)`).FindStringSubmatch(r.log)
	if marks == nil || marks[2] != marks[3] || strings.Contains(marks[1]+marks[4], "[error]") {
		p.t.Errorf("a feed can give the runner commands:\n%s", r.log)
	}
}

func TestGitHubPagesUsesOurGo(t *testing.T) {
	release := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(readFile(t, repo, "go.mod"))[1]
	if !strings.Contains(example(t, "github-pages.yml"), "go-version: "+release+".x\n") {
		t.Errorf("the workflow does not install the latest Go %s", release)
	}
}
