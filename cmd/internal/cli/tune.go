package cli

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no real memory.
var ballast []byte

// tune suits the process to streaming. The tools hold little and allocate much,
// so by default the collector would run every few megabytes; and a heap that is
// large, as when a million records are packed, would be allowed to double.
func tune() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(50)
		ballast = make([]byte, 48<<20)
	}
}

// KeepMemoryUnder makes the collector work harder near a size in MiB. It is for
// tools whose memory does not grow with their input, and is not a hard limit.
func KeepMemoryUnder(size int64) {
	if ballast != nil {
		debug.SetMemoryLimit(size<<20 + int64(len(ballast)))
	}
}
