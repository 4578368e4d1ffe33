// Package cache keeps rsas-fetch's files between runs. Each ends in a checksum,
// and one that is wrong is a miss. A cache that cannot be written costs one warning.
package cache

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json/v2"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/rsas-feed/rsas/lib/diag"
)

const sumSize = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Dir is a directory of cached files. It is safe for concurrent use.
type Dir struct {
	path     string
	log      *diag.Log
	complain sync.Once
}

// Open returns the cache under root. If root is "", it keeps nothing.
func Open(root string, log *diag.Log) *Dir {
	d := &Dir{log: log}
	if root != "" {
		d.path = filepath.Join(root, "fetch")
		d.report(os.MkdirAll(d.path, 0o700))
	}
	return d
}

// Name returns a file name that stands for parts, and reveals none of them.
func Name(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:16])
}

// Sum is the checksum of data.
func Sum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) + 1 }

func (d *Dir) report(err error) {
	if err != nil {
		d.complain.Do(func() {
			d.log.Warnf("cannot write the cache, so every run polls in full, and keeps nothing for the next: %v", err)
		})
	}
}

// Read returns a file and its [Sum].
func (d *Dir) Read(name string) (data []byte, sum uint32, ok bool) {
	if d.path == "" {
		return nil, 0, false
	}
	data, err := os.ReadFile(filepath.Join(d.path, name))
	end := len(data) - sumSize
	if err != nil || end < 0 {
		return nil, 0, false
	}
	sum = binary.BigEndian.Uint32(data[end:])
	return data[:end], sum, sum == Sum(data[:end])
}

// holds reports whether a file is whole and has these contents, without taking as much memory again.
func (d *Dir) holds(name string, data []byte, sum uint32) bool {
	if d.path == "" {
		return false
	}
	f, err := os.Open(filepath.Join(d.path, name))
	if err != nil {
		return false
	}
	defer f.Close()
	found := crc32.New(castagnoli)
	_, _ = io.CopyN(found, f, int64(len(data))) // a short file has another sum
	rest, _ := io.ReadAll(io.LimitReader(f, sumSize+1))
	return found.Sum32()+1 == sum && bytes.Equal(rest, binary.BigEndian.AppendUint32(nil, sum))
}

// Replace stores data and returns its [Sum]. It makes a new file if the old one
// differs, so that each [Dir.Link] to that keeps its contents.
func (d *Dir) Replace(name string, data []byte) uint32 {
	sum := Sum(data)
	if !d.holds(name, data, sum) {
		d.Remove(name)
		d.write(name, data)
	}
	return sum
}

// write overwrites in place. A reader that meets half a write sees a miss, and
// replacing by rename would make some file systems flush every file.
func (d *Dir) write(name string, data []byte) {
	if d.path == "" {
		return
	}
	f, err := os.OpenFile(filepath.Join(d.path, name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		d.report(err)
		return
	}
	_, err = f.Write(data)
	sumErr := binary.Write(f, binary.BigEndian, Sum(data))
	d.report(cmp.Or(err, sumErr, f.Truncate(int64(len(data))+sumSize), f.Close()))
}

// Link stores data under name too, given that it is already stored as existing.
func (d *Dir) Link(existing, name string, data []byte) {
	if d.path != "" && os.Link(filepath.Join(d.path, existing), filepath.Join(d.path, name)) != nil {
		d.Replace(name, data)
	}
}

// Remove deletes a file, if there is one.
func (d *Dir) Remove(name string) {
	if d.path != "" {
		_ = os.Remove(filepath.Join(d.path, name))
	}
}

// Load returns a value that [Dir.Save] stored, or else the zero value.
func Load[T any](d *Dir, name string) T {
	var v T
	if data, _, ok := d.Read(name); !ok || json.Unmarshal(data, &v) != nil {
		return *new(T)
	}
	return v
}

// Save stores a value as JSON.
func (d *Dir) Save(name string, v any) {
	data, err := json.Marshal(v)
	d.report(err)
	if err == nil {
		d.write(name, data)
	}
}
