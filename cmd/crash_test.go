//go:build unix

package cmd_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// checkOnce checks that the site holds items 0 to n-1, each once, and no temporary file.
func (w *workspace) checkOnce(n int) {
	w.t.Helper()
	guids := strings.Fields(w.sh("rsas-verify --pin k1.pub --jq .guid public"))
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(guids)))); len(guids) != n || distinct != n {
		w.t.Errorf("%d records of %d items, want %d", len(guids), distinct, n)
	}
	if left := w.sh("find public -type f -name '.*'"); left != "" {
		w.t.Errorf("left behind: %s", left)
	}
}

// growing writes a feed with n items.
func (w *workspace) growing(n int) {
	w.write("feeds.toml", "[[source]]\nid = 's'\nurl = 'feed.json'\n")
	w.sh(items(0, n) +
		` | jq -s '{version: "https://jsonfeed.org/version/1", items: map({id: .guid, title})}' > feed.json`)
}

func TestKilledAtRandom(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "--page-size 4")
	const rounds, each = 40, 30
	const run = "rsas-fetch feeds.toml" + pack
	w.growing(each)
	start := time.Now()
	w.sh(run)
	usual, random := time.Since(start), rand.New(rand.NewPCG(1, 2))

	frozen := map[string]string{}
	for round := 2; round <= rounds; round++ {
		w.growing(round * each)
		cmd := w.command(run)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		sitetest.Check(t, cmd.Start())
		time.Sleep(time.Duration(random.Int64N(int64(2 * usual))))
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()

		if r := w.expect("rsas-verify -q --pin k1.pub public", 0, ""); r.stderr != "" {
			t.Fatalf("round %d: %s", round, r.stderr)
		}
		pages := sitetest.Files(t, w.path("public/rsas/archive"))
		for name, text := range frozen {
			if pages[name] != text {
				t.Fatalf("round %d: the frozen page %s changed", round, name)
			}
		}
		for name, text := range pages {
			if name[0] != '.' && strings.Contains(text, `"frozen":true`) {
				frozen[name] = text
			}
		}
	}
	w.sh(run)
	w.checkOnce(rounds * each)
}

func TestOverlappingRuns(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "--page-size 4")
	for round := 1; round <= 5; round++ {
		w.growing(round * 30)
		var runs sync.WaitGroup
		for _, run := range []string{"rsas-publish feeds.toml public k1.key", items(0, round*30-7) + pack} {
			for range 2 {
				runs.Go(func() {
					r := w.try(run)
					for r.status == 1 && strings.Contains(r.stderr, "mint again") {
						r = w.try(run)
					}
					if r.status != 0 || strings.Contains(r.stderr, "warning") {
						t.Errorf("%s: %+v", run, r)
					}
				})
			}
		}
		runs.Wait()
		w.checkOnce(round * 30)
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "--page-size 10")
	w.sh(items(0, 200) + " | rsas-mint --site public | rsas-sign --key k1.key > signed; cp -R public before")
	// The pages fit under this limit on file size, and the head does not.
	w.expect("trap '' XFSZ; ulimit -f 32; rsas-pack --site public --key k1.key < signed", 1, "the site is still valid")
	w.sh("diff -r before public; rsas-pack --site public --key k1.key < signed")
	w.checkOnce(200)
}

func TestConsumerKilledInItsHandler(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	const follow = "rsas-verify --pin k1.pub --state state public --exec "
	w.sh(items(0, 3) + pack + "; " + follow + "'cat >> got'; " + items(3, 5) + pack)
	w.try(follow + "'cat > lost; kill -9 $PPID'")
	w.sh(follow + "'cat >> got'; " + follow + "false")
	w.sh("rsas-verify --pin k1.pub public | cmp - got; tail -n 2 got | cmp - lost")
}
