package cmd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

func TestNginx(t *testing.T) {
	t.Parallel()
	need(t, "nginx")
	w, address := newPublication(t, "--page-size 100 --cadence 1s"), freeAddress(t)
	w.write("nginx.conf", "daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log access.log;\n"+
		"client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;\n"+
		example(t, "nginx.conf", "listen 80", "listen "+address, "listen [::]:80;", "",
			"server_name example.org", "server_name 127.0.0.1", "/srv/rsas", w.dir)+
		"server { listen "+address+" default_server; server_name _; return 404; } }\n") // as on Debian
	w.sh(items(0, 150) + pack + "; echo x > public/rsas/.feed.json.rsas-tmp")
	w.start(`nginx -p "$PWD" -e stderr -c nginx.conf`, address)
	root := "http://" + address + "/news/"

	for path, want := range map[string]string{
		"":                         "200 text/html; charset=utf-8",
		"rsas/feed.json":           "200 application/json",
		"rsas/archive/00001.json":  "200 application/json",
		".well-known/rsas.json":    "200 application/json",
		"rsas/":                    "200 text/html; charset=utf-8",
		"spec/RSAS-0.1.md":         "200 text/markdown; charset=utf-8",
		"rsas/.feed.json.rsas-tmp": "404 text/html; charset=utf-8",
	} {
		resp, err := http.Get(root + path)
		sitetest.Check(t, err)
		_ = resp.Body.Close()
		h := resp.Header
		if got := fmt.Sprint(resp.StatusCode, " ", h.Get("Content-Type")); got != want || !resp.Uncompressed ||
			h.Get("Access-Control-Allow-Origin") != "*" || h.Get("Cache-Control") != "no-cache" ||
			resp.StatusCode == 200 && h.Get("ETag") == "" {
			t.Errorf("%s: %s, gzip %v, %v", path, got, resp.Uncompressed, h)
		}
	}

	for _, shared := range []string{root, strings.TrimSuffix(root, "/"), root + "rsas"} {
		resp, err := http.Get(shared)
		sitetest.Check(t, err)
		_ = resp.Body.Close()
		if got := resp.Request.URL.String(); got != root+"rsas/" || resp.StatusCode != 200 {
			t.Errorf("%s leads to %s: %s", shared, got, resp.Status)
		}
	}

	follow := "rsas-verify --pin k1.pub --state state --max-age 1h " + root
	got := w.sh(follow + "; sleep 1; : > access.log; " + follow + "; sleep 1; " +
		items(150, 160) + pack + "; " + follow + "; sleep 0.1")
	if got != w.sh("rsas-verify --pin k1.pub --max-age 1h public") || lineCount(got) != 160 {
		t.Errorf("followed %d records", lineCount(got))
	}
	if log := w.sh("cut -d ' ' -f 7,9 access.log"); log != "/news/rsas/feed.json 304\n/news/rsas/feed.json 200\n" {
		t.Errorf("requests:\n%s", log)
	}
}

