package verify

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// progressFile holds a position beyond that of the state file. Syncing the
// state after each record would take a thousand times as long as verifying it.
// This is one small write in place, which outlives the process, if not the machine.
const progressFile = "progress"

// progressLine has a fixed length, and a checksum that fits only this state.
func (s *state) progressLine(position int64) []byte {
	line := fmt.Appendf(nil, "%016d ", position)
	return fmt.Appendf(line, "%x\n", sha256.Sum256(append([]byte(s.Sum), line...)))
}

func (r *run) noteProgress() (err error) {
	if r.State == "" {
		return nil
	}
	if r.progress == nil {
		r.progress, err = os.Create(filepath.Join(r.State, progressFile))
		if err != nil {
			return err
		}
		r.onClose(func() {
			_ = r.progress.Close()
			_ = r.recoverProgress() // which the next run does if this fails
		})
	}
	_, err = r.progress.WriteAt(r.state.progressLine(r.next.Position), 0)
	return err
}

// recoverProgress moves a noted position into the state file. A note that is
// torn, or belongs to another state, is dropped: records then come again.
func (r *run) recoverProgress() error {
	path := filepath.Join(r.State, progressFile)
	line, _ := os.ReadFile(path)
	if line == nil {
		return nil
	}
	var position int64
	_, _ = fmt.Sscanf(string(line), "%d", &position)
	if string(line) == string(r.state.progressLine(position)) {
		r.state.Position = position
		if err := r.state.write(r.State); err != nil {
			return err
		}
	}
	return os.Remove(path)
}
