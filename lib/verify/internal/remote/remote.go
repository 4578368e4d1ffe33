// Package remote reads a site over HTTP, as a [site.Store].
//
// It bounds the size and the time of every response, and reports whatever goes
// wrong between it and the host as [diag.Unavailable]. It checks nothing
// about what it receives.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/internal/web"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// A response gets patience, and one second more for every slowest bytes that
// arrive meanwhile, up to longest. So a trickle ends soon, and a slow link does
// not. The bytes of all responses count, since they share the link.
const (
	patience = 15 * time.Second
	slowest  = 32 << 10
	longest  = 2 * time.Minute
)

var errTooSlow = errors.New("timed out: the host is too slow")

// ErrNotModified is the answer to a conditional request for an unchanged head.
var ErrNotModified = errors.New("not modified")

// Site is a site at a URL.
type Site struct {
	// Known is sent with the request for the head, and replaced by what a 200 brings.
	Known web.Validators

	ctx       context.Context
	root      *url.URL // which changes only while the head is fetched, before any other file is
	client    http.Client
	userAgent string
	received  meter
	// Close drops the idle connections, unless they belong to the caller's client.
	Close func()

	mu      sync.Mutex
	retryAt time.Time
}

// New returns the site whose files lie under root. Its requests end with ctx. The client may be nil.
func New(ctx context.Context, root *url.URL, client *http.Client, userAgent string) *Site {
	s := &Site{ctx: ctx, userAgent: userAgent, root: root, Close: func() {}}
	if client == nil {
		client = &http.Client{Transport: web.NewTransport(nil, 8)}
		s.Close = client.CloseIdleConnections
	}
	s.client = *client
	s.client.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		req.Header.Del("Referer") // which would tell the next host the query
		if client.CheckRedirect != nil {
			return client.CheckRedirect(req, via)
		}
		if len(via) >= 10 {
			return errors.New("stopped after 10 redirects")
		}
		return nil
	}
	return s
}

// Name returns u without the parts that may hold a secret.
func Name(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// secretParts finds credentials and queries in a text. The client's errors
// quote redirects, and a redirect may repeat what it was sent.
var secretParts = regexp.MustCompile(`(//)[^/\s"]*@|\?(\\.|[^"])*`)

type redactedError struct{ error }

func (e redactedError) Error() string { return secretParts.ReplaceAllString(e.error.Error(), "$1") }
func (e redactedError) Unwrap() error { return e.error }

// RetryAt returns the time until which the host has asked to be left alone.
func (s *Site) RetryAt() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.retryAt
}

// Open implements [site.Store].
func (s *Site) Open(path string, limit int64) (site.File, error) {
	u, retryAt := s.root.JoinPath(path), s.RetryAt()
	var body *spool.Buffer
	err := fmt.Errorf("the host sent Retry-After, until %s", wire.Ceil(retryAt))
	if !time.Now().Before(retryAt) {
		body, err = s.get(u, path == wire.HeadPath, limit)
	}
	if err == nil {
		return body, nil
	}
	return nil, diag.Unavailable.Errorf("%s: %w", Name(u), redactedError{err})
}

// get fetches a file within its time. If it ran out while others used the link, the error is [site.ErrCrowded].
func (s *Site) get(u *url.URL, isHead bool, limit int64) (*spool.Buffer, error) {
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	start, before := time.Now(), s.received.Load()
	go func() {
		for left := patience; left > 0; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(left):
			}
			earned := time.Duration((s.received.Load()-before)/slowest) * time.Second
			left = min(patience+earned, longest) - time.Since(start)
		}
		cancel(errTooSlow)
	}()

	body := spool.New(1 << 20)
	err := s.download(ctx, body, u, isHead, limit)
	if err == nil {
		return body, nil
	}
	err = cmp.Or(context.Cause(ctx), err)
	if (errors.Is(err, errTooSlow) || os.IsTimeout(err)) && s.received.Load()-before > body.Size() {
		err = diag.Mark(err, site.ErrCrowded)
	}
	_ = body.Close()
	return nil, err
}

func (s *Site) download(ctx context.Context, body *spool.Buffer, u *url.URL, isHead bool, limit int64) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	req.Header.Set("User-Agent", s.userAgent)
	conditional := isHead && s.Known.AddTo(req.Header)
	resp, err := s.client.Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotModified && conditional {
		return ErrNotModified
	} else if resp.StatusCode != http.StatusOK {
		return s.refusal(resp)
	}
	if isHead {
		s.headArrived(resp)
	}

	body.Grow(resp.ContentLength)
	_, err = io.Copy(io.MultiWriter(body, &s.received), io.LimitReader(resp.Body, limit+1))
	return err
}

// meter counts the bytes that are written to it.
type meter struct{ atomic.Int64 }

func (m *meter) Write(p []byte) (int, error) {
	m.Add(int64(len(p)))
	return len(p), nil
}

func (s *Site) headArrived(resp *http.Response) {
	s.Known = web.ValidatorsOf(resp.Header)
	// Links are relative to where the head was really found.
	if resp.Request == nil || resp.Request.Response == nil {
		return
	}
	if root := *resp.Request.URL; strings.HasSuffix(root.Path, "/"+wire.HeadPath) && root.RawQuery == "" {
		root.Path, root.RawPath = strings.TrimSuffix(root.Path, wire.HeadPath), ""
		s.root = &root
	}
}

func (s *Site) refusal(resp *http.Response) error {
	err := errors.New(web.Status(resp))
	if wait := web.RetryAfter(resp, time.Now()); wait > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		if until := time.Now().Add(wait); until.After(s.retryAt) {
			s.retryAt = until
		}
		return fmt.Errorf("%w, with Retry-After until %s", err, wire.Ceil(s.retryAt))
	}
	// S3 answers 403 for a missing file unless the bucket may be listed.
	if resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusForbidden {
		return diag.Mark(err, fs.ErrNotExist)
	}
	return err
}
