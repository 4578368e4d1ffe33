package cmd_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs the transcripts in testdata/. Beside the usual commands,
// "sh STATUS SCRIPT" runs a shell script that must exit with that status.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("RSAS_CACHE", filepath.Join(env.WorkDir, "cache"))
			env.Setenv("REPO", repo)
			env.Setenv("NEW", "rsas-sign --new-key k1.key > k1.pub; rsas-pack --init --site public --key k1.key")
			env.Setenv("PACK", "rsas-sign --key k1.key | rsas-pack --site public --key k1.key")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"sh": func(ts *testscript.TestScript, _ bool, args []string) {
				status := 0
				err := ts.Exec("sh", "-ec", strings.Join(args[1:], " "))
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					status = exit.ExitCode()
				} else {
					ts.Check(err)
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("exit status %d, want %s", status, args[0])
				}
			},
		},
	})
}
