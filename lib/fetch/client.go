package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/internal/web"
	"github.com/rsas-feed/rsas/lib/registry"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	maxRedirects = 10
	accept       = "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.5"
)

var (
	errTimeout  = errors.New("timed out")
	errGone     = errors.New("HTTP 410 Gone: the feed was removed for good; set disabled = true, or give its new url")
	errTooLarge = fmt.Errorf("the feed is larger than the limit of %d MiB", feed.MaxBytes>>20)

	challengePage = regexp.MustCompile(`(?i)just a moment|captcha|challenge-platform|checking your browser|not a (?:ro)?bot`)
	copyBuffers   = sync.Pool{New: func() any { return new([64 << 10]byte) }}
)

// validators belong to the one URL that gave them.
type validators struct {
	URL string `json:"url,omitzero"` // a hash, since it may hold a secret
	web.Validators
}

// response is what came of asking for a source, redirects followed.
type response struct {
	status   int
	header   http.Header
	url      *url.URL
	body     *spool.Buffer // as sent, for a 200
	movedTo  *url.URL      // where an unbroken run of permanent redirects led
	movedBy  int
	started  time.Time
	elapsed  time.Duration // not counting time in queues
	finished time.Time
}

type client struct {
	hosts     *hosts
	userAgent string
	timeout   time.Duration
	now       func() time.Time
	// Connections to private addresses are pooled apart from the others.
	guarded, open *http.Transport
}

func newClient(o *Options, c *cache, userAgent string) *client {
	transport := func(d *net.Dialer) *http.Transport {
		d.Timeout = o.timeout
		t := web.NewTransport(d.DialContext, perHost)
		t.DisableCompression = true // bodies are inflated later, a few at a time
		if o.adjust != nil {
			o.adjust(t, d)
		}
		return t
	}
	return &client{
		hosts:     &hosts{cache: c, jobs: semaphore.NewWeighted(int64(o.Jobs)), all: map[string]*host{}},
		userAgent: userAgent, timeout: o.timeout, now: o.now,
		guarded: transport(&net.Dialer{Control: refusePrivate}), open: transport(&net.Dialer{}),
	}
}

// get asks for a source and calls use on the outcome. The job stays taken until
// use returns, which bounds the bodies that wait to be parsed.
func (c *client) get(ctx context.Context, s *registry.Source, known validators, use func(*response, error)) {
	r := &response{url: new(*s.URL)}
	r.url.User = nil
	// private holds while every hop is one that the curator chose, or plainly local.
	private, permanent := true, true
	for hop := 0; ; hop++ {
		name := r.url.Hostname()
		local := isLocalName(name)
		if private = private && (local || s.Private && strings.EqualFold(name, s.URL.Hostname())); local && !private {
			use(r, fmt.Errorf("refused a redirect to %w (%s)", errPrivate, r.url.Host))
			return
		}
		h := c.hosts.get(links.Host(r.url))
		if err := c.hosts.enter(ctx, h, c.now); err != nil {
			use(r, err)
			return
		}
		next, err := c.exchange(ctx, c.request(s, r.url, known), r, h, private)
		if next != nil && hop == maxRedirects {
			next, err = nil, fmt.Errorf("more than %d redirects", maxRedirects)
		}
		if next == nil {
			use(r, err)
			c.hosts.jobs.Release(1)
			return
		}
		c.hosts.jobs.Release(1)
		if permanent = permanent && (r.status == http.StatusMovedPermanently || r.status == http.StatusPermanentRedirect); permanent {
			r.movedTo, r.movedBy = next, r.status
		}
		r.url = next
	}
}

func (c *client) request(s *registry.Source, u *url.URL, known validators) *http.Request {
	req := &http.Request{Method: http.MethodGet, URL: u, Header: http.Header{"User-Agent": {c.userAgent}, "Accept": {accept}}}
	if links.Host(u) == s.Host() && (u.Scheme == "https" || s.URL.Scheme == "http") {
		if user := s.URL.User; user != nil {
			password, _ := user.Password()
			req.SetBasicAuth(user.Username(), password)
		}
		for name, value := range s.Headers {
			req.Header.Set(name, value)
		}
		req.Host = req.Header.Get("Host")
	}
	req.Header.Set("Accept-Encoding", "gzip")
	if known.URL == digest(u.String()) {
		known.AddTo(req.Header)
	}
	return req
}

