package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/cmd/internal/shell"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/verify"
)

// handler delivers to the command of --exec.
type handler struct {
	*cli.Command
	supervisor *shell.Supervisor
	line       string
}

func (h handler) run(text verify.Text) error {
	file, err := text.File()
	if err != nil {
		return err
	}
	h.ClearProgress()
	cmd := shell.Command(h.line, h.Stderr)
	cmd.Stdin, cmd.Stdout = file, h.Stdout
	err = h.supervisor.Run(cmd)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("--exec %s: %w", h.line, err)
	if h.Changed("state") {
		err = diag.Hint(err, "the state was not advanced past these records, so the next run starts with them")
	}
	return err
}

// standardOutput delivers to standard output.
type standardOutput struct {
	*cli.Command
	// confirm makes print wait until the text has arrived, and confirmed says that it has.
	confirm, confirmed bool
}

func (p *standardOutput) print(text verify.Text) error {
	in, err := text.Reader()
	if err != nil {
		return err
	}
	if !p.confirm {
		return p.copy(in)
	}
	// The last byte goes only once the rest has been taken. A reader that has
	// had enough, such as head, may have swallowed a whole small batch in one
	// read, but it will not come back for this byte.
	for _, part := range []io.Reader{io.LimitReader(in, in.Size()-1), in} {
		if err := p.copy(part); err != nil {
			return err
		}
		if err := p.awaitArrival(); err != nil {
			return err
		}
	}
	// Only the saving of the state is left, after which the run must not fail.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	p.confirmed = true
	return nil
}

func (p *standardOutput) copy(in io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{p.Out}, in, make([]byte, 256<<10))
	return err
}

// awaitArrival waits until what was written is on the disk, or has been taken
// from the pipe. If the reader goes first, it fails with [syscall.EPIPE].
func (p *standardOutput) awaitArrival() error {
	out, ok := p.Stdout.(*os.File)
	if !ok {
		return nil
	}
	info, err := out.Stat()
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		if err := out.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
			return err
		}
		return nil
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0:
		return nil
	}
	slow := time.AfterFunc(10*time.Second, func() { p.Log.Notef("waiting for the next program to read the records") })
	defer slow.Stop()
	// No system call waits for a pipe to be empty, except on Windows.
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if done, err := taken(out, info.Mode()); done || err != nil {
			return err
		}
		time.Sleep(pause)
	}
}
