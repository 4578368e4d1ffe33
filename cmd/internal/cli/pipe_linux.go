package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets the stages of a pipeline run longer without waiting for each
// other. It fails harmlessly on anything but a pipe.
func widenPipe(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, 1<<20) }
