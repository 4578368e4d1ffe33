package shell

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// tie makes the processes that cmd leaves behind our children, so that they can
// be waited for, and has cmd told if this process is killed outright.
func tie(cmd *exec.Cmd) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
}
