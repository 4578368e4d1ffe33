package ndjson_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

func read(input string) (got []string, err error) {
	err = ndjson.Process(strings.NewReader(input), func(lines []ndjson.Line) ([]ndjson.Line, error) { return lines, nil },
		func(lines []ndjson.Line) error {
			for _, line := range lines {
				got = append(got, fmt.Sprintf("%d:%s", line.Number, line.Text))
			}
			return nil
		})
	return got, err
}

func TestLinesKeepOrderAndNumber(t *testing.T) {
	var input strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&input, " %d\u2028\r\n\n", i)
	}
	got, err := read("\ufeff" + input.String() + "last")
	if err != nil || len(got) != 20_001 || got[20_000] != "40001:last" {
		t.Fatalf("%d lines, %v", len(got), err)
	}
	for i, line := range got[:20_000] {
		if line != fmt.Sprintf("%d:%d\u2028", 2*i+1, i) {
			t.Fatalf("line %d is %q", i, line)
		}
	}
}

func TestLineLimit(t *testing.T) {
	if got, err := read(strings.Repeat("x", ndjson.MaxLine) + "\r\n"); err != nil || len(got) != 1 {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := read(
		"a\n" + strings.Repeat("x", ndjson.MaxLine+3),
	); err == nil ||
		err.Error() != "line 2: longer than the limit of 16 MiB" {
		t.Errorf("past the limit: %v", err)
	}
}
