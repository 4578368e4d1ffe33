package index

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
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

	segmentSuffix    = ".seg"
	unfinishedPrefix = "new-"
)

var (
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

func (f *footer) name() string { return fmt.Sprintf("%d-%d%s", f.From.Page, f.To.Page, segmentSuffix) }

type segment struct {
	footer
	file *os.File
	// damaged is set when a block fails its check. All the segments of an index share it.
	damaged *atomic.Bool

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

// openSegment returns nil if the file is not a whole segment of this version.
func (x *Index) openSegment(path string) *segment {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	s := &segment{file: file, damaged: &x.damaged}
	var b block
	end, seekErr := file.Seek(-blockSize, io.SeekEnd)
	_, readErr := file.ReadAt(b[:], end)
	_, decodeErr := binary.Decode(b[:], order, &s.footer)
	if cmp.Or(seekErr, readErr, decodeErr) != nil || order.Uint32(b[checksumAt:]) != b.checksum(0, 0) ||
		s.Version != segmentVersion || s.Blocks*blockSize != uint64(end) {
		closeAll(s)
		return nil
	}
	return s
}

func closeAll(segments ...*segment) {
	for _, s := range segments {
		_ = s.file.Close()
	}
}

// check returns the number of entries in a block that was read, which is 0 if it is damaged.
func (s *segment) check(b *block, number uint64, readErr error) int {
	if readErr != nil || order.Uint32(b[checksumAt:]) != b.checksum(s.salt(), number) || b[countAt] > blockEntries {
		s.damaged.Store(true)
		return 0
	}
	return int(b[countAt])
}

// find adds the values of a key to later ones.
func (s *segment) find(key uint64, values []uint64) []uint64 {
	b := blocks.Get().(*block)
	defer blocks.Put(b)
	for number, n := bucket(key, s.Buckets), blockEntries; number < s.Blocks && n == blockEntries; number++ {
		_, err := s.reader().ReadAt(b[:], int64(number)*blockSize)
		n = s.check(b, number, err)
		for i := range n {
			if e := b.entry(i); e.key == key {
				values = keep(values, e.value)
			} else if e.key > key {
				return values
			}
		}
	}
	return values
}

// cursor reads the whole segment.
func (s *segment) cursor() cursor {
	r := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, int64(s.Blocks)*blockSize), 64<<10)
	b := new(block)
	var number uint64
	var i, n int
	return func() (entry, bool) {
		for ; i == n; number++ {
			if number == s.Blocks {
				return entry{}, false
			}
			_, err := io.ReadFull(r, b[:])
			i, n = 0, s.check(b, number, err)
		}
		i++
		return b.entry(i - 1), true
	}
}

// writeSegment stores entries, of which f.Entries is an upper bound. The file is not synced: checksums turn whatever a
// crash leaves into a rebuild. Without a directory it is a temporary file, which has no name once it is written.
func (x *Index) writeSegment(f footer, next cursor) (*segment, error) {
	if x.dir != "" {
		if err := os.MkdirAll(x.dir, 0o700); err != nil {
			return nil, err
		}
	}
	file, err := os.CreateTemp(x.dir, unfinishedPrefix)
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	s := &segment{footer: f, file: file, damaged: &x.damaged}
	err = s.encode(next)
	if err == nil && x.dir != "" && !x.damaged.Load() { // entries from a damaged segment are incomplete
		err = os.Rename(file.Name(), filepath.Join(x.dir, s.name()))
	}
	if err != nil {
		closeAll(s)
		return nil, err
	}
	return s, nil
}

// encode writes the file and completes the footer.
func (s *segment) encode(next cursor) error {
	s.Version, s.Buckets, s.Entries = segmentVersion, s.Entries/blockLoad+1, 0
	w := bufio.NewWriterSize(s.file, 256<<10)
	b := new(block)
	flush := func(salt uint32, number uint64) {
		order.PutUint32(b[checksumAt:], b.checksum(salt, number))
		_, _ = w.Write(b[:]) // Flush reports the error
		*b = block{}
	}
	for e, ok := next(); ok; e, ok = next() {
		for ; s.Blocks < bucket(e.key, s.Buckets) || b[countAt] == blockEntries; s.Blocks++ {
			flush(s.salt(), s.Blocks)
		}
		at := int(b[countAt]) * entrySize
		order.PutUint64(b[at:], e.key)
		order.PutUint64(b[at+8:], e.value)
		b[countAt]++
		s.Entries++
	}
	flush(s.salt(), s.Blocks)
	s.Blocks++
	_, err := binary.Encode(b[:], order, s.footer)
	flush(0, 0)
	return cmp.Or(err, w.Flush())
}
