package outbox

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
)

const stagedSuffix = ".staged"

// Run is the directory of one run. Its files are staged first, since syncing many
// together costs a fraction of syncing each as it comes. It is safe for concurrent use.
type Run struct {
	dir string

	mu     sync.Mutex
	staged []string
	fault  error
}

// Stage writes a source's poll, for [Run.Commit] to put in place.
func (r *Run) Stage(name string, lines []byte) error { return r.stage(name+pollSuffix, lines) }

// CommitReport adds the report on the run's sources.
func (r *Run) CommitReport(lines []byte) error { return cmp.Or(r.stage(reportName, lines), r.Commit()) }

func (r *Run) stage(name string, lines []byte) error {
	path := filepath.Join(r.dir, name)
	if err := os.WriteFile(path+stagedSuffix, lines, 0o600); err != nil {
		_ = os.Remove(path + stagedSuffix)
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.staged = append(r.staged, path)
	return nil
}

// Commit durably puts in place all that has been staged. After one failure it always fails.
func (r *Run) Commit() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var syncing errgroup.Group
	syncing.SetLimit(16)
	for _, path := range r.staged {
		syncing.Go(func() error { return syncPath(path + stagedSuffix) })
	}
	r.fault = cmp.Or(r.fault, syncing.Wait())
	for _, path := range r.staged {
		if r.fault == nil {
			r.fault = os.Rename(path+stagedSuffix, path)
		}
	}
	r.staged = nil
	r.fault = cmp.Or(r.fault, syncPath(r.dir))
	return r.fault
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(f.Sync(), f.Close())
}
