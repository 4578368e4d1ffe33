package rclone

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
)

// directoryNotFound is one of rclone's exit statuses.
const directoryNotFound = 3

const howToGet = "get rclone 1.72 or later from https://rclone.org/install/; a Linux distribution's own may be older"

// always has rclone fail rather than wait at a prompt that nobody sees, and keeps an upload from creating its bucket.
var always = []string{
	"RCLONE_ASK_PASSWORD=false", "RCLONE_S3_NO_CHECK_BUCKET=true", "RCLONE_GCS_NO_CHECK_BUCKET=true",
	"RCLONE_OOS_NO_CHECK_BUCKET=true", "RCLONE_AZUREBLOB_NO_CHECK_CONTAINER=true",
}

// connecting matches the variables, besides a backend's own, that say how to reach a remote.
var connecting = regexp.MustCompile(`^RCLONE_(CONFIG|PASSWORD_COMMAND|CACHE_DIR|TEMP_DIR|BIND|BWLIMIT|CA_CERT|CLIENT|` +
	`NO_CHECK_CERTIFICATE|CONTIMEOUT|TIMEOUT|EXPECT_CONTINUE_TIMEOUT|TPSLIMIT|DISABLE_HTTP2?|NO_GZIP_ENCODING|DSCP|` +
	`HEADER|USER_AGENT|USE_COOKIES|RETRIES|LOW_LEVEL_RETRIES|TRANSFERS|CHECKERS|MAX_CONNECTIONS)[_=]`)

// setEnvironment leaves out the variables that would change what rclone prints,
// skips or overwrites. Any flag can be given as one, so it keeps only those it knows.
func (r *Remote) setEnvironment(ctx context.Context) error {
	if dry, _ := strconv.ParseBool(os.Getenv("RCLONE_DRY_RUN")); dry {
		return diag.Hint(errors.New("RCLONE_DRY_RUN is set, but a deploy has no dry run"), "unset it to upload")
	}
	var others []string
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "RCLONE_") && !connecting.MatchString(variable) {
			others = append(others, variable)
		} else {
			r.env = append(r.env, variable)
		}
	}
	if len(others) == 0 {
		return nil
	}
	backends, err := r.run(ctx, nil, "help", "backends")
	for _, variable := range others {
		backend, _, _ := strings.Cut(strings.TrimPrefix(variable, "RCLONE_"), "_")
		if bytes.Contains(backends, []byte("\n  "+strings.ToLower(backend)+" ")) {
			r.env = append(r.env, variable)
		}
	}
	return err
}

// checkVersion refuses an rclone that writes files in place, or cannot make an upload conditional.
func (r *Remote) checkVersion(ctx context.Context) error {
	out, err := r.run(ctx, nil, "version")
	if err != nil {
		return err
	}
	var major, minor int
	_, _ = fmt.Sscanf(strings.Replace(string(out), "rclone v", "rclone ", 1), "rclone %d.%d", &major, &minor)
	if slices.Compare([]int{major, minor}, []int{1, 72}) < 0 {
		return diag.Hint(fmt.Errorf("rclone %d.%d is too old to replace a live file safely", major, minor), howToGet)
	}
	return nil
}

// run returns rclone's output. An error holds the last line of its log.
func (r *Remote) run(ctx context.Context, input io.Reader, args ...string) ([]byte, error) {
	var log strings.Builder
	cmd := exec.CommandContext(ctx, "rclone", args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = slices.Concat(r.env, always), input, &log
	// An interrupt lets rclone remove a file that it has half written.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.Output()
	text := strings.TrimSpace(log.String())
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return nil, diag.Hint(errors.New("rclone is not installed"), howToGet)
	case strings.Contains(text, "RCLONE_CONFIG_PASS"):
		return nil, diag.Hint(errors.New("rclone's configuration is encrypted, and it has no password that opens it"),
			"put the password in RCLONE_CONFIG_PASS, or a command that prints it in RCLONE_PASSWORD_COMMAND")
	}
	return nil, diag.Hint(fmt.Errorf("rclone ended with %w: %s", err, text[strings.LastIndex(text, "\n")+1:]),
		"check the network and rclone's configuration, and run the same command again")
}

// runOn runs a command such as copy on some of the files under from.
func (r *Remote) runOn(ctx context.Context, paths []string, command, from, to string, flags ...string) error {
	args := append([]string{command, "--files-from-raw=-", "--no-traverse", "--copy-links"}, flags...)
	_, err := r.run(ctx, strings.NewReader(strings.Join(paths, "\n")), append(args, "--", from, to)...)
	return err
}

func isNotFound(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == directoryNotFound
}
