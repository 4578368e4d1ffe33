package main

import (
	"io/fs"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// From ntifs.h.
const (
	filePipeLocalInformation = 24
	filePipeConnectedState   = 3
)

// pipeInformation is FILE_PIPE_LOCAL_INFORMATION.
type pipeInformation struct {
	_     [8]uint32
	state uint32
	_     uint32
}

// taken waits until all that was written to a pipe has been read, which is what
// FlushFileBuffers does there. A reader that has gone may have dropped the
// rest, so it counts as not having read.
func taken(out *os.File, _ fs.FileMode) (bool, error) {
	if err := out.Sync(); err != nil {
		return false, err
	}
	var info pipeInformation
	err := windows.NtQueryInformationFile(windows.Handle(out.Fd()), new(windows.IO_STATUS_BLOCK),
		(*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), filePipeLocalInformation)
	// Not every handle may be asked. The flush then has to do.
	if err == nil && info.state != filePipeConnectedState {
		return false, syscall.EPIPE
	}
	return true, nil
}
