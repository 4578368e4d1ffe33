//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// stderr returns a copy of standard error. Go ends a process whose descriptor 2
// is a closed pipe, and a run must not stop because nobody reads its messages.
func stderr() *os.File {
	fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 10)
	if err != nil {
		return os.Stderr
	}
	return os.NewFile(uintptr(fd), os.Stderr.Name())
}
