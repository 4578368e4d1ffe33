//go:build !unix

package cli

import "os"

func stderr() *os.File { return os.Stderr }
