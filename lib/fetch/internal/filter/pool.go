package filter

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// maxWorkers bounds the memory of all programs together.
const maxWorkers = 4

// workers holds those that are not in use. Each starts when it is first needed.
var workers = func() chan *worker {
	all := make(chan *worker, min(runtime.GOMAXPROCS(0)+1, maxWorkers))
	for range cap(all) {
		all <- new(worker)
	}
	return all
}()

// Stop ends the idle workers. Otherwise they end just after this process does.
func Stop() {
	for range cap(workers) {
		select {
		case w := <-workers:
			w.stop()
			workers <- w
		default:
		}
	}
}

// worker is the handle on a process, which is not running if cmd is nil.
type worker struct {
	cmd      *exec.Cmd
	stdin    io.Closer
	requests *gob.Encoder
	replies  *gob.Decoder
	stderr   bytes.Buffer
}

func (w *worker) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self)
	// It gets no secret or key, only the time zone.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "TZ=") })
	cmd.Env = append(cmd.Env, workerVariable+"=1", "GOMAXPROCS=2", "GOTRACEBACK=none",
		"MALLOC_ARENA_MAX=1") // in a build with cgo, each thread would take 64 MiB of its addresses
	cmd.Stderr = &w.stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return errors.Join(err, stdin.Close())
	}
	*w = worker{stdin: stdin, requests: gob.NewEncoder(stdin), replies: gob.NewDecoder(stdout)}
	if err := cmd.Start(); err != nil {
		return err
	}
	w.cmd = cmd
	return nil
}

// stop returns how the process ended.
func (w *worker) stop() *os.ProcessState {
	cmd := w.cmd
	if cmd == nil {
		return nil
	}
	w.cmd = nil
	_ = w.stdin.Close()
	_ = cmd.Wait()
	return cmd.ProcessState
}

func (w *worker) call(ask *request, allowed time.Duration) (answer reply, err error) {
	if w.cmd == nil {
		if err := w.start(); err != nil {
			return answer, fmt.Errorf("starting a process for jq: %w", err)
		}
	}
	if w.requests.Encode(ask) != nil || w.replies.Decode(&answer) != nil {
		return answer, w.explainEnd(allowed)
	}
	if answer.Worn {
		w.stop()
	}
	if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

func (w *worker) explainEnd(allowed time.Duration) error {
	state := w.stop()
	said := w.stderr.String()
	switch {
	case state.ExitCode() == exitTime:
		return fmt.Errorf("jq ran past its time limit of %s", allowed)
	case state.ExitCode() == exitMemory, strings.Contains(said, "memory"):
		return fmt.Errorf("jq ran out of memory; the limit is %d MiB", maxMemory>>20)
	}
	said, _, _ = strings.Cut(said, "\n")
	return fmt.Errorf("the process for jq ended with %s: %.200q", state, said)
}
