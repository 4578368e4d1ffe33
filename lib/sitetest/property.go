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
	Check(t, flag.Set("rapid.seed", cmp.Or(os.Getenv("SEED"), "1")))
	Check(t, flag.Set("rapid.checks", strconv.Itoa(cases)))
	Check(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}