// exchange makes one request, and returns where it redirects to, if anywhere.
func (c *client) exchange(ctx context.Context, req *http.Request, r *response, h *host, private bool) (next *url.URL, err error) {
	began := time.Now()
	if r.started.IsZero() {
		r.started = c.now()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	expire := func() { cancel(errTimeout) }

	defer time.AfterFunc(c.timeout-r.elapsed, expire).Stop()
	silence, brief := time.AfterFunc(c.timeout/2, expire), time.AfterFunc(briefWait, func() {
		if h.struggling() {
			expire()
		}
	})

	var retryAt time.Time
	defer func() {
		r.elapsed, r.finished = r.elapsed+time.Since(began), c.now()
		timedOut := err != nil && errors.Is(context.Cause(ctx), errTimeout)
		if timedOut {
			err = fmt.Errorf("%w after %s", errTimeout, r.elapsed.Round(100*time.Millisecond))
		}
		c.hosts.leave(h, timedOut, retryAt)
	}()

	transport := c.guarded
	// The proxy is the curator's own choice of address.
	if proxy, _ := transport.Proxy(req); private || proxy != nil {
		transport = c.open
	}
	resp, err := transport.RoundTrip(req.WithContext(ctx))
	silence.Stop()
	brief.Stop()
	if errors.Is(err, errPrivate) && r.status == 0 {
		return nil, fmt.Errorf("%w; if this source is meant to be on your own network, set private = true", err)
	} else if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	r.status, r.header = resp.StatusCode, resp.Header
	if wait := web.RetryAfter(resp, c.now()); wait > 0 {
		retryAt = c.now().Add(wait)
		return nil, fmt.Errorf("%s: the host asks to be left alone until %s", web.Status(resp), wire.Ceil(retryAt))
	}
	return r.receive(req, resp)
}

func (r *response) receive(req *http.Request, resp *http.Response) (next *url.URL, err error) {
	switch resp.StatusCode {
	case http.StatusOK, http.StatusNonAuthoritativeInfo:
		if resp.ContentLength > feed.MaxBytes {
			return nil, errTooLarge
		}
		r.body, err = collect(resp.Body, resp.ContentLength, 256<<10)
		return nil, err
	case http.StatusNotModified:
		if req.Header.Get("If-None-Match") == "" && req.Header.Get("If-Modified-Since") == "" {
			return nil, errors.New("HTTP 304 Not Modified to a request that was not conditional")
		}
		return nil, nil
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		next, err = req.URL.Parse(resp.Header.Get("Location"))
		if err != nil || resp.Header.Get("Location") == "" || !links.IsWeb(next.String()) || next.Hostname() == "" {
			return nil, fmt.Errorf("%s: refused a redirect to something other than an http(s) URL", web.Status(resp))
		}
		next.User = nil
		return next, nil
	case http.StatusGone:
		return nil, errGone
	}
	var page io.Reader = resp.Body
	if inflated, err := inflate(resp.Body, resp.Header); err == nil {
		page = inflated
	}
	start, _ := io.ReadAll(io.LimitReader(page, 16<<10))
	if resp.Header.Get("Cf-Mitigated") != "" || resp.Header.Get("X-Amzn-Waf-Action") != "" ||
		resp.StatusCode != http.StatusNotFound && challengePage.Match(start) {
		return nil, fmt.Errorf("%s: %w", web.Status(resp), errChallenge)
	}
	return nil, errors.New(web.Status(resp))
}

var errChallenge = errors.New("the host answered with a bot challenge; ask its owner to exempt the feed, or fetch from another network")

// collect reads up to the limit on a feed's size, keeping at most inMemory bytes
// in memory. The expected size may be unknown, as -1.
func collect(r io.Reader, expected int64, inMemory int) (*spool.Buffer, error) {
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

// inflate undoes a response's Content-Encoding.
func inflate(body io.Reader, header http.Header) (io.Reader, error) {
	switch encoding := strings.ToLower(header.Get("Content-Encoding")); encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "br", "deflate", "zstd", "compress":
		return nil, fmt.Errorf("the host sent Content-Encoding %s, which was not asked for", encoding)
	}
	return body, nil
}
