// Package shell runs the commands that users give in flags.
package shell

import (
	"os"
	"os/exec"
	"runtime"
)

// Command prepares line for the system's shell, sharing our standard error.
func Command(line string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", line)
	if runtime.GOOS == "windows" {
		cmd = exec.Command("cmd", "/C", line)
	}
	cmd.Stderr = os.Stderr
	return cmd
}