func TestSystemdUnits(t *testing.T) {
	t.Parallel()
	need(t, "systemd-analyze")
	w := newPublication(t, "")
	w.useExampleFeeds()
	script, err := exec.LookPath("rsas-publish")
	sitetest.Check(t, err)
	service := example(t, "rsas-publish.service", "/usr/local/bin/rsas-publish", script, "/srv/rsas", w.dir)
	w.write("rsas-publish.service", service)
	w.write("rsas-publish.timer", example(t, "rsas-publish.timer"))
	r := w.expect("systemd-analyze verify ./rsas-publish.service ./rsas-publish.timer", 0, "")
	if strings.Contains(r.stderr, "rsas-publish") {
		t.Error(r.stderr)
	}
	setting := func(name string) string {
		_, rest, _ := strings.Cut(service, "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	if setting("Environment") != "RSAS_CACHE=/var/lib/"+setting("StateDirectory") {
		t.Error("the outbox is not in the unit's state directory")
	}
	r = w.expect(setting("ExecStart"), 0, "")
	if r.stderr != "" || lineCount(w.sh("rsas-verify --pin k1.pub public")) != 4 {
		t.Errorf("all is well, and yet: %s", r.stderr)
	}
}

func TestCrontabSpeaksOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	w.useExampleFeeds()
	server := httptest.NewServer(http.FileServer(http.Dir(w.path("public"))))
	defer server.Close()
	crontab := example(t, "crontab", "/srv/rsas", w.dir, "https://example.org/news", server.URL)
	jobs := regexp.MustCompile(`(?m)^\d+ \* \* \* \* (.*)`).FindAllStringSubmatch(crontab, -1)
	mail := func(job int) string { r := w.try(jobs[job][1]); return r.stdout + r.stderr }
	if got := mail(0) + mail(1); got != "" || lineCount(w.sh("rsas-verify --pin k1.pub public")) != 4 {
		t.Errorf("all is well, and yet: %s", got)
	}
	w.useFeedOf("Before")
	mail(0)
	w.useFeedOf("After")
	if first, second := mail(0), mail(0); !strings.Contains(first, "possible gap") || second != "" {
		t.Errorf("a gap: %q, and then %q", first, second)
	}
	w.sh(`rm -r a.xml watch; jq -c '.generated_at = "2020-01-01T00:00:00Z"' public/rsas/feed.json |
		rsas-sign --key k1.key > old; mv old public/rsas/feed.json`)
	failing, stale := mail(0), mail(1)
	if !strings.Contains(failing, "no source's latest poll") || !strings.Contains(stale, "stale") {
		t.Errorf("alerts: %q, %q", failing, stale)
	}
}

func TestMakefileOfStages(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	w.useExampleFeeds()
	const run = `make -f "$REPO/examples/stages.mk"`
	w.expect(run, 0, "appended 4 records")
	w.expect(run, 0, "appended 0 records")
	w.expect("rm -r feeds; cp -R public before; "+run, 2, "no source")
	w.sh("diff -r before public")

	w.useFeedOf("Previewed")
	w.sh(run + " work/minted.ndjson; grep -q Previewed work/minted.ndjson; diff -r before public")
	for _, title := range []string{"Unsigned", "Unsigned too"} {
		w.useFeedOf(title)
		w.expect(run+" KEY=lost.key", 2, "lost.key")
	}
	w.useFeedOf("Current")
	w.sh(run + "; grep -q Current work/items.ndjson; grep -q Current work/signed.ndjson")
	if got := w.sh(titles + " | tail -n +5"); got != "Unsigned\nUnsigned too\nCurrent\n" {
		t.Errorf("published %q", got)
	}
	w.sh(run + "; test $(wc -l < work/runs) = 1")
}

const titles = "rsas-verify --pin k1.pub public | jq -r .title"

// useFeedOf gives the workspace a feeds.toml of one item.
func (w *workspace) useFeedOf(title string) {
	w.write("feeds.toml", "[[source]]\nid = 'a'\nurl = 'a.xml'\n")
	w.write("a.xml", "<rss><channel><item><guid>"+title+"</guid><title>"+title+"</title></item></channel></rss>")
}

func TestShardKeepsWhatWasNotPublished(t *testing.T) {
	t.Parallel()
	need(t, "parallel", "flock")
	w := newPublication(t, "")
	const run = `HOME=$PWD "$REPO/examples/publish-sharded.sh" "$PWD/feeds.toml" public `
	w.useFeedOf("Seen once")
	w.expect(run+"lost.key : :", 2, "lost.key")
	w.useFeedOf("Current")
	w.sh(run + "k1.key : :")
	if got := w.sh(titles + `; find . "$RSAS_CACHE" -path '*/outbox/*'`); got != "Seen once\nCurrent\n" {
		t.Errorf("published, or still waiting: %q", got)
	}
	// The shard that has no source does not make the site look alive.
	w.expect("rm a.xml; cp -R public before; "+run+"k1.key : :", 1, "no source")
	w.sh("diff -r before public")
}

