package cmd_test

import (
	"bufio"
	"io"
	"os"
	ossignal "os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

func TestSignalReachesTheHandlerUnderTheLock(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		w := newPublication(t, "")
		// The handler is a child of the shell, and ends only when told to through the FIFO.
		w.write("handle", `trap 'echo signalled; read line < proceed; exit 0' TERM INT
			echo started; while :; do sleep 0.05; done`)
		w.sh(items(0, 3) + pack + "; mkfifo proceed")
		const follow = "rsas-verify -q --pin k1.pub --state state public"
		cmd := w.command("exec " + follow + " --exec 'sh handle; true'")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // as under cron, with no terminal
		out, err := cmd.StdoutPipe()
		sitetest.Check(t, err)
		sitetest.Check(t, cmd.Start())
		lines := bufio.NewScanner(out)
		lines.Scan()
		sitetest.Check(t, cmd.Process.Signal(signal))
		if !lines.Scan() || lines.Text() != "signalled" {
			t.Fatalf("%s: the handler said %q", signal, lines.Text())
		}
		busy := w.try(follow)
		w.sh("echo > proceed")
		_ = cmd.Wait()
		// A process that starts with a signal ignored, as in a script's background, cannot end by it.
		raised := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == signal || ossignal.Ignored(signal)
		if busy.status != 4 || cmd.ProcessState.Success() || !raised {
			t.Errorf("%s: ended with %s; meanwhile another run gave %+v", signal, cmd.ProcessState, busy)
		}
		if n := lineCount(w.sh(follow)); n != 3 {
			t.Errorf("%s: the next run delivered %d records", signal, n)
		}
	}
}

func TestDeliveryToASocket(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	w.sh(items(0, 3) + pack)
	for _, limit := range []int64{0, 10, 1 << 20} {
		ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		sitetest.Check(t, err)
		reader, writer := os.NewFile(uintptr(ends[0]), "reader"), os.NewFile(uintptr(ends[1]), "writer")
		cmd := w.command("rsas-verify -q --pin k1.pub --state state public")
		cmd.Stdout = writer
		sitetest.Check(t, cmd.Start())
		sitetest.Check(t, writer.Close())
		var got strings.Builder
		_, _ = io.CopyN(&got, reader, limit)
		sitetest.Check(t, reader.Close())
		err = cmd.Wait()
		if all := limit > 10; (err == nil) != all || all && lineCount(got.String()) != 3 {
			t.Errorf("after %d bytes: %v, %q", limit, err, got.String())
		}
	}
}
