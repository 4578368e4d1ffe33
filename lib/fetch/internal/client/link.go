package client

import (
	"context"
	"io"
	"sync/atomic"
	"time"
)

const (
	// A link that carries busyBytes in busyWindow, which is 64 kbit/s, is taken to be full.
	busyBytes  = 16_000
	busyWindow = 2 * time.Second
	// maxRequest bounds a request even on a link that is full.
	maxRequest = 30 * time.Minute
)

// link counts the bytes of all responses. While they flow, a request that is
// late may only be waiting for its share, so that a slow link fails none.
type link struct{ bytes atomic.Int64 }

// meter is a body whose bytes are counted.
type meter struct {
	body io.Reader
	link *link
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	m.link.bytes.Add(int64(n))
	return n, err
}

// expireAfter calls expire once limit has passed and the link is not full, unless stop is called first.
func (l *link) expireAfter(limit time.Duration, expire func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	timer := time.AfterFunc(limit-busyWindow, func() {
		for range maxRequest / busyWindow {
			before := l.bytes.Load()
			select {
			case <-time.After(busyWindow):
			case <-ctx.Done():
				return
			}
			if l.bytes.Load()-before < busyBytes {
				break
			}
		}
		expire()
	})
	return func() {
		timer.Stop()
		cancel()
	}
}
