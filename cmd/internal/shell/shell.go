// Package shell runs the commands that users give in flags.
package shell

import (
	"io"
	"os/exec"
	"runtime"
)

// Command prepares line for the system's shell.
func Command(line string, stderr io.Writer) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", line)
	if runtime.GOOS == "windows" {
		cmd = exec.Command("cmd", "/C", line)
	}
	cmd.Stderr = stderr
	return cmd
}
