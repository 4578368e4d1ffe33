// Package cache keeps files that can be made again. One that is missing or
// damaged is a miss, and a directory that cannot be written costs one warning.
package cache

import (
	"cmp"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/rsas-feed/rsas/lib/diag"
)

// Dir is a directory of such files. It is safe for concurrent use.
type Dir struct {
	path     string
	log      *diag.Log
	complain sync.Once
}

// Open returns the directory with this name under root. If root is "", it keeps nothing.
func Open(root, name string, log *diag.Log) *Dir {
	d := &Dir{log: log}
	if root != "" {
		d.path = filepath.Join(root, name)
		d.report(os.MkdirAll(d.path, 0o700))
	}
	return d
}

// Name returns a file name that stands for parts, and reveals none of them.
func Name(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:16])
}

func (d *Dir) report(err error) {
	if err != nil {
		d.complain.Do(func() { d.log.Warnf("cannot write the cache, so the next run will ask in full: %v", err) })
	}
}

// Read returns a file, or nil.
func (d *Dir) Read(name string) []byte {
	if d.path == "" {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(d.path, name))
	return data
}

// Write overwrites in place, since replacing by rename would make some file
// systems flush every file. So a reader must be able to tell half a write.
func (d *Dir) Write(name string, data []byte) {
	if d.path == "" {
		return
	}
	f, err := os.OpenFile(filepath.Join(d.path, name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		_, err = f.Write(data)
		err = cmp.Or(err, f.Truncate(int64(len(data))), f.Close())
	}
	d.report(err)
}

// Load returns a value that [Dir.Save] stored, or else the zero value.
func (d *Dir) Load[T any](name string) T {
	var v T
	if json.Unmarshal(d.Read(name), &v) != nil {
		return *new(T)
	}
	return v
}

// Save stores a value as JSON.
func (d *Dir) Save(name string, v any) {
	data, err := json.Marshal(v)
	d.report(err)
	if err == nil {
		d.Write(name, data)
	}
}
