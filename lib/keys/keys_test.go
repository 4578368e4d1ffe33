package keys_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	dir := t.TempDir()
	key, err := keys.Create(filepath.Join(dir, "new"), "k7")
	sitetest.Check(t, err)
	private, err := os.ReadFile(filepath.Join(dir, "new"))
	sitetest.Check(t, err)
	for name, change := range map[string]func(string) string{
		"as written": strings.Clone,
		"bom, crlf":  func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"spaced":     func(s string) string { return "\n# ours\n  " + strings.ReplaceAll(s, "\n", " \n\n  ") },
		"utf-16":     func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" },
		"capitals":   strings.NewReplacer("kid ", "KID ", "ed25519", "Ed25519").Replace,
	} {
		sitetest.WriteFiles(t, dir, map[string]string{
			"key": change(string(private)), "pin": change(key.Public.String() + "\n"),
		})
		got, err := keys.Load(filepath.Join(dir, "key"))
		pin, pinErr := keys.LoadPin(filepath.Join(dir, "pin"))
		if err != nil || pinErr != nil || got.Public.String() != key.Public.String() || pin.String() != key.Public.String() {
			t.Errorf("%s: key %s (%v), pin %s (%v)", name, got.Public, err, pin, pinErr)
		}
	}
}

func TestPublicKeyLines(t *testing.T) {
	value := sitetest.Key("k1").Public.Value()
	for line, kid := range map[string]string{
		"kid k1 " + value: "k1", "k1 " + value: "k1", value: "", value[len("ed25519:"):]: "",
	} {
		if pin, err := keys.ParsePublic(line); err != nil || pin.Kid != kid || pin.Value() != value {
			t.Errorf("%q: %v, %v", line, pin, err)
		}
	}
	for line, want := range map[string]string{
		value + "=":                                "base64url",
		value[:len(value)-1]:                       "base64url",
		"kid a/b " + value:                         "kid",
		"ed25519:" + strings.Repeat("A", 43):       "small order",
		"ed25519:AQ" + strings.Repeat("A", 41):     "small order",
		"ed25519:Ag" + strings.Repeat("A", 41):     "not a valid",
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 someone": "not a public key",
	} {
		if _, err := keys.ParsePublic(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", line, err, want)
		}
	}
}

func FuzzParsePublic(f *testing.F) {
	f.Add(sitetest.Key("k1").Public.String())
	f.Fuzz(func(t *testing.T, line string) {
		if pin, err := keys.ParsePublic(line); err == nil {
			if again, err := keys.ParsePublic(pin.String()); err != nil || again.String() != pin.String() {
				t.Errorf("%q does not survive being written", line)
			}
		}
	})
}
