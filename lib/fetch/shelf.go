package fetch

import (
	"io"
	"sync/atomic"

	"github.com/rsas-feed/rsas/lib/internal/spool"
)

// shelfMemory is how much finished output may wait in memory.
const shelfMemory = 24 << 20

// shelf holds the output of sources that finished before their turn to print,
// so that a slow source delays the others' printing but not their work.
type shelf struct {
	held     atomic.Int64
	overflow *spool.Buffer
}

type parcel struct {
	data         []byte
	offset, size int64 // in the overflow
}

func (s *shelf) put(data []byte) (parcel, error) {
	if s.held.Add(int64(len(data))) <= shelfMemory {
		return parcel{data: data}, nil
	}
	s.held.Add(-int64(len(data)))
	offset, err := s.overflow.Append(data)
	if err != nil {
		return parcel{}, err
	}
	return parcel{offset: offset, size: int64(len(data))}, nil
}

// print writes a parcel and forgets it.
func (s *shelf) print(w io.Writer, p *parcel) error {
	defer func() { *p = parcel{} }()
	if p.size == 0 {
		s.held.Add(-int64(len(p.data)))
		_, err := w.Write(p.data)
		return err
	}
	all, err := s.overflow.Reader()
	if err == nil {
		_, err = io.Copy(w, io.NewSectionReader(all, p.offset, p.size))
	}
	return err
}