// TestShards fetches two shards here and two over ssh.
func TestShards(t *testing.T) {
	t.Parallel()
	need(t, "parallel", "flock", "sshd", "ssh")
	w, address := newPublication(t, ""), freeAddress(t)
	sshd, _ := exec.LookPath("sshd")
	w.write("sshd.conf", fmt.Sprintf("ListenAddress %s\nHostKey %s\nAuthorizedKeysFile %[2]s.pub\n"+
		"StrictModes no\nPidFile none\nSetEnv RSAS_CACHE=%s\n", address, w.path("id"), w.path("remote-cache")))
	w.write("ssh", fmt.Sprintf("#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; shift\necho >> %s/logins\n"+
		"exec ssh -q -F none -i %[1]s/id -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "+
		"ssh://%s -- \"PATH=$PATH;\" \"$@\"\n", w.dir, address))
	w.sh(`chmod +x ssh; ssh-keygen -q -t ed25519 -N '' -f id; [ "$(id -u)" != 0 ] || mkdir -p /run/sshd`)
	w.start(sshd+" -D -e -f sshd.conf", address)

	registry := "[[source]]\nid = 'off'\nurl = 'off.xml'\ndisabled = true\n"
	for host := range 12 {
		server := httptest.NewServer(http.FileServer(http.Dir(repo + "/examples/feeds")))
		defer server.Close()
		for _, feed := range []string{"kiln.atom", "orchard.json", "missing"} {
			registry += fmt.Sprintf("[[source]]\nid = '%d-%s'\nurl = '%s/%[2]s'\n", host, feed, server.URL)
		}
	}
	w.write("feeds.toml", registry)
	const sharded = `HOME=$PWD PARALLEL_SSH=${SSH:-$PWD/ssh} ` +
		`"$REPO/examples/publish-sharded.sh" "$PWD/feeds.toml" public `
	w.sh(`cp -R public one; RSAS_CACHE=$PWD/one-cache rsas-publish feeds.toml one k1.key`)
	w.expect(sharded+"lost.key : a : b", 2, "lost.key")
	const waiting = "find remote-cache -path '*/outbox/*'"
	before := w.sh(waiting)
	w.expect("SSH=false; "+sharded+"k1.key : a : b", 1, "shard 2 on a failed")
	if before == "" || w.sh(waiting) != before {
		t.Errorf("a machine that was down had %q waiting, and has %q", before, w.sh(waiting))
	}
	if left := w.sh(sharded + "k1.key : a : b; test -s logins; " + waiting); left != "" {
		t.Errorf("published, and still waiting:\n%s", left)
	}
	describe := func(site string) string {
		return w.sh(fmt.Sprintf(`rsas-verify --pin k1.pub --jq 'del(.observed_at, .sig)' %s | sort
			jq -c '.sources[] | del(.last_success_at)' %[1]s/rsas/sources.json`, site))
	}
	if one, four := describe("one"), describe("public"); one != four || lineCount(one) != 12*3+37 {
		t.Errorf("one shard:\n%s\nfour:\n%s", one, four)
	}
	w.expect("SSH=false; "+sharded+"k1.key : a : b", 1, "shard 4 on b failed")
	if describe("one") != describe("public") {
		t.Error("a machine that was down changed the list of sources")
	}
	w.sh("sed -i 1,4d feeds.toml; " + sharded + "k1.key : a : b")
	if got := w.sh(`jq -r '.sources[] | select(.status == "removed") | .id' public/rsas/sources.json`); got != "off\n" {
		t.Errorf("removed: %q", got)
	}
	hosts := w.sh(`for i in 1 2 3 4; do rsas-fetch --shard $i/4 --report r feeds.toml > /dev/null
		jq -r '.feed_url // empty' r | cut -d / -f 3 | sort -u; done`)
	if lineCount(hosts) != 12 {
		t.Errorf("a host is in two shards:\n%s", hosts)
	}
}
