package shell

import (
	"io"
	"runtime"
	"strings"
	"testing"
)

func TestQuotesReachTheShellAsTyped(t *testing.T) {
	want := "a  b"
	if runtime.GOOS == "windows" { // whose echo prints its quotes
		want = `"a  b"`
	}
	out, err := Command(`echo "a  b"`, io.Discard).Output()
	if err != nil || strings.TrimSpace(string(out)) != want {
		t.Errorf("printed %q: %v", out, err)
	}
}
