package main

import (
	"cmp"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// taken reports whether all that was written to a pipe or socket has been read.
// Node and ksh join programs with sockets.
func taken(out *os.File, mode fs.FileMode) (bool, error) {
	if mode&fs.ModeSocket != 0 {
		// A reader that closes its socket drops what is unread, and leaves an error to say so.
		unread, err := unix.IoctlGetUint32(int(out.Fd()), unix.SIOCOUTQ)
		events, pollErr := pollEvents(out)
		if events&unix.POLLERR != 0 {
			return false, unix.EPIPE
		}
		return unread == 0, cmp.Or(err, pollErr)
	}
	// A pipe keeps what is unread, so the count is final once the reader has gone.
	events, pollErr := pollEvents(out)
	unread, err := unix.IoctlGetUint32(int(out.Fd()), unix.TIOCINQ)
	if unread > 0 && events&unix.POLLERR != 0 {
		return false, unix.EPIPE
	}
	return unread == 0, cmp.Or(err, pollErr)
}
