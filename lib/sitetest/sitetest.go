// Package sitetest publishes sites for tests, with the real mint, sign and pack code.
package sitetest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/mint"
	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/sign"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Key returns the same key for the same kid.
func Key(kid string) keys.Private {
	seed := sha256.Sum256([]byte("test key " + kid))
	return keys.FromSeed(kid, seed[:])
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Log writes every message to w, one a line.
func Log(w io.Writer) *diag.Log {
	var mu sync.Mutex
	after := func(prefix string) func(string) {
		return func(text string) {
			mu.Lock()
			defer mu.Unlock()
			fmt.Fprintln(w, prefix+text)
		}
	}
	return &diag.Log{Note: after(""), Warning: after("warning: "), Fault: after("")}
}

// Site is a publication in a temporary directory.
type Site struct {
	*pack.Publisher
	Key   keys.Private
	t     testing.TB
	added int
}

// Unmade returns a site that has not been initialized.
func Unmade(t testing.TB) *Site {
	dir := t.TempDir()
	p := &pack.Publisher{Site: site.Dir(filepath.Join(dir, "site")), Cache: filepath.Join(dir, "cache")}
	p.State = p.Cache
	s := &Site{Publisher: p, t: t}
	s.UseKey("k1")
	return s
}

// New returns an empty site.
func New(t testing.TB, pageSize int) *Site {
	t.Helper()
	s := Unmade(t)
	Check(t, s.Init(pageSize))
	return s
}

// Clone returns a copy of the site, with a cache of its own.
func (s *Site) Clone() *Site {
	s.t.Helper()
	c := Unmade(s.t)
	c.UseKey(s.Key.Public.Kid)
	c.added = s.added
	Check(s.t, os.CopyFS(string(c.Site), os.DirFS(string(s.Site))))
	return c
}

// UseKey changes the key that signs from now on. It does not rotate.
func (s *Site) UseKey(kid string) {
	s.Key = Key(kid)
	s.Signer = pack.KeySigner{Key: s.Key}
}

// Mint returns what rsas-mint prints for items.
func (s *Site) Mint(items string, explain bool) string {
	s.t.Helper()
	var out strings.Builder
	m := &mint.Minter{Site: s.Site, Cache: s.Cache, Explain: explain}
	Check(s.t, m.Run(strings.NewReader(items), &out))
	return out.String()
}

// Pack signs records and appends them.
func (s *Site) Pack(records string) error {
	s.t.Helper()
	var lines bytes.Buffer
	Check(s.t, sign.Lines(s.Key, strings.NewReader(records), &lines, nil))
	return s.Append(&lines, "")
}

// Publish takes items through mint, sign and pack.
func (s *Site) Publish(items string) {
	s.t.Helper()
	Check(s.t, s.Pack(s.Mint(items, false)))
}

// Items returns n items that the site has not been given before.
func (s *Site) Items(n int, title string) string {
	var b strings.Builder
	for range n {
		const format = `{"source":"s","guid":"g%d","title":"%s %[1]d","observed_at":"2026-01-02T03:04:05Z"}`
		fmt.Fprintf(&b, format+"\n", s.added, title)
		s.added++
	}
	return b.String()
}

// Add publishes n new items, or for 0 a heartbeat.
func (s *Site) Add(n int) {
	s.t.Helper()
	if n == 0 {
		Check(s.t, s.Pack(wire.Heartbeat))
		return
	}
	s.Publish(s.Items(n, "Item"))
}

// Audit verifies all of a site and returns its records, one a line.
func Audit(dir site.Dir, pins ...keys.Public) (string, error) {
	ring := wire.NewKeyring(pins...)
	head, err := site.ReadHead(dir, ring)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	route := site.Route{Store: dir, Head: head, Last: head.LastPage, Ring: head.Ring(ring), Audit: true}
	err = site.Walk(route, site.NoWork, func(p *site.Page, _ struct{}) error {
		for _, r := range p.Cut(0, head.Count()).Records {
			all.WriteString(string(r.Bytes) + "\n")
		}
		return nil
	})
	return all.String(), err
}

// Records is [Audit] of a site that must be valid.
func (s *Site) Records() string {
	s.t.Helper()
	all, err := Audit(s.Site, s.Key.Public)
	Check(s.t, err)
	return all
}

// Files returns every file under dir, by its slash-separated path.
func Files[D ~string](t testing.TB, dir D) map[string]string {
	t.Helper()
	files, root := map[string]string{}, os.DirFS(string(dir))
	Check(t, fs.WalkDir(root, ".", func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, path)
		files[path] = string(data)
		return err
	}))
	return files
}

// WriteFiles is the inverse of [Files].
func WriteFiles[D ~string](t testing.TB, dir D, files map[string]string) {
	t.Helper()
	for path, text := range files {
		path = filepath.Join(string(dir), path)
		Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		Check(t, os.WriteFile(path, []byte(text), 0o666))
	}
}
