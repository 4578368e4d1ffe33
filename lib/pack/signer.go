package pack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/rsas-feed/rsas/lib/internal/ordered"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Signer signs a site's own documents.
type Signer interface {
	// Public returns the key. Its kid may be unknown.
	Public() keys.Public
	// Sign returns the documents in canonical form, each with its signature.
	Sign(documents []wire.SigningInput) ([][]byte, error)
}

// KeySigner signs with a key in memory.
type KeySigner struct{ Key keys.Private }

// Public implements [Signer].
func (s KeySigner) Public() keys.Public { return s.Key.Public }

// Sign implements [Signer].
func (s KeySigner) Sign(documents []wire.SigningInput) ([][]byte, error) {
	sign := func(document wire.SigningInput) []byte { return document.Sign(s.Key) }
	return slices.Collect(ordered.Map(slices.Values(documents), 2*runtime.GOMAXPROCS(0), sign)), nil
}

// CommandSigner signs through a command that behaves like rsas-sign, and
// believes nothing that comes back until it has checked it.
type CommandSigner struct {
	// Run gives the command its input, and returns what it printed.
	Run func(input io.Reader) ([]byte, error)
	Pin keys.Public
}

// Public implements [Signer].
func (s CommandSigner) Public() keys.Public { return s.Pin }

// Sign implements [Signer].
func (s CommandSigner) Sign(documents []wire.SigningInput) ([][]byte, error) {
	all, err := s.run(documents)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSignCommand, err)
	}
	return all, nil
}

func (s CommandSigner) run(sent []wire.SigningInput) ([][]byte, error) {
	var in bytes.Buffer
	for _, document := range sent {
		in.Write(document.Bytes)
		in.WriteByte('\n')
	}
	out, err := s.Run(&in)
	if err != nil {
		return nil, fmt.Errorf("the command failed: %w", err)
	}
	isBlank := func(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }
	lines := slices.DeleteFunc(slices.Collect(bytes.Lines(out)), isBlank)
	if len(lines) != len(sent) {
		return nil, fmt.Errorf("the command was given %d lines and printed %d", len(sent), len(lines))
	}
	ring := wire.NewKeyring(s.Pin)
	for i, line := range lines {
		o, err := wire.ParseObject(line)
		if err == nil {
			_, err = ring.Verify(o)
		}
		if err == nil && !bytes.Equal(o.AppendWithout(nil, "sig"), sent[i].Bytes) {
			err = errors.New("it is not the document that was sent")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of the command's output: %w", i+1, err)
		}
		lines[i] = o.Bytes
	}
	return lines, nil
}
