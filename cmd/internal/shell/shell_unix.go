//go:build unix

package shell

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func command(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

// job is a shell with the processes that it starts.
type job struct {
	shell *os.Process
	// ownGroup is set if they are a process group, apart from this process.
	ownGroup bool
}

// start gives cmd a process group, so that a signal reaches all of it: a shell
// passes none on. At a terminal it stays in ours, since only the foreground
// group may ask for a password, and Ctrl-C reaches all of that group anyway.
func start(cmd *exec.Cmd) (job, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !inForeground()}
	tie(cmd)
	err := cmd.Start()
	return job{cmd.Process, cmd.SysProcAttr.Setpgid}, err
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

func (j job) signal(s os.Signal) {
	if !j.ownGroup {
		_ = j.shell.Signal(s)
		return
	}
	_ = syscall.Kill(-j.shell.Pid, s.(syscall.Signal))
	_ = syscall.Kill(-j.shell.Pid, syscall.SIGCONT) // in case it was stopped
}

// waitForRest waits for the processes that the shell left behind.
func (j job) waitForRest() {
	group := syscall.Getpgrp()
	if j.ownGroup {
		group = j.shell.Pid
	}
	for {
		_, err := syscall.Wait4(-group, nil, 0, nil)
		if !errors.Is(err, syscall.ECHILD) {
			continue
		}
		if !j.ownGroup || syscall.Kill(-group, 0) != nil {
			return
		}
		time.Sleep(20 * time.Millisecond) // for those that are not our children
	}
}

func raise(s os.Signal) {
	_ = syscall.Kill(os.Getpid(), s.(syscall.Signal))
	time.Sleep(time.Second) // another thread may be the one to take it
}
