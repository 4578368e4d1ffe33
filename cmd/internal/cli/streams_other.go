//go:build !unix

package cli

import "os"

func streams() (stdout, stderr *os.File) { return os.Stdout, os.Stderr }
