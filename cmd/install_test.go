package cmd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// bare removes our tools from a workspace's PATH, and gives it a git repository,
// origin.git, of the checkout as it stands.
func bare(t *testing.T) *workspace {
	need(t, "git")
	w := newWorkspace(t)
	if w.try(`git -C "$REPO" rev-parse --git-dir`).status != 0 {
		t.Skip("this is not a git checkout")
	}
	w.env = append(w.env, "PATH="+strings.Join(filepath.SplitList(os.Getenv("PATH"))[2:], ":"),
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@invalid",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@invalid", "MAKEFLAGS=")
	w.sh(`git init -q --bare origin.git; export GIT_DIR="$PWD/origin.git" GIT_WORK_TREE="$REPO"
		git symbolic-ref HEAD refs/heads/main; cd "$REPO"; git add --all; git commit -qm snapshot`)
	return w
}

const publishWith = `; rsas-sign --new-key k1.key > k1.pub; rsas-pack --init --site public --key k1.key
	rsas-publish "$REPO/examples/feeds.toml" public k1.key; rsas-verify --pin k1.pub public`

func TestMakePublishAndInstall(t *testing.T) {
	t.Parallel()
	w := bare(t)
	w.expect(`git clone -q "file://$PWD/origin.git" clone; cd clone; make publish`, 0, "appended 4 records")
	r := w.expect("cd clone; make publish; git status --short >&2", 0, "appended 0 records")
	if strings.Contains(r.stderr, "??") || !strings.Contains(r.stdout, "public/rsas/index.html") {
		t.Errorf("%+v", r)
	}
	w.expect("cd clone; make publish SITE=elsewhere", 2, "its site elsewhere does not")
	w.expect("cd clone; make publish KEY=other.key", 2, "its key other.key is missing")
	w.expect("cd clone; test ! -e elsewhere -a ! -e other.key; make publish SITE='../my site' KEY=../my.key",
		0, "appended 4 records")

	got := w.sh(`make -C clone install PREFIX="$PWD/usr" >&2; rm -rf clone; PATH=$PWD/usr/bin:$PATH` + publishWith)
	if lineCount(got) != 4 {
		t.Errorf("the installed tools gave %q", got)
	}
	need(t, "man")
	page := w.sh("MANWIDTH=80 man -l usr/share/man/man1/rsas-verify.1")
	if !strings.Contains(page, "SYNOPSIS") || !strings.Contains(page, "--extends FILE\n") {
		t.Error(page)
	}
}

func TestDist(t *testing.T) {
	if os.Getenv("RSAS_TEST_ALL") == "" {
		t.Skip("building for every system takes minutes; set RSAS_TEST_ALL=1")
	}
	t.Parallel()
	w := bare(t)
	w.sh(`git clone -q origin.git a; make -C a dist; cd a/dist; sha256sum -c SHA256SUMS
		test "$(unzip -Z1 rsas-*-windows-amd64.zip | sed -n 's,.*/bin/,,p')" = rsas-verify.exe`)
	if sums := readFile(t, w.path("a/dist/SHA256SUMS")); lineCount(sums) != 6 {
		t.Error(sums)
	}
	w.sh(`umask 077; git clone -q origin.git b; TZ=Asia/Tokyo make -C b dist TARGETS='linux/amd64 windows/amd64'
		cd a/dist; sha256sum -c ../../b/dist/SHA256SUMS`)
	got := w.sh(`mkdir usr
		tar -xzf a/dist/rsas-*-"$(go env GOOS)-$(go env GOARCH)".tar.gz -C usr --strip-components 1; rm -rf a b
		test "$(ls usr/share/man/man1 | wc -l)" = 7; PATH=$PWD/usr/bin:$PATH` + publishWith)
	if lineCount(got) != 4 {
		t.Errorf("the unpacked tools gave %q", got)
	}
}
