// Package web is the HTTP that rsas-fetch and rsas-verify have in common.
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// MaxRetryAfter keeps one wrong header from silencing a host for good.
const MaxRetryAfter = 30 * 24 * time.Hour

// Dial is how a transport connects.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// NewTransport returns a transport that takes proxies from the environment
// and keeps up to perHost idle connections to each host. Dial may be nil.
func NewTransport(dial Dial, perHost int) *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            dial,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           256,
		MaxIdleConnsPerHost:    perHost,
		IdleConnTimeout:        30 * time.Second,
		TLSHandshakeTimeout:    30 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}
}

// RetryAfter returns how long a 429 or 503 response asks us to stay away, or 0.
// A date is measured against the host's own clock.
func RetryAfter(resp *http.Response, now time.Time) time.Duration {
	if resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	value := resp.Header.Get("Retry-After")
	if wait, ok := Seconds(value, MaxRetryAfter); ok {
		return wait
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(resp.Header.Get("Date")); err == nil {
		now = date
	}
	return min(max(until.Sub(now), 0), MaxRetryAfter)
}

// Seconds reads a header's count of seconds, up to a limit.
func Seconds(value string, limit time.Duration) (time.Duration, bool) {
	n, err := strconv.ParseUint(strings.Trim(value, ` "`), 10, 32)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, false
	}
	return min(time.Duration(n)*time.Second, limit), true
}

// Status names a response's status in our words; the host's are not to be trusted.
func Status(resp *http.Response) string {
	return strings.TrimSpace("HTTP " + strconv.Itoa(resp.StatusCode) + " " + http.StatusText(resp.StatusCode))
}

// Validators make a request conditional. They belong to the URL that gave them.
type Validators struct {
	ETag         []byte `json:"etag,omitzero"`
	LastModified string `json:"last_modified,omitzero"`
}

// ValidatorsOf returns those of a 200 response.
func ValidatorsOf(h http.Header) Validators {
	v := Validators{ETag: []byte(h.Get("ETag"))}
	// A file that changed within the second of the response may change again under the same date.
	if modified := h.Get("Last-Modified"); modified != h.Get("Date") && utf8.ValidString(modified) {
		v.LastModified = modified
	}
	return v
}

// AddTo makes a request conditional, and reports whether it could.
func (v Validators) AddTo(h http.Header) bool {
	if len(v.ETag) > 0 {
		h.Set("If-None-Match", string(v.ETag))
	}
	if v.LastModified != "" {
		h.Set("If-Modified-Since", v.LastModified)
	}
	return len(v.ETag) > 0 || v.LastModified != ""
}
