package sitetest

import (
	"cmp"
	"flag"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on a number of cases. They are the same on every
// run, unless $SEED gives another seed. It must not be used in parallel tests.
func Property(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	if testing.Short() {
		cases = cases/5 + 1
	}
	for name, value := range map[string]string{"seed": cmp.Or(os.Getenv("SEED"), "1"), "checks": strconv.Itoa(cases), "nofailfile": "true"} {
		Check(t, flag.Set("rapid."+name, value))
	}
	rapid.Check(t, property)
}
