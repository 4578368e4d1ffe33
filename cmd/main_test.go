// Package cmd_test runs the real binaries, scripts and examples.
package cmd_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// repo is the top of the checkout.
var repo, _ = filepath.Abs("..")

func TestMain(m *testing.M) {
	status, err := withTools(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// withTools runs the tests with freshly built tools first on PATH.
func withTools(m *testing.M) (int, error) {
	bin, err := os.MkdirTemp("", "rsas-bin-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(bin)
	builds := [][]string{{"-o", bin, "./..."}}
	if _, err := exec.LookPath("jq"); err != nil {
		builds = append(builds, []string{"-o", filepath.Join(bin, "jq"), "github.com/itchyny/gojq/cmd/gojq"})
	}
	for _, args := range builds {
		build := exec.Command("go", append([]string{"build"}, args...)...)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("building: %w\n%s", err, out)
		}
	}
	path := strings.Join([]string{bin, filepath.Join(repo, "scripts"), os.Getenv("PATH")}, string(os.PathListSeparator))
	if err := errors.Join(os.Setenv("PATH", path), os.Unsetenv("RSAS_KEY")); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// need skips a test if a program is not installed, unless $RSAS_TEST_ALL says
// that all of them should be.
func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("RSAS_TEST_ALL") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
}

// workspace is a directory in which shell commands run, with a cache of its own.
type workspace struct {
	t   *testing.T
	dir string
	env []string
}

func newWorkspace(t *testing.T) *workspace {
	dir := t.TempDir()
	return &workspace{
		t,
		dir,
		append(os.Environ(), "RSAS_CACHE="+filepath.Join(dir, "cache"), "REPO="+repo, "TMPDIR="+t.TempDir()),
	}
}

// newPublication is a workspace with k1.key, k1.pub and an empty site in public.
func newPublication(t *testing.T, initFlags string) *workspace {
	w := newWorkspace(t)
	w.sh("rsas-sign --new-key k1.key > k1.pub && rsas-pack --init --site public --key k1.key " + initFlags)
	return w
}

// pack is the rest of a pipeline that starts with items.
const pack = " | rsas-mint --site public | rsas-sign --key k1.key | rsas-pack --site public --key k1.key"

// items returns a command that prints the items numbered from first up to end.
func items(first, end int) string {
	return fmt.Sprintf(`jq -nc 'range(%d;%d) | {source: "s", guid: "g\(.)", title: "Item \(.)"}'`, first, end)
}

type result struct {
	stdout, stderr string
	status         int
}

func (w *workspace) command(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = w.dir, w.env
	return cmd
}

func (w *workspace) try(script string) result {
	var stdout, stderr bytes.Buffer
	cmd := w.command(script)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return result{stderr: err.Error(), status: -1}
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// sh runs a script that must succeed, and returns its output.
func (w *workspace) sh(script string) string {
	w.t.Helper()
	return w.expect(script, 0, "").stdout
}

// expect runs a script that must end with a status, having said something on stderr.
func (w *workspace) expect(script string, status int, message string) result {
	w.t.Helper()
	r := w.try(script)
	if r.status != status || !strings.Contains(r.stderr, message) {
		w.t.Fatalf("%s\nexit %d, want %d and %q on stderr:\n%s", script, r.status, status, message, r.stderr)
	}
	return r
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) write(name, text string) {
	w.t.Helper()
	sitetest.WriteFiles(w.t, w.dir, map[string]string{name: text})
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	sitetest.Check(t, err)
	return string(data)
}

func lineCount(text string) int { return strings.Count(text, "\n") }
