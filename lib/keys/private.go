package keys

import (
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

	"github.com/rsas-feed/rsas/lib/problem"
	"github.com/rsas-feed/rsas/lib/textfile"
)

const (
	privateMark = "PRIVATE KEY"
	envKey      = "RSAS_KEY"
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
		return Private{}, problem.Usage.Errorf("%w", err)
	}
	_, secret, err := stded25519.GenerateKey(rand.Reader)
	if err != nil {
		return Private{}, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(secret)
	if err != nil {
		return Private{}, err
	}
	key := FromSeed(kid, secret.Seed())
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return Private{}, problem.Hint(fmt.Errorf("%s already exists, and a key is never overwritten", path),
			"choose another name; rsas-sign --key %s --public prints its public line again", path)
	} else if err != nil {
		return Private{}, err
	}
	_, err = fmt.Fprintf(f, "%s\n%s", key.Public, pem.EncodeToMemory(&pem.Block{Type: privateMark, Bytes: der}))
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return Private{}, errors.Join(err, os.Remove(path))
	}
	return key, nil
}

// Load reads a key file or, if path is empty, the text of one in $RSAS_KEY.
func Load(path string) (Private, error) {
	name, text := "$"+envKey, strings.TrimPrefix(os.Getenv(envKey), "\ufeff")
	switch {
	case strings.Contains(path, privateMark):
		return Private{}, problem.Hint(problem.Usage.Errorf("--key was given a key's text, not a file name"), "put the text in $%s instead", envKey)
	case path != "":
		data, err := textfile.Read(path, maxFile)
		if err != nil {
			return Private{}, problem.Hint(problem.Usage.Errorf("reading key: %w", err),
				"give --key the file that rsas-sign --new-key wrote")
		}
		name, text = path, string(data)
	case text == "":
		return Private{}, problem.Hint(problem.Usage.Errorf("no key"),
			"give --key FILE or set $%s; rsas-sign --new-key FILE makes one", envKey)
	}
	key, err := ParsePrivate(text)
	if err != nil {
		return Private{}, problem.Usage.Errorf("reading %s: %w", name, err)
	}
	return key, nil
}

// ParsePrivate reads PKCS#8 PEM. A public key line before it gives the kid.
func ParsePrivate(text string) (Private, error) {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	stated := ""
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
		if stated == "" && !strings.HasPrefix(lines[i], "#") && strings.Contains(strings.ToLower(line), prefix) {
			stated = line
		}
	}
	block, _ := pem.Decode([]byte(strings.Join(lines, "\n")))
	if !strings.Contains(text, privateMark) && (stated != "" || strings.Contains(text, "PUBLIC KEY")) {
		return Private{}, problem.Hint(errors.New("key is public and cannot sign"), "give --key the private half of this pair")
	}
	if len(lines) == 0 {
		return Private{}, problem.Hint(errors.New("the file is empty"), "restore the key from a backup")
	}
	var parsed any
	if block != nil {
		parsed, _ = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	secret, ok := parsed.(stded25519.PrivateKey)
	if !ok {
		return Private{}, problem.Hint(errors.New("not an unencrypted Ed25519 key in PKCS#8 PEM"),
			"use a whole file, line breaks included, from rsas-sign --new-key or openssl genpkey -algorithm ed25519")
	}
	key := FromSeed(DefaultKid, secret.Seed())
	if stated != "" {
		public, err := ParsePublic(stated)
		if err == nil && !public.Same(key.Public) {
			err = errors.New("it belongs to another key")
		}
		if err != nil {
			return Private{}, problem.Hint(fmt.Errorf("public key line: %w", err), "the line should read 'kid NAME %s'", key.Public.Value())
		}
		if public.Kid != "" {
			key.Public.Kid = public.Kid
		}
	}
	return key, nil
}
