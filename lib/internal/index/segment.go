package index

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/site"
)

// A segment file is a static hash table for a run of frozen pages: blocks of
// sorted entries, each with a checksum, and last a block with the footer. An
// entry sits in its key's bucket or, if that was full, in the next with room,
// so a lookup is nearly always one read.
const (
	blockSize    = 512
	entrySize    = 16
	blockEntries = 31
	blockLoad    = 24 // entries a bucket gets on average
	countAt      = blockEntries * entrySize
	checksumAt   = blockSize - 4

	segmentSuffix = ".seg"
)

var (
	errDamaged = errors.New("the index is damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.LittleEndian
	blocks     = sync.Pool{New: func() any { return new(block) }}

	// segmentVersion changes with the layout of the file, and with the keys in it.
	segmentVersion = crc32.ChecksumIEEE([]byte("4/" + identity.KeyVersion))
)

type block [blockSize]byte

// checksum also covers where the block belongs, to catch one that was moved.
func (b *block) checksum(salt uint32, number uint64) uint32 {
	return crc32.Update(salt+uint32(number)+1, castagnoli, b[:checksumAt])
}

func (b *block) entry(i int) entry {
	return entry{order.Uint64(b[i*entrySize:]), order.Uint64(b[i*entrySize+8:])}
}

// footer ties a segment to the archive that it was made from.
type footer struct {
	Version  uint32
	From, To site.Mark
	// Stamp is a hash of the sizes and times of all page files before To.
	Stamp                    uint64
	Entries, Buckets, Blocks uint64
}

func (f *footer) salt() uint32 { return order.Uint32(f.To.Chain[:]) + uint32(f.From.Page) }

type segment struct {
	footer
	file *os.File
	name string

	reads  atomic.Uint64
	loaded atomic.Pointer[bytes.Reader]
}

// maxLoaded is the largest segment that is ever read into memory.
const maxLoaded = 8 << 20

// reader switches to a copy in memory once single reads have cost about as
// much as making one.
func (s *segment) reader() io.ReaderAt {
	if r := s.loaded.Load(); r != nil {
		return r
	}
	reads := s.reads.Add(1)
	if size := s.Blocks * blockSize; size <= maxLoaded && reads == s.Blocks/4+1 {
		data := make([]byte, size)
		n, _ := s.file.ReadAt(data, 0) // a short copy fails the lookups that need the rest
		s.loaded.Store(bytes.NewReader(data[:n]))
	}
	return s.file
}

func openSegment(path string) (*segment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &segment{file: file, name: filepath.Base(path)}
	var b block
	end, err := file.Seek(-blockSize, io.SeekEnd)
	if err == nil {
		_, err = file.ReadAt(b[:], end)
	}
	if err == nil {
		err = binary.Read(bytes.NewReader(b[:]), order, &s.footer)
	}
	if err != nil || order.Uint32(b[checksumAt:]) != b.checksum(0, 0) ||
		s.Version != segmentVersion || s.Blocks*blockSize != uint64(end) {
		return nil, errors.Join(errDamaged, file.Close())
	}
	return s, nil
}

// check returns the number of entries in a block that was read.
func (s *segment) check(b *block, number uint64, readErr error) (int, error) {
	if readErr != nil || order.Uint32(b[checksumAt:]) != b.checksum(s.salt(), number) || b[countAt] > blockEntries {
		return 0, errDamaged
	}
	return int(b[countAt]), nil
}

// find adds the values of a key to later ones.
func (s *segment) find(key uint64, values []uint64) ([]uint64, error) {
	b := blocks.Get().(*block)
	defer blocks.Put(b)
	for number := bucket(key, s.Buckets); number < s.Blocks; number++ {
		_, err := s.reader().ReadAt(b[:], int64(number)*blockSize)
		n, err := s.check(b, number, err)
		for i := range n {
			if e := b.entry(i); e.key == key {
				values = keep(values, e.value)
			} else if e.key > key {
				return values, nil
			}
		}
		if n < blockEntries {
			return values, err
		}
	}
	return values, nil
}

// cursor reads the whole segment, and sets *failure if it cannot.
func (s *segment) cursor(failure *error) cursor {
	r := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, int64(s.Blocks)*blockSize), 64<<10)
	b := new(block)
	var number uint64
	var i, n int
	return func() (entry, bool) {
		for ; i == n; number++ {
			if number == s.Blocks || *failure != nil {
				return entry{}, false
			}
			_, err := io.ReadFull(r, b[:])
			i = 0
			n, *failure = s.check(b, number, err)
		}
		i++
		return b.entry(i - 1), true
	}
}

// writeSegment stores entries, of which f.Entries is an upper bound. The file
// is not synced: checksums turn whatever a crash leaves into a rebuild.
func writeSegment(dir string, f footer, next cursor, failure *error) (*segment, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "new-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	path := filepath.Join(dir, fmt.Sprintf("%d-%d%s", f.From.Page, f.To.Page, segmentSuffix))
	if err := errors.Join(encode(file, f, next), *failure, file.Close()); err != nil {
		return nil, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return nil, err
	}
	s, err := openSegment(path)
	if err == nil && (s.From != f.From || s.To != f.To) { // another process replaced it
		return nil, errors.Join(errDamaged, s.file.Close())
	}
	return s, err
}

func encode(out io.Writer, f footer, next cursor) error {
	f.Version, f.Buckets, f.Entries = segmentVersion, f.Entries/blockLoad+1, 0
	w := bufio.NewWriterSize(out, 256<<10)
	b := new(block)
	flush := func(salt uint32, number uint64) {
		order.PutUint32(b[checksumAt:], b.checksum(salt, number))
		_, _ = w.Write(b[:]) // Flush reports the error
		*b = block{}
	}
	for e, ok := next(); ok; e, ok = next() {
		for ; f.Blocks < bucket(e.key, f.Buckets) || b[countAt] == blockEntries; f.Blocks++ {
			flush(f.salt(), f.Blocks)
		}
		at := int(b[countAt]) * entrySize
		order.PutUint64(b[at:], e.key)
		order.PutUint64(b[at+8:], e.value)
		b[countAt]++
		f.Entries++
	}
	flush(f.salt(), f.Blocks)
	f.Blocks++
	if _, err := binary.Encode(b[:], order, f); err != nil {
		return err
	}
	flush(0, 0)
	return w.Flush()
}
