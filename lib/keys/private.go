package keys

import (
	"cmp"
	stded25519 "crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/textfile"
)

// PrivateLabel is in the text of every private key.
const PrivateLabel = "PRIVATE KEY"

// Why a key cannot be used or made.
var (
	ErrUnreadable = errors.New("the key file cannot be read")
	ErrPublic     = errors.New("key is public and cannot sign")
	ErrMalformed  = errors.New("not an unencrypted Ed25519 key in PKCS#8 PEM")
	ErrExists     = errors.New("already exists, and a key is never overwritten")
	ErrBadPin     = errors.New("reading pin")
)

// Private is a key that can sign.
type Private struct {
	Public Public
	secret ed25519.PrivateKey
}

// FromSeed derives a key from 32 secret bytes.
func FromSeed(kid string, seed []byte) Private {
	secret := ed25519.NewKeyFromSeed(seed)
	return Private{Public{kid, ed25519.PublicKey(secret[ed25519.SeedSize:])}, secret}
}

// Sign returns the signature of message.
func (k Private) Sign(message []byte) []byte { return ed25519.Sign(k.secret, message) }

// Create makes a key and stores it in a new file that only its owner can read.
func Create(path, kid string) (Private, error) {
	if err := CheckKid(kid); err != nil {
		return Private{}, diag.Usage.Errorf("%w", err)
	}
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	key := FromSeed(kid, seed)
	der, err := x509.MarshalPKCS8PrivateKey(stded25519.PrivateKey(key.secret))
	if err != nil {
		return Private{}, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return Private{}, fmt.Errorf("%s %w", path, ErrExists)
	} else if err != nil {
		return Private{}, err
	}
	_, err = fmt.Fprintf(f, "%s\n%s", key.Public, pem.EncodeToMemory(&pem.Block{Type: PrivateLabel, Bytes: der}))
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return Private{}, errors.Join(err, os.Remove(path))
	}
	return key, nil
}

// Load reads a key file.
func Load(path string) (Private, error) {
	data, err := textfile.Read(path, maxFile)
	if err != nil {
		return Private{}, diag.Mark(diag.Usage.Errorf("reading key: %w", err), ErrUnreadable)
	}
	return ParsePrivate(path, string(data))
}

// ParsePrivate reads PKCS#8 PEM, which errors call by name. A public key line
// before it gives the kid.
func ParsePrivate(name, text string) (Private, error) {
	key, err := parsePrivate(strings.TrimPrefix(text, "\ufeff"))
	if err != nil {
		return Private{}, diag.Usage.Errorf("reading %s: %w", name, err)
	}
	return key, nil
}

func parsePrivate(text string) (Private, error) {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	stated := ""
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
		if stated == "" && !strings.HasPrefix(lines[i], "#") && strings.Contains(strings.ToLower(line), prefix) {
			stated = line
		}
	}
	block, _ := pem.Decode([]byte(strings.Join(lines, "\n")))
	if !strings.Contains(text, PrivateLabel) && (stated != "" || strings.Contains(text, "PUBLIC KEY")) {
		return Private{}, ErrPublic
	}
	if len(lines) == 0 {
		return Private{}, diag.Hint(errors.New("the file is empty"), "restore the key from a backup")
	}
	var parsed any
	if block != nil {
		parsed, _ = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	secret, ok := parsed.(stded25519.PrivateKey)
	if !ok {
		return Private{}, ErrMalformed
	}
	key := FromSeed(DefaultKid, secret.Seed())
	if stated != "" {
		public, err := ParsePublic(stated)
		if err == nil && !public.Same(key.Public) {
			err = errors.New("it belongs to another key")
		}
		if err != nil {
			return Private{}, diag.Hint(fmt.Errorf("public key line: %w", err),
				"the line should read 'kid NAME %s'", key.Public.Value())
		}
		key.Public.Kid = cmp.Or(public.Kid, DefaultKid)
	}
	return key, nil
}
