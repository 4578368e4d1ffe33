//go:build bench

package bench

import (
	"bufio"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gowebpki/jcs"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// recipe verifies a site's records the plain way: encoding/json, jcs and
// crypto/ed25519. It does less than rsas-verify, which also checks each page's signature.
func recipe(site string) error {
	pin, err := keys.LoadPin("k1.pub")
	if err != nil {
		return err
	}
	pages, _ := filepath.Glob(site + "/rsas/archive/*.json")
	out := bufio.NewWriter(os.Stdout)
	var chain [sha256.Size]byte
	for _, path := range pages {
		var page struct{ Records []json.RawMessage }
		data, err := os.ReadFile(path)
		if err := errors.Join(err, json.Unmarshal(data, &page)); err != nil {
			return err
		}
		for _, raw := range page.Records {
			var record map[string]any
			_ = json.Unmarshal(raw, &record)
			sig, _ := base64.RawURLEncoding.DecodeString(record["sig"].(string))
			delete(record, "sig")
			unsigned, _ := json.Marshal(record)
			message, _ := jcs.Transform(unsigned)
			if !ed25519.Verify([]byte(pin.Key), message, sig) {
				return errors.New("bad signature")
			}
			chain = sha256.Sum256(append(chain[:], raw...))
			fmt.Fprintf(out, "%s\n", raw)
		}
	}
	return out.Flush()
}

// TestSignatures times signing and verifying, on one core and on all.
func TestSignatures(t *testing.T) {
	n := scaled(100_000)
	b := newBench(t)
	b.writeItems("items", 0, n)
	b.sh(fresh + `; rsas-mint --site public < items > minted
		rsas-sign --key k1.key < minted | rsas-pack --site public --key k1.key`)
	const one = "taskset -c 0 "
	micro := 1e6 / float64(n)
	verify := watch("rsas-verify --pin k1.pub public > /dev/null")
	s := b.race(1, job{"", one + "rsas-recipe public > /dev/null"})
	s = append(s, b.race(3, job{"", one + verify}, job{"", verify})...)
	row(fmt.Sprintf("Verify, a record of %.0f bytes", b.number("rsas-verify --pin k1.pub public | wc -c")/float64(n)),
		"one core %.1f µs, all cores %.1f µs; the recipe %.1f µs (%.1f× and %.1f×); %s",
		s[1]*micro, s[2]*micro, s[0]*micro, s[0]/s[1], s[0]/s[2], b.peak("verify"))

	lines, key := strings.Split(b.sh("head -n 20000 minted"), "\n"), ed25519.NewKeyFromSeed(make([]byte, 32))
	start := time.Now()
	for _, line := range lines {
		message, err := jcs.Transform([]byte(line))
		sitetest.Check(t, err)
		ed25519.Sign(key, message)
	}
	primitives := time.Since(start).Seconds() * 1e6 / float64(len(lines))
	sign := watch("rsas-sign --key k1.key < minted > /dev/null")
	s = b.race(3, job{"", one + sign}, job{"", sign})
	row("Sign, a record", "one core %.1f µs, all cores %.1f µs; jcs and crypto/ed25519 alone %.1f µs; %s",
		s[0]*micro, s[1]*micro, primitives, b.peak("sign"))
}
