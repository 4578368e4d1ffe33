//go:build unix && !linux

package shell

import "os/exec"

func tie(*exec.Cmd) {}
