// Package spool holds a run of bytes that may be too large for memory.
package spool

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/rsas-feed/rsas/lib/diag"
)

// Buffer keeps what is written to it in memory up to a limit, and from then on
// in a temporary file that does not outlive the process.
type Buffer struct {
	limit int

	mu     sync.Mutex
	memory []byte
	file   *os.File
	writer *bufio.Writer
	size   int64
}

// New returns a Buffer that keeps up to limit bytes in memory.
func New(limit int) *Buffer { return &Buffer{limit: limit} }

// Size returns the number of bytes written.
func (b *Buffer) Size() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size
}

// Grow makes room for n bytes in an empty Buffer, if they would stay in memory.
func (b *Buffer) Grow(n int64) {
	if n > 0 && n <= int64(b.limit) {
		b.memory = make([]byte, 0, n+1)
	}
}

// Take returns all the contents, for the caller to own. It is the last use of
// the Buffer before Close.
func (b *Buffer) Take() ([]byte, error) {
	if b.file == nil {
		return b.memory, nil
	}
	return b.Bytes(0, b.size)
}

// Write implements [io.Writer].
func (b *Buffer) Write(p []byte) (int, error) {
	if _, err := b.Append(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Append writes p and returns the offset at which it starts. After an error,
// the Buffer is as it was, or else fails every later read and write.
func (b *Buffer) Append(p []byte) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	offset, end := b.size, b.size+int64(len(p))
	if b.file == nil && end <= int64(b.limit) {
		if cap(b.memory) < int(end) { // append alone would grow by quarters, and copy far more
			b.memory = append(make([]byte, 0, min(2*int(end), b.limit)), b.memory...)
		}
		b.memory = append(b.memory, p...)
	} else if err := b.spill(p); err != nil {
		return 0, explain(err)
	}
	b.size = end
	return offset, nil
}

// spill writes what is in memory, and then p, to the file.
func (b *Buffer) spill(p []byte) error {
	if b.file == nil {
		f, err := os.CreateTemp("", "rsas-")
		if err != nil {
			return err
		}
		_ = os.Remove(f.Name()) // Windows refuses; there Close removes it
		b.file, b.writer = f, bufio.NewWriterSize(f, 64<<10)
		_, _ = b.writer.Write(b.memory) // after an error, every later write and flush fails too
		b.memory = nil
	}
	_, err := b.writer.Write(p)
	return err
}

// Reader returns a reader of everything written so far.
func (b *Buffer) Reader() (*io.SectionReader, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file == nil {
		return io.NewSectionReader(bytes.NewReader(b.memory), 0, b.size), nil
	}
	return io.NewSectionReader(b.file, 0, b.size), explain(b.writer.Flush())
}

// Bytes returns n bytes from offset. They may share the Buffer's memory.
func (b *Buffer) Bytes(offset, n int64) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file == nil {
		return b.memory[offset : offset+n : offset+n], nil
	}
	p := make([]byte, n, n+1) // a parser can add a terminator without copying
	err := b.writer.Flush()
	if err == nil {
		_, err = b.file.ReadAt(p, offset)
	}
	return p, explain(err)
}

// File returns the contents as a file positioned at its start, for another
// process to read. Nothing may be written afterwards.
func (b *Buffer) File() (*os.File, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.spill(nil)
	if err == nil {
		err = b.writer.Flush()
	}
	if err == nil {
		_, err = b.file.Seek(0, io.SeekStart)
	}
	return b.file, explain(err)
}

// Close discards the contents.
func (b *Buffer) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
	return nil
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return diag.Hint(fmt.Errorf("using a temporary file: %w", err), "set TMPDIR to a directory with room")
}
