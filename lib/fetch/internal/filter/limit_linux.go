//go:build !race

package filter

import (
	"fmt"
	"os"
	"syscall"
)

// limitAddresses makes the kernel refuse much more than maxMemory. It is needed
// beside [watch], which the collector can hold up while one step fills a huge
// value.
func limitAddresses() {
	const slack = 128 << 20 // Go reserves addresses 64 MiB at a time
	var pages uint64
	status, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(status), &pages); err == nil {
		size := pages*uint64(os.Getpagesize()) + maxMemory + slack
		var limit syscall.Rlimit
		if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) == nil && size < limit.Cur {
			limit.Cur = size
			_ = syscall.Setrlimit(syscall.RLIMIT_AS, &limit)
		}
	}
}
