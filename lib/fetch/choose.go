package fetch

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/registry"
)

// ErrUnknownSource is the error for an id in [Options.Only] that the registry lacks.
var ErrUnknownSource = errors.New("the registry has no source with the id")

// Shard is one of several parts of a registry, split by host. The zero value is all of it.
type Shard struct{ I, N uint64 }

// ParseShard reads "I/N", where I counts from 1.
func ParseShard(text string) (s Shard, err error) {
	if _, err := fmt.Sscanf(text+"\n", "%d/%d\n", &s.I, &s.N); err != nil || s.I < 1 || s.I > s.N {
		return s, fmt.Errorf("%q is not I/N with I from 1 to N, such as 1/4", text)
	}
	return s, nil
}

func (s Shard) has(source *registry.Source) bool {
	if s.N == 0 {
		return true
	}
	sum := sha256.Sum256([]byte(source.Host()))
	return binary.BigEndian.Uint64(sum[:])%s.N == s.I-1
}

// choose returns the sources that a run covers.
func (o *Options) choose(reg *registry.Registry) ([]*registry.Source, error) {
	for _, id := range o.Only {
		if !slices.ContainsFunc(reg.Sources, func(s *registry.Source) bool { return s.ID == id }) {
			return nil, diag.Usage.Errorf("%w %q", ErrUnknownSource, id)
		}
	}
	return slices.DeleteFunc(slices.Clone(reg.Sources), func(s *registry.Source) bool {
		return !o.Shard.has(s) || len(o.Only) > 0 && !slices.Contains(o.Only, s.ID)
	}), nil
}
