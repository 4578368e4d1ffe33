package shell

import (
	"os"
	"os/exec"
	"syscall"
)

// command gives cmd.exe the line as it was typed. Go would escape its quotes
// with backslashes, which cmd.exe does not undo. With /S it takes off just the
// outer pair of quotes, and /D skips the user's AutoRun commands.
func command(line string) *exec.Cmd {
	cmd := exec.Command("cmd")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /D /S /C "` + line + `"`}
	return cmd
}

// job has nothing to do: Windows gives Ctrl-C to every process on the console.
type job struct{}

func start(cmd *exec.Cmd) (job, error) { return job{}, cmd.Start() }
func (job) signal(os.Signal)           {}
func (job) waitForRest()               {}
func raise(os.Signal)                  {}
