// Package remote reads a site over HTTP, as an [site.Store].
//
// It bounds the size and the time of every response, and reports whatever goes
// wrong between it and the host as [diag.Unavailable]. It checks nothing
// about what it receives.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/internal/web"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// A response gets Patience, and one second more for every slowest bytes that
// have arrived, up to longest. So a trickle ends soon, and a slow link does not.
const (
	slowest = 32 << 10
	longest = 2 * time.Minute
)

// ErrNotModified is the answer to a conditional request for an unchanged head.
var ErrNotModified = errors.New("not modified")

// Site is a site at a URL.
type Site struct {
	// Known is sent with the request for the head, and replaced by what a 200 brings.
	Known    web.Validators
	Patience time.Duration

	client    *http.Client
	userAgent string

	mu      sync.Mutex
	root    *url.URL
	retryAt time.Time
}

// New returns the site whose files lie under root.
func New(root *url.URL, userAgent string) *Site {
	return &Site{Patience: 15 * time.Second, client: &http.Client{Transport: web.NewTransport(nil, 8)},
		userAgent: userAgent, root: root}
}

// RetryAt returns the time until which the host has asked to be left alone.
func (s *Site) RetryAt() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.retryAt
}

// Open implements [site.Store].
func (s *Site) Open(path string, limit int64) (site.File, error) {
	s.mu.Lock()
	u, retryAt := s.root.JoinPath(path), s.retryAt
	s.mu.Unlock()
	var body *spool.Buffer
	err := fmt.Errorf("the host sent Retry-After, until %s", wire.Ceil(retryAt))
	if !time.Now().Before(retryAt) {
		body, err = s.get(u, path == wire.HeadPath, limit)
	}
	if err == nil {
		return body, nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	u.User, u.RawQuery = nil, ""
	return nil, diag.Unavailable.Errorf("%s: %w", u, err)
}

func (s *Site) get(u *url.URL, isHead bool, limit int64) (*spool.Buffer, error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	start := time.Now()
	timer := time.AfterFunc(s.Patience, func() { cancel(errors.New("timed out: the host is too slow")) })
	defer timer.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", s.userAgent)
	conditional := isHead && s.Known.AddTo(req.Header)
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotModified && conditional {
		return nil, ErrNotModified
	} else if resp.StatusCode != http.StatusOK {
		return nil, s.refusal(resp)
	}
	if isHead {
		s.headArrived(resp)
	}

	body := spool.New(1 << 20)
	body.Grow(resp.ContentLength)
	buffer := make([]byte, slowest)
	for body.Size() <= limit {
		n, err := resp.Body.Read(buffer)
		if _, err := body.Write(buffer[:n]); err != nil {
			return nil, errors.Join(err, body.Close())
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, errors.Join(err, body.Close())
		}
		timer.Reset(min(s.Patience+time.Duration(body.Size()/slowest)*time.Second, longest) - time.Since(start))
	}
	return body, nil
}

func (s *Site) headArrived(resp *http.Response) {
	s.Known = web.ValidatorsOf(resp.Header)
	// Links are relative to where the head was really found.
	if root := *resp.Request.URL; strings.HasSuffix(root.Path, "/"+wire.HeadPath) && resp.Request.Response != nil &&
		root.RawQuery == "" {
		root.Path, root.RawPath = strings.TrimSuffix(root.Path, wire.HeadPath), ""
		s.mu.Lock()
		defer s.mu.Unlock()
		s.root = &root
	}
}

type missingError struct{ error }

func (missingError) Is(target error) bool { return target == fs.ErrNotExist }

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
		return missingError{err}
	}
	return err
}
