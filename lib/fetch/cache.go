package fetch

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/wire"
)

const cacheVersion = 1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// state is what is remembered of one address between runs.
type state struct {
	// AskedAt is when the latest poll began. Failures counts those that
	// failed in a row, and Error says why the latest did.
	AskedAt  time.Time `json:"asked_at"`
	Failures int       `json:"failures,omitzero"`
	Error    string    `json:"error,omitzero"`
	Gone     bool      `json:"gone,omitzero"`

	// The rest comes from the latest poll that succeeded.
	ObservedAt    wire.Time  `json:"observed_at,omitzero"`
	GapAt         wire.Time  `json:"gap_at,omitzero"`
	MaxAgeSeconds int64      `json:"max_age_seconds,omitzero"`
	Validators    validators `json:"validators,omitzero"`
	MovedTo       string     `json:"moved_to,omitzero"`
	// ItemsSum ties the state to its file of items, which another run may have replaced.
	ItemsSum uint32 `json:"items_sum"`
}

// cache holds, for each address, a state and its items; and for a host, its
// Retry-After. Each file ends in a checksum, and one that is wrong is a miss.
type cache struct {
	dir      string
	log      *diag.Log
	complain sync.Once
}

func newCache(root string, log *diag.Log) *cache {
	c := &cache{log: log}
	if root != "" {
		c.dir = filepath.Join(root, "fetch")
		c.report(os.MkdirAll(c.dir, 0o700))
	}
	return c
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:16])
}

// cacheKey changes with anything that could change a source's items, except its jq.
func cacheKey(s *registry.Source) string {
	parts := []string{fmt.Sprint(cacheVersion, feed.Version)}
	if s.URL == nil {
		path, _ := filepath.Abs(s.Path)
		return digest(append(parts, path)...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		parts = append(parts, name, s.Headers[name])
	}
	return digest(append(parts, s.URL.String())...)
}

func (c *cache) report(err error) {
	if err != nil {
		c.complain.Do(func() { c.log.Warnf("cannot write the cache, so hosts will be polled in full on every run: %v", err) })
	}
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) + 1 }

func (c *cache) read(name string) (data []byte, sum uint32, ok bool) {
	if c.dir == "" {
		return nil, 0, false
	}
	data, err := os.ReadFile(filepath.Join(c.dir, name))
	if err != nil || len(data) < 4 {
		return nil, 0, false
	}
	data, sum = data[:len(data)-4], binary.BigEndian.Uint32(data[len(data)-4:])
	return data, sum, sum == checksum(data)
}

// write overwrites in place. A reader that meets half a write sees a miss, and
// replacing by rename would make some file systems flush every file.
func (c *cache) write(name string, data []byte) {
	if c.dir == "" {
		return
	}
	f, err := os.OpenFile(filepath.Join(c.dir, name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		c.report(err)
		return
	}
	_, err = f.Write(data)
	c.report(cmp.Or(err, binary.Write(f, binary.BigEndian, checksum(data)), f.Truncate(int64(len(data))+4), f.Close()))
}

func (c *cache) readJSON(name string, v any) bool {
	data, _, ok := c.read(name)
	return ok && json.Unmarshal(data, v) == nil
}

func (c *cache) writeJSON(name string, v any) {
	data, err := json.Marshal(v)
	if c.report(err); err == nil {
		c.write(name, data)
	}
}

func (c *cache) state(key string) (s state) {
	if !c.readJSON(key+".state", &s) {
		return state{}
	}
	return s
}

// items returns the items of the latest successful poll.
func (c *cache) items(key string, s *state) ([]byte, bool) {
	if s.ObservedAt.IsZero() {
		return nil, false
	}
	data, sum, ok := c.read(key + ".items")
	if !ok || sum != s.ItemsSum {
		return nil, false
	}
	return data, true
}

func (c *cache) retryAt(host string) (t time.Time) {
	c.readJSON(digest(host)+".host", &t)
	return t
}

func (c *cache) saveRetryAt(host string, t time.Time) { c.writeJSON(digest(host)+".host", t) }
