package fetch

import (
	"sync/atomic"

	"github.com/rsas-feed/rsas/lib/internal/spool"
)

// bufferMemory is how many bytes of lines may wait in memory.
const bufferMemory = 24 << 20

// buffers holds lines that must wait, for their turn to print or for a further
// page, in memory up to a limit and beyond that in a temporary file.
type buffers struct {
	inMemory atomic.Int64
	overflow *spool.Buffer
}

// buffered is lines in memory, or their place in the overflow.
type buffered struct {
	data         []byte
	offset, size int64
}

func (b *buffers) put(data []byte) (buffered, error) {
	if b.inMemory.Add(int64(len(data))) <= bufferMemory {
		return buffered{data: data}, nil
	}
	b.inMemory.Add(-int64(len(data)))
	offset, err := b.overflow.Append(data)
	return buffered{offset: offset, size: int64(len(data))}, err
}

// take returns what was put. It is called once for each.
func (b *buffers) take(from buffered) ([]byte, error) {
	if from.size > 0 {
		return b.overflow.Bytes(from.offset, from.size)
	}
	b.inMemory.Add(-int64(len(from.data)))
	return from.data, nil
}
