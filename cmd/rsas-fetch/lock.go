package main

import (
	"errors"

	"golang.org/x/sys/unix"
)

// lock takes the lock on an inherited file, calling busy if it must wait. The
// lock outlasts this process: it ends when the last holder of the file closes it.
func lock(fd uintptr, busy func()) error {
	err := unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		busy()
		err = unix.Flock(int(fd), unix.LOCK_EX)
	}
	return err
}
