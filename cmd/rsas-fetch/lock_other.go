//go:build !unix

package main

// lock does nothing where a lock cannot outlast the process that took it.
func lock(uintptr, func()) error { return nil }
