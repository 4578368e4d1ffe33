package pack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Signer signs a site's own documents.
type Signer interface {
	// Public returns the key. Its kid may be unknown.
	Public() keys.Public
	// Sign returns the document in canonical form, with its signature.
	Sign(document wire.SigningInput) ([]byte, error)
}

// KeySigner signs with a key in memory.
type KeySigner struct{ Key keys.Private }

// Public implements [Signer].
func (s KeySigner) Public() keys.Public { return s.Key.Public }

// Sign implements [Signer].
func (s KeySigner) Sign(document wire.SigningInput) ([]byte, error) { return document.Sign(s.Key), nil }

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
func (s CommandSigner) Sign(document wire.SigningInput) ([]byte, error) {
	out, err := s.Run(bytes.NewReader(slices.Concat(document.Bytes, []byte("\n"))))
	if err != nil {
		return nil, fmt.Errorf("%w failed: %w", ErrSignCommand, err)
	}
	if len(bytes.TrimSpace(out)) == 0 {
		return nil, fmt.Errorf("%w printed nothing", ErrSignCommand)
	}
	o, err := wire.ParseObject(out)
	if err == nil {
		_, err = wire.NewKeyring(s.Pin).Verify(o)
	}
	if err == nil && !bytes.Equal(o.AppendWithout(nil, "sig"), document.Bytes) {
		err = errors.New("it is not the document that was sent")
	}
	if err != nil {
		return nil, fmt.Errorf("the output of %w: %w", ErrSignCommand, err)
	}
	return o.Bytes, nil
}
