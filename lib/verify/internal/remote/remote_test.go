package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// link answers with pages of one size, and shares its bytes a second among them.
type link struct {
	rate, pageSize int64
	active         atomic.Int64
}

type transfer struct {
	*link
	ctx context.Context
}

func (l *link) RoundTrip(r *http.Request) (*http.Response, error) {
	l.active.Add(1)
	t := transfer{l, r.Context()}
	return &http.Response{StatusCode: http.StatusOK, Body: struct {
		io.Reader
		io.Closer
	}{io.LimitReader(t, l.pageSize), t}}, nil
}

func (t transfer) Read(p []byte) (int, error) {
	n := min(int64(len(p)), 1024)
	time.Sleep(time.Duration(n*t.active.Load()) * time.Second / time.Duration(t.rate))
	return int(n), t.ctx.Err()
}

func (t transfer) Close() error {
	t.active.Add(-1)
	return nil
}

func TestTimeLimitsOnASharedLink(t *testing.T) {
	for _, c := range []struct {
		kibPerSecond, pageKiB, pages int64
		want                         string
	}{
		{40, 400, 6, "arrives"},
		{10, 100, 6, "crowded"}, {10, 100, 1, "arrives"},
		{1, 100, 1, "too slow"}, {40, 6000, 1, "too slow"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client := &http.Client{Transport: &link{rate: c.kibPerSecond << 10, pageSize: c.pageKiB << 10}}
			s := New(t.Context(), &url.URL{Scheme: "http", Host: "site.invalid", Path: "/"}, client, "test")
			var downloads sync.WaitGroup
			for n := range c.pages {
				downloads.Go(func() {
					f, err := s.Open(wire.PagePath(n), wire.MaxPageBytes)
					got := "arrives"
					switch {
					case err == nil:
						_ = f.Close()
					case errors.Is(err, site.ErrCrowded):
						got = "crowded"
					case errors.Is(err, errTooSlow):
						got = "too slow"
					default:
						got = err.Error()
					}
					if got != c.want {
						t.Errorf("%+v: page %d: %s", c, n, got)
					}
				})
			}
			downloads.Wait()
		})
	}
}
