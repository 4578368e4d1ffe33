package durable

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
)

// Lock takes the exclusive lock on an existing directory, which the system
// releases if the process dies. If another process holds it, Lock calls busy,
// and then waits unless busy returns an error.
func Lock(dir string, busy func() error) (unlock func(), err error) {
	// Locking the directory itself leaves no file to be served.
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" { // which locks only files
		lock = flock.New(filepath.Join(dir, ".lock"))
	}
	got, err := lock.TryLock()
	if err == nil && !got {
		if err := busy(); err != nil {
			return nil, err
		}
		err = lock.Lock()
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return func() { _ = lock.Unlock() }, nil
}
