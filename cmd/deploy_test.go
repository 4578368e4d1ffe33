package cmd_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func TestDeployOrderAndHeaders(t *testing.T) {
	t.Parallel()
	b := newRemote(t, "s3")
	b.sh(items(0, 120) + pack + "; echo private > public/notes.txt; " + deploy)
	b.sh("echo theirs > " + stored + "/other.txt")
	b.reset(nil)
	b.sh(items(120, 340) + pack + "; " + deploy)
	const forever = " public, max-age=31536000, immutable"
	want := []string{
		"PUT rsas/archive/00001.json" + forever, "PUT rsas/archive/00002.json" + forever,
		"PUT rsas/archive/00003.json no-cache", "PUT rsas/index.html public, max-age=60", "PUT rsas/feed.json no-cache",
	}
	if got := b.reset(nil); !slices.Equal(strings.Split(got, "\n"), want) {
		t.Errorf("uploads:\n%s", got)
	}
	b.expect("find public -type f -exec touch {} +; "+deploy, 0, "read back 0 files")
	if got := b.reset(nil); got != "" {
		t.Errorf("an unchanged site was uploaded:\n%s", got)
	}
	diff := b.try("diff -r public " + stored).stdout
	if diff != "Only in public: notes.txt\nOnly in "+stored+": other.txt\n" {
		t.Error(diff)
	}
}

func TestDeployInterrupted(t *testing.T) {
	t.Parallel()
	b := newRemote(t, "s3")
	b.sh(items(0, 120) + pack + "; " + deploy + "; " + items(120, 340) + pack)
	for _, file := range []string{"00002.json", "feed.json"} {
		b.reset(on("PUT", file, answer(http.StatusForbidden)))
		b.expect(deploy, 1, file+", and the host still has its earlier head")
		if n := b.count(); n != 120 {
			t.Fatalf("stopped at %s, a consumer got %d records", file, n)
		}
	}
	// Some stores that speak S3 take no conditions.
	b.reset(func(w http.ResponseWriter, r *http.Request, server http.Handler) bool {
		return r.Header.Get("If-Match") != "" && answer(http.StatusNotImplemented)(w, r, server)
	})
	b.sh(deploy + "; diff -r public " + stored)
}

func TestDeployRefusals(t *testing.T) {
	t.Parallel()
	b := newRemote(t, "s3")
	b.sh(items(0, 5) + pack + "; cp -R public old; " + items(5, 120) + pack + "; " + deploy)
	refused := func(script string, f fault, message string) {
		t.Helper()
		b.reset(f)
		b.expect(script, 1, message)
		if changes := b.reset(nil); changes != "" {
			t.Errorf("%s:\n%s", script, changes)
		}
	}
	refused("rsas-deploy old store:news/site", nil, "does not extend")
	refused("rsas-deploy public store:nwes/site", nil, `the bucket "nwes" does not exist`)
	refused("rsas-deploy public store:", nil, "names no bucket")
	refused(deploy, answer(http.StatusForbidden), "cannot list")
	refused(deploy, on("GET", "feed.json", answer(http.StatusForbidden)), "cannot read")
	refused(deploy, on("HEAD", "feed.json", answer(http.StatusNotFound)), "lists one thing")
	refused("rm public/rsas/archive/00000.json; "+deploy, nil, "00000.json is missing")
	refused("rsas-deploy nowhere store:news/site", nil, "not a site")
	r := b.expect("rsas-deploy old store,session_token=hush:nwes", 1, "does not exist")
	if strings.Contains(r.stderr, "hush") {
		t.Error(r.stderr)
	}
}

func TestDeployToADirectory(t *testing.T) {
	t.Parallel()
	need(t, "rclone")
	w := newPublication(t, "--page-size 2")
	const page, same = "rsas/archive/00000.json", "; diff -r public 'a copy'"
	w.sh(items(0, 5) + pack + "; mv public/" + page + ` moved; ln -s "$PWD/moved" public/` + page)
	if got := w.sh("umask 077; rsas-deploy public 'a copy'; find 'a copy' -type l -o ! -perm -004" + same); got != "" {
		t.Errorf("a web server could not read:\n%s", got)
	}
	damage := "sed s/Item/Itex/ moved > 'a copy/" + page + "'; "
	w.expect(damage+"rsas-deploy public 'a copy'"+same, 0, "warning: replaced "+page)
	w.expect(damage+"touch -r moved 'a copy/"+page+"'; rsas-deploy --check-all public 'a copy/'"+same, 0, "replaced")
}

func TestDeployWhateverRcloneIsToldByItsVariables(t *testing.T) {
	t.Parallel()
	b := newRemote(t, "s3")
	const noisy = "RCLONE_PROGRESS=true RCLONE_EXCLUDE='*.json' RCLONE_MAX_DEPTH=1 RCLONE_DIRS_ONLY=true " +
		"RCLONE_IMMUTABLE=true RCLONE_INTERACTIVE=true RCLONE_LOG_FILE=log RCLONE_MAX_AGE=1ms RCLONE_VERBOSE=2 "
	const same = "; test ! -e log; diff -r public " + stored
	b.sh(items(0, 1) + pack + "; " + noisy + deploy + same)
	// A backend's own variables are all that names this remote.
	b.sh(items(1, 2) + pack + "; RCLONE_ALIAS_REMOTE=store:news " + noisy + "rsas-deploy public :alias:site" + same)
	b.reset(nil)
	b.expect(items(2, 3)+pack+"; RCLONE_DRY_RUN=true "+deploy, 1, "no dry run")
	if changes := b.reset(nil); changes != "" {
		t.Error(changes)
	}
}

