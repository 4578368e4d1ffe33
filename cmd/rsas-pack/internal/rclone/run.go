package rclone

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
)

// directoryNotFound is one of rclone's exit statuses.
const directoryNotFound = 3

// noNewBuckets keeps an upload from creating its bucket. They are variables
// because an older rclone would refuse flags that it does not know.
var noNewBuckets = []string{
	"RCLONE_S3_NO_CHECK_BUCKET=true", "RCLONE_GCS_NO_CHECK_BUCKET=true",
	"RCLONE_OOS_NO_CHECK_BUCKET=true", "RCLONE_AZUREBLOB_NO_CHECK_CONTAINER=true",
}

// run returns rclone's output. An error holds the last line of its log.
func (r *Remote) run(ctx context.Context, args ...string) ([]byte, error) {
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, "rclone", args...)
	cmd.Env = append(os.Environ(), noNewBuckets...)
	cmd.Stdin, cmd.Stderr = r.stdin, &log
	// An interrupt lets rclone remove a file that it has half written.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.Output()
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return nil, diag.Hint(errors.New("rclone is not installed"), "install it, and set up the remote with rclone config")
	}
	text := strings.TrimSpace(log.String())
	return nil, diag.Hint(fmt.Errorf("rclone ended with %w: %s", err, text[strings.LastIndex(text, "\n")+1:]),
		"check the network and rclone's configuration, and run the same command again")
}

// runOn runs a command such as copy on some of the files under from.
func (r *Remote) runOn(ctx context.Context, paths []string, command, from, to string, flags ...string) error {
	list, err := os.CreateTemp("", "rsas-files-")
	if err != nil {
		return err
	}
	defer os.Remove(list.Name())
	_, err = list.WriteString(strings.Join(paths, "\n") + "\n")
	if err := errors.Join(err, list.Close()); err != nil {
		return err
	}
	args := append([]string{command, "--files-from-raw", list.Name(), "--no-traverse", "--copy-links"}, flags...)
	_, err = r.run(ctx, append(args, "--", from, to)...)
	return err
}

func isNotFound(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == directoryNotFound
}
