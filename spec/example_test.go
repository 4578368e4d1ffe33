package spec_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"regexp"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
	"github.com/rsas-feed/rsas/spec"
)

// TestWorkedExample checks the example against both our code and the standard library.
func TestWorkedExample(t *testing.T) {
	_, section, _ := strings.Cut(string(spec.Text), "Worked example")
	blocks := regexp.MustCompile("(?m)^```\\w*\n(.+)\n```$").FindAllStringSubmatch(section, -1)
	if len(blocks) != 3 {
		t.Fatalf("found %d code blocks", len(blocks))
	}
	input, record, chain := blocks[0][1], blocks[1][1], blocks[2][1]
	seed := make([]byte, 32)
	for i := range seed {
		seed[i] = byte(i)
	}
	key := keys.FromSeed("k1", seed)
	if !strings.Contains(string(spec.Text), key.Public.String()) {
		t.Errorf("the pin should be %s", key.Public)
	}
	got, err := wire.Sign(key, []byte(input))
	sitetest.Check(t, err)
	if string(got) != record {
		t.Errorf("the signed record should be %s", got)
	}
	if sig := keys.Encode(ed25519.Sign(ed25519.NewKeyFromSeed(seed), []byte(input))); !strings.Contains(record, sig) {
		t.Errorf("crypto/ed25519 signs the input as %s", sig)
	}
	if sum := sha256.Sum256(append(make([]byte, 32), record...)); keys.Encode(sum[:]) != chain {
		t.Errorf("the chain should be %s", keys.Encode(sum[:]))
	}
}
