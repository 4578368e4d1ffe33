package spool_test

import (
	"path/filepath"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/spool"
)

func TestFailedWriteMovesNothing(t *testing.T) {
	dir := t.TempDir()
	b := spool.New(4)
	defer b.Close()
	_, _ = b.Append([]byte("abc"))
	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	if _, err := b.Append([]byte("lost")); err == nil {
		t.Fatal("wrote to a directory that does not exist")
	}
	t.Setenv("TMPDIR", dir)
	offset, _ := b.Append([]byte("de"))
	_, _ = b.Append([]byte("fghijk"))
	if got, err := b.Bytes(offset, 2); string(got) != "de" || err != nil || b.Size() != 11 {
		t.Errorf("read %q of %d bytes: %v", got, b.Size(), err)
	}
}
