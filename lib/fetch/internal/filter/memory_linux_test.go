//go:build !race

package filter

import (
	"syscall"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

func TestHugeValueNeverBecomesResident(t *testing.T) {
	for range 10 {
		if _, _, err := apply(t, two, time.Hour, `.title = "x" * 1000000000`); err == nil {
			t.Fatal("no error")
		}
	}
	var usage syscall.Rusage
	sitetest.Check(t, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	if kilobytes := usage.Maxrss; kilobytes > 500<<10 {
		t.Errorf("a worker held %d MiB", kilobytes>>10)
	}
}
