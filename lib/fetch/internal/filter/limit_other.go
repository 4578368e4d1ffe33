//go:build !linux || race

package filter

// limitAddresses does nothing here, so a worker may finish one step before it is stopped.
func limitAddresses() {}
