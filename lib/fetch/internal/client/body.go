package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/spool"
)

var (
	errTooLarge = fmt.Errorf("the feed is larger than the limit of %d MiB", feed.MaxBytes>>20)
	copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}
)

// Collect reads up to the limit on a feed's size, keeping at most inMemory bytes
// in memory. The expected size may be unknown, as -1.
func Collect(r io.Reader, expected int64, inMemory int) (*spool.Buffer, error) {
	body := spool.New(inMemory)
	body.Grow(expected)
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	n, err := io.CopyBuffer(body, io.LimitReader(r, feed.MaxBytes+1), buffer[:])
	switch {
	case n > feed.MaxBytes:
		err = errTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the response was cut short")
	case err == nil:
		return body, nil
	}
	return nil, errors.Join(err, body.Close())
}

// Document takes the body and undoes its Content-Encoding, keeping at most
// inMemory bytes in memory. The caller closes the result.
func (r *Response) Document(inMemory int) (*spool.Buffer, error) {
	if r.Header.Get("Content-Encoding") == "" {
		return r.Body, nil
	}
	defer r.Body.Close()
	in, err := r.Body.Reader()
	if err != nil {
		return nil, err
	}
	var document *spool.Buffer
	inflated, err := inflate(in, r.Header)
	if err == nil {
		document, err = Collect(inflated, 4*in.Size(), inMemory)
	}
	if err != nil {
		return nil, fmt.Errorf("decompressing: %w", err)
	}
	return document, nil
}

func inflate(body io.Reader, header http.Header) (io.Reader, error) {
	in := bufio.NewReader(body)
	switch encoding := strings.ToLower(header.Get("Content-Encoding")); encoding {
	case "gzip", "x-gzip":
		members := &gzipMembers{in: in}
		return members, members.next()
	case "deflate":
		// The name means zlib, and hosts also use it for the bare stream.
		start, _ := in.Peek(2)
		if len(start) == 2 && start[0]&0x0f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0 {
			return zlib.NewReader(in)
		}
		return flate.NewReader(in), nil
	case "br", "zstd", "compress":
		return nil, fmt.Errorf("the host sent Content-Encoding %s, which was not asked for", encoding)
	}
	return in, nil
}

// gzipMembers reads gzip, and ignores whatever follows it, such as a cache plugin's comment.
type gzipMembers struct {
	in     *bufio.Reader
	member gzip.Reader
}

func (g *gzipMembers) next() error {
	err := g.member.Reset(g.in)
	g.member.Multistream(false)
	return err
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	n, err := g.member.Read(p)
	if errors.Is(err, io.EOF) {
		if magic, _ := g.in.Peek(2); string(magic) == "\x1f\x8b" {
			err = g.next()
		}
	}
	return n, err
}