func TestDeployWithAnEncryptedConfiguration(t *testing.T) {
	t.Parallel()
	need(t, "rclone")
	w := newPublication(t, "")
	w.env = append(w.env, "RCLONE_CONFIG="+w.path("rclone.conf"))
	w.write("rclone.conf", "[host]\ntype = local\n")
	w.sh("rclone config encryption set --password-command 'echo invented'")
	w.expect("rsas-deploy public host:a", 1, "hint: put the password in RCLONE_CONFIG_PASS")
	w.expect("RCLONE_CONFIG_PASS=wrong rsas-deploy public host:a", 1, "no password that opens it")
	w.sh("RCLONE_CONFIG_PASS=invented rsas-deploy public host:a; diff -r public a")
	w.sh("RCLONE_PASSWORD_COMMAND='echo invented' rsas-deploy public host:b; diff -r public b")
}

func TestDeployNeedsARecentRclone(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	w.sh(`mkdir bin; cp "$(command -v rsas-deploy)" bin`)
	const run = "PATH=$PWD/bin; rsas-deploy public copy"
	w.expect(run, 1, "rclone is not installed; nothing was uploaded\nrsas-deploy: hint: get rclone 1.72 or later")
	w.write("bin/rclone", "#!/bin/sh\necho rclone v1.71.2\n")
	w.expect("chmod +x bin/rclone; "+run, 1, "rclone 1.71 is too old")
	w.write("bin/rclone", "#!/bin/sh\necho rclone 1.71.2-DEV\n") // a build may leave out the v
	w.expect("chmod +x bin/rclone; "+run, 1, "rclone 1.71 is too old")
	w.expect("rsas-deploy public", 2, "give a SITE and a REMOTE")
}

func TestDeployToWebDAV(t *testing.T) {
	t.Parallel()
	b := newRemote(t, "webdav")
	const same = "; diff -r public " + stored
	b.sh(items(0, 1) + pack + "; " + deploy + same)
	// The new title makes files of the same size.
	b.sh(`echo '{"type":"heartbeat"}' | rsas-pack --site public --key k1.key --title "RSAS publicatiom"; ` + deploy + same)

	b.sh(items(1, 2) + pack)
	b.reset(on("PUT", "feed.json", answer(http.StatusServiceUnavailable)))
	b.env = append(b.env, "RCLONE_LOW_LEVEL_RETRIES=1") // each costs a second
	b.expect(deploy, 1, "still has its earlier head")
	if n := b.count(); n != 1 {
		t.Errorf("after a failed PUT, a consumer got %d records", n)
	}
	b.reset(on("MOVE", "feed.json", answer(http.StatusServiceUnavailable)))
	b.expect(deploy, 1, "still has its earlier head")
	if n := b.count(); n != 1 {
		t.Errorf("after a failed MOVE, a consumer got %d records", n)
	}
	b.reset(on("PUT", "feed.json", once(answer(http.StatusServiceUnavailable))))
	b.sh(deploy + same)
}

func TestDeployReadsBack(t *testing.T) {
	t.Parallel()
	b := newRemote(t, "webdav")
	mangle := func(_ http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte("Item"), []byte("Itex"), 1)))
		return false
	}
	b.reset(on("PUT", "00000.json", mangle))
	b.expect(items(0, 1)+pack+"; "+deploy, 1, "the host has no head, so consumers cannot read it: the file does not read")
	b.reset(nil)
	b.sh(deploy)

	b.reset(on("PUT", "feed.json", mangle))
	b.expect(items(1, 2)+pack+"; "+deploy, 1, "still has its earlier head")
	// The head is moved into place, but the answer is lost.
	b.reset(on("MOVE", "feed.json", func(w http.ResponseWriter, r *http.Request, server http.Handler) bool {
		server.ServeHTTP(httptest.NewRecorder(), r)
		return answer(http.StatusBadGateway)(w, r, server)
	}))
	b.sh(deploy + "; diff -r public " + stored)
	if changes := b.reset(nil); strings.Contains(changes, " rsas/feed.json") {
		t.Errorf("the live head was written in place:\n%s", changes)
	}

	// The server removes the old head, and then fails to move the new one.
	b.reset(on("MOVE", "feed.json", func(w http.ResponseWriter, r *http.Request, server http.Handler) bool {
		server.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodDelete, "/news/site/rsas/feed.json", nil))
		return answer(http.StatusInternalServerError)(w, r, server)
	}))
	b.sh(items(2, 3) + pack + "; " + deploy + "; diff -r public " + stored)
}

// TestDeployRace has another machine deploy a fork while the first upload is on its way.
func TestDeployRace(t *testing.T) {
	for _, kind := range []string{"s3", "webdav"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			b := newRemote(t, kind)
			b.sh(items(0, 1) + pack + "; " + deploy + "; mkdir other; cp -R public k1.key other; " + items(1, 2) + pack)
			b.sh("cd other; export RSAS_CACHE=$PWD/cache; " + strings.Replace(items(7, 9), "Item", "Fork", 1) + pack)
			var started atomic.Bool
			b.reset(on("PUT", "00000.json", func(http.ResponseWriter, *http.Request, http.Handler) bool {
				if !started.Swap(true) {
					b.try("cd other; " + deploy)
				}
				return false
			}))
			b.expect(deploy, 1, "changed during the upload")
			b.sh("diff -r other/public " + stored)
		})
	}
}
