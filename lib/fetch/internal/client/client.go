// Package client asks hosts for feeds, politely and safely.
//
// It limits the requests to each host, obeys its rate limits, keeps a source's
// credentials to its own host, and reaches a private address only if the
// curator wrote one. It does not decide when a source is due.
package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/publicsuffix"
	"golang.org/x/sync/semaphore"

	"github.com/rsas-feed/rsas/lib/fetch/internal/cache"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/internal/web"
	"github.com/rsas-feed/rsas/lib/registry"
)

const (
	// timeout is for a request with its redirects. Half of it is for the answer to start.
	timeout      = 30 * time.Second
	maxRedirects = 10
	// maxRetries is how often one request is repeated after a short pause.
	maxRetries = 3

	accept = "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.5"
)

// ErrOffHost is the error for a redirect that [Request.StayOnHost] forbids.
var ErrOffHost = errors.New("it is on another host")

// Options set up a [Client].
type Options struct {
	UserAgent string
	// Jobs is the number of requests at once.
	Jobs int
	// Spacing is the least time between requests, for the hosts that have one.
	Spacing map[string]time.Duration
	// Force ignores the waits that hosts did not ask for.
	Force bool
	Cache *cache.Dir
}

// Client is safe for concurrent use.
type Client struct {
	Options
	began      time.Time
	link       link
	jobs       *semaphore.Weighted
	transports map[route]*http.Transport

	hostsMu sync.Mutex
	hosts   map[string]*host
}

// Network has the last word on how a transport connects.
type Network func(*http.Transport, *net.Dialer)

// New returns a Client for one run. The network may be nil.
func New(o Options, network Network) *Client {
	return &Client{
		Options: o, began: time.Now(), hosts: map[string]*host{},
		jobs: semaphore.NewWeighted(int64(o.Jobs)), transports: newTransports(network),
	}
}

// Close drops idle connections.
func (c *Client) Close() {
	for _, t := range c.transports {
		t.CloseIdleConnections()
	}
}

// Validators belong to the one URL that gave them.
type Validators struct {
	URL string `json:"url,omitzero"` // a hash, since it may hold a secret
	web.Validators
}

// Request is for one document of a source.
type Request struct {
	Source *registry.Source
	URL    *url.URL
	Known  Validators
	// Cookies are those of [Response.Cookies], for a further page in the same poll.
	Cookies    http.CookieJar
	StayOnHost bool
	// Admitted, if set, is called once the request has had its turn at the host.
	Admitted func()
}

// Response is what came of a request, redirects followed.
type Response struct {
	Status  int
	Header  http.Header
	URL     *url.URL
	Cookies http.CookieJar
	// Body is as sent, and nil unless there is a document.
	Body *spool.Buffer
	// MovedTo is where an unbroken run of permanent redirects led.
	MovedTo *url.URL

	Started, Finished time.Time
	// Elapsed does not count time in queues.
	Elapsed time.Duration
}

// Validators returns those of a response with a document.
func (r *Response) Validators() Validators {
	return Validators{cache.Name(r.URL.String()), web.ValidatorsOf(r.Header)}
}

// Get makes a request and calls use on the outcome. The job stays taken until
// use returns, which bounds the bodies that wait to be parsed.
func (c *Client) Get(ctx context.Context, req Request, use func(*Response, error)) {
	x := &exchange{Client: c, asked: req, private: true, permanent: true}
	x.URL, x.Cookies = req.URL.Clone(), req.Cookies
	x.URL.User = nil
	for again := true; again; {
		h, err := x.enter(ctx)
		if req.Admitted != nil {
			req.Admitted()
		}
		if err != nil {
			use(&x.Response, err)
			return
		}
		again, err = x.proceed(x.send(ctx, h))
		if !again {
			use(&x.Response, err)
		}
		c.jobs.Release(1)
	}
}

// exchange is a request under way.
type exchange struct {
	*Client
	Response
	asked Request
	slots int64 // of its host, that the latest hop took

	// private holds while every hop is one that the curator chose, or plainly local.
	private bool
	// permanent holds while every redirect was.
	permanent          bool
	http1              bool
	redirects, retries int
}

// enter checks the address of the next hop, and waits for a turn at its host.
func (x *exchange) enter(ctx context.Context) (*host, error) {
	name, s := x.URL.Hostname(), x.asked.Source
	local := isLocalName(name)
	x.private = x.private && (local || s.Private && strings.EqualFold(name, s.URL.Hostname()))
	if local && !x.private {
		return nil, fmt.Errorf("refused a redirect to %w (%s)", errPrivate, x.URL.Host)
	}
	h := x.host(links.Host(x.URL))
	var err error
	x.slots, err = h.admit(ctx)
	return h, err
}

// proceed decides from the outcome of one hop whether there is another.
func (x *exchange) proceed(next *url.URL, err error) (again bool, _ error) {
	switch {
	case errors.Is(err, errRetrySoon) && x.retries < maxRetries:
		x.retries++
		x.Elapsed = 0
		return true, nil
	case err != nil && !x.http1 && strings.Contains(err.Error(), "HTTP_1_1_REQUIRED"): // net/http has no type for it
		x.http1 = true
		return true, nil
	case next == nil:
		return false, err
	case x.redirects == maxRedirects:
		return false, fmt.Errorf("more than %d redirects", maxRedirects)
	case x.asked.StayOnHost && links.Host(next) != links.Host(x.asked.URL):
		return false, ErrOffHost
	}
	x.redirects++
	x.permanent = x.permanent && (x.Status == http.StatusMovedPermanently || x.Status == http.StatusPermanentRedirect)
	if x.permanent {
		x.MovedTo = next
	}
	x.URL = next
	return true, nil
}

func (x *exchange) request() *http.Request {
	u, s := x.URL, x.asked.Source
	header := http.Header{"User-Agent": {x.UserAgent}, "Accept": {accept}}
	req := &http.Request{Method: http.MethodGet, URL: u, Header: header}
	if links.Host(u) == s.Host() && (u.Scheme == "https" || s.URL.Scheme == "http") {
		if user := s.URL.User; user != nil {
			password, _ := user.Password()
			req.SetBasicAuth(user.Username(), password)
		}
		for name, value := range s.Headers {
			header.Set(name, value)
		}
		req.Host = header.Get("Host")
	}
	header.Set("Accept-Encoding", "gzip")
	if x.asked.Known.URL == cache.Name(u.String()) {
		x.asked.Known.AddTo(header)
	}
	if x.Cookies != nil {
		for _, cookie := range x.Cookies.Cookies(u) {
			req.AddCookie(cookie)
		}
	}
	return req
}

func (x *exchange) keepCookies(cookies []*http.Cookie) {
	if len(cookies) == 0 {
		return
	}
	if x.Cookies == nil {
		x.Cookies, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // which never fails
	}
	x.Cookies.SetCookies(x.URL, cookies)
}
