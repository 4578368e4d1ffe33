//go:build unix

package cli

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// setPipeSize is F_SETPIPE_SZ, which only Linux has.
const setPipeSize = 1031

// streams readies standard output and standard error for a pipeline.
func streams() (stdout, stderr *os.File) {
	if runtime.GOOS == "linux" {
		// The stages then run longer without waiting for each other. It fails harmlessly on anything but a pipe.
		_, _ = unix.FcntlInt(os.Stdout.Fd(), setPipeSize, 1<<20)
	}
	// Go ends a process whose descriptor 2 is a closed pipe, and a run must not
	// stop because nobody reads its messages. So they go to a copy.
	fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 10)
	if err != nil {
		return os.Stdout, os.Stderr
	}
	return os.Stdout, os.NewFile(uintptr(fd), os.Stderr.Name())
}
