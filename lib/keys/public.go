// Package keys reads, writes and makes Ed25519 keys, and names each by a kid.
// No error from it quotes private key material.
package keys

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/textfile"
)

const (
	// DefaultKid names a key that was given no other name.
	DefaultKid = "k1"

	prefix  = "ed25519:"
	maxFile = 64 << 10
)

const kidCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

// CheckKid fails unless kid can name a key.
func CheckKid(kid string) error {
	if kid == "" || len(kid) > 64 || strings.Trim(kid, kidCharacters) != "" {
		return fmt.Errorf("kid %.80q is not 1 to 64 letters, digits, dots, dashes and underscores", kid)
	}
	return nil
}

// Encode writes a binary value as unpadded base64url.
func Encode(b []byte) string { return base64.RawURLEncoding.EncodeToString(b) }

// Decode fills dst from text, which must be the one spelling that [Encode] gives.
func Decode(dst, text []byte) error {
	// The length test also refuses line breaks, which the decoder would skip.
	if len(text) == base64.RawURLEncoding.EncodedLen(len(dst)) {
		if n, err := strict.Decode(dst, text); err == nil && n == len(dst) {
			return nil
		}
	}
	return fmt.Errorf("not %d bytes of strict unpadded base64url", len(dst))
}

var strict = base64.RawURLEncoding.Strict()

// Public is a public key that is safe to verify with. With an empty Kid it
// matches any kid.
type Public struct {
	Kid string
	Key ed25519.PublicKey
}

// NewPublic reads a key written "ed25519:<base64url>".
func NewPublic(kid, value string) (Public, error) {
	text, ok := strings.CutPrefix(value, prefix)
	if !ok {
		return Public{}, fmt.Errorf("key does not start with %q", prefix)
	}
	var raw curve.CompressedEdwardsY
	if err := Decode(raw[:], []byte(text)); err != nil {
		return Public{}, fmt.Errorf("key is %w", err)
	}
	point, err := new(curve.EdwardsPoint).SetCompressedY(&raw)
	switch {
	case err == nil && point.IsSmallOrder():
		return Public{}, errors.New("key has small order, so anyone could sign with it")
	case err != nil || !raw.IsCanonicalVartime():
		return Public{}, errors.New("key is not a valid Ed25519 point")
	}
	return Public{kid, raw[:]}, nil
}

// ParsePublic reads "kid k1 ed25519:…", "k1 ed25519:…" or "ed25519:…".
func ParsePublic(line string) (Public, error) {
	fields := strings.Fields(line)
	if len(fields) == 3 && strings.EqualFold(fields[0], "kid") {
		fields = fields[1:]
	}
	if n := len(fields); n == 1 || n == 2 {
		kid, value := "", fields[n-1]
		if n == 2 {
			kid = fields[0]
			if err := CheckKid(kid); err != nil {
				return Public{}, err
			}
		}
		if scheme, text, ok := strings.Cut(value, ":"); ok {
			value = strings.ToLower(scheme) + ":" + text
		} else if len(value) == base64.RawURLEncoding.EncodedLen(ed25519.PublicKeySize) {
			value = prefix + value
		}
		return NewPublic(kid, value)
	}
	return Public{}, errors.New("not a public key line")
}

// Value returns the key without its kid.
func (p Public) Value() string { return prefix + Encode(p.Key) }

// String returns the public key line.
func (p Public) String() string {
	if p.Kid == "" {
		return p.Value()
	}
	return "kid " + p.Kid + " " + p.Value()
}

// Same reports whether p and q are one key, whatever their kids.
func (p Public) Same(q Public) bool { return bytes.Equal(p.Key, q.Key) }

// LoadPins reads pins. Each argument is a public key line, or names a file of
// such lines, in which # starts a comment.
func LoadPins(args ...string) ([]Public, error) {
	var pins []Public
	for _, arg := range args {
		found, err := readPins(arg)
		if err != nil {
			return nil, diag.Usage.Errorf("%w: %w", ErrBadPin, err)
		}
		pins = append(pins, found...)
	}
	return pins, nil
}

// LoadPin is [LoadPins] where exactly one key is wanted.
func LoadPin(arg string) (Public, error) {
	pins, err := LoadPins(arg)
	if err != nil {
		return Public{}, err
	}
	if len(pins) > 1 {
		return Public{}, diag.Hint(diag.Usage.Errorf("%s holds %d keys", arg, len(pins)),
			"give just one of its lines")
	}
	return pins[0], nil
}

func readPins(arg string) ([]Public, error) {
	if strings.Contains(arg, PrivateLabel) {
		return nil, errors.New("it is a private key")
	}
	if pin, err := ParsePublic(arg); err == nil || strings.Contains(arg, prefix) {
		return []Public{pin}, err
	}
	data, err := textfile.Read(arg, maxFile)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(data, []byte(PrivateLabel)) {
		return nil, fmt.Errorf("%s is a private key", arg)
	}
	var pins []Public
	for i, line := range strings.Split(string(data), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if strings.TrimSpace(line) == "" {
			continue
		}
		pin, err := ParsePublic(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", arg, i+1, err)
		}
		pins = append(pins, pin)
	}
	if len(pins) == 0 {
		return nil, fmt.Errorf("%s holds no key", arg)
	}
	return pins, nil
}
