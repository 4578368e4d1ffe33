//go:build unix && !linux

package main

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// taken reports whether all that was written to a pipe has been read.
//
// On macOS the size of a pipe's writing end is what is unread, but only while
// there is a reader. So a reader that has gone counts as not having read.
func taken(out *os.File, _ fs.FileMode) (bool, error) {
	info, err := out.Stat()
	if err != nil {
		return false, err
	}
	events, err := pollEvents(out)
	if events&(unix.POLLERR|unix.POLLHUP) != 0 {
		return false, unix.EPIPE
	}
	return info.Size() == 0, err
}
