package cmd_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

func freeAddress(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	sitetest.Check(t, err)
	defer l.Close()
	return l.Addr().String()
}

// start runs a server until the test ends, and waits for it to listen.
func (w *workspace) start(command, address string) {
	w.t.Helper()
	cmd := w.command("exec " + command + " > server.log 2>&1")
	sitetest.Check(w.t, cmd.Start())
	w.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for range 600 {
		if c, err := net.Dial("tcp", address); err == nil {
			_ = c.Close()
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	w.t.Fatalf("%s did not start: %s", command, readFile(w.t, w.path("server.log")))
}

// example returns a file from examples/ with some of its text replaced.
func example(t *testing.T, name string, oldNew ...string) string {
	t.Helper()
	text := readFile(t, repo, "examples", name)
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(text, oldNew[i]) {
			t.Fatalf("examples/%s no longer has %q", name, oldNew[i])
		}
	}
	return strings.NewReplacer(oldNew...).Replace(text)
}

// useExampleFeeds gives the workspace a feeds.toml of four items.
func (w *workspace) useExampleFeeds() {
	w.sh(`cp -R "$REPO/examples/feeds" "$REPO/examples/feeds.toml" .`)
}
