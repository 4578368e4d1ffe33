package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/links"
	"github.com/rsas-feed/rsas/lib/internal/web"
)

// What a host can answer.
var (
	ErrGone = errors.New("HTTP 410 Gone: the feed was removed for good; set disabled = true, or give its new url")

	ErrChallenge = errors.New("the host answered with a bot challenge; " +
		"ask its owner to exempt the feed, or fetch from another network")

	errTimeout = errors.New("timed out")
)

var (
	challengePage = regexp.MustCompile(
		`(?i)just a moment|captcha|challenge-platform|checking your browser|not a (?:ro)?bot`)
	percent = regexp.MustCompile(`%(?:[0-9A-Fa-f]{2})?`)
)

// IsChallenge reports whether a web page asks for proof of being a person.
func IsChallenge(header http.Header, start []byte) bool {
	return header.Get("Cf-Mitigated") != "" || header.Get("X-Amzn-Waf-Action") != "" || challengePage.Match(start)
}

// send makes one hop, gives up the host's slot, and returns where it redirects to, if anywhere.
func (x *exchange) send(ctx context.Context, h *host) (*url.URL, error) {
	defer h.slots.Release(x.slots)
	began := time.Now()
	x.Started = cmp.Or(x.Started, began)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	expire := func() { cancel(errTimeout) }
	defer x.link.expireAfter(timeout-x.Elapsed, expire)()

	answered := x.link.expireAfter(timeout/2, expire)
	brief := time.AfterFunc(briefWait, func() {
		if h.struggling() {
			expire()
		}
	})
	req := x.request().WithContext(ctx)
	resp, err := x.transport(req).RoundTrip(req)
	answered()
	brief.Stop()

	var next *url.URL
	if err == nil {
		next, err = x.receive(req, resp, h.heed(resp, began))
		_ = resp.Body.Close()
	}
	x.Elapsed += time.Since(began)
	x.Finished = time.Now()
	timedOut := err != nil && errors.Is(context.Cause(ctx), errTimeout)
	h.countTimeout(timedOut)
	switch {
	case timedOut:
		err = fmt.Errorf("%w after %s", errTimeout, x.Elapsed.Round(100*time.Millisecond))
	case errors.Is(err, errPrivate) && x.redirects == 0:
		err = fmt.Errorf("%w; if this source is meant to be on your own network, set private = true", err)
	case lacksIntermediate(err):
		err = errors.New("the host's certificate chain lacks an intermediate, or its root is not trusted here; " +
			"a browser may hide that, so ask the owner to serve the full chain")
	}
	return next, err
}

// lacksIntermediate reports a chain that ends in a certificate whose issuer is unknown, and is not itself.
func lacksIntermediate(err error) bool {
	unknown, ok := errors.AsType[x509.UnknownAuthorityError](err)
	return ok && !bytes.Equal(unknown.Cert.RawIssuer, unknown.Cert.RawSubject)
}

// receive reads a response, unless it puts the request off.
func (x *exchange) receive(req *http.Request, resp *http.Response, putOff error) (next *url.URL, err error) {
	x.Status, x.Header = resp.StatusCode, resp.Header
	x.keepCookies(resp.Cookies())
	if putOff != nil {
		return nil, fmt.Errorf("%s: %w", web.Status(resp), putOff)
	}
	switch x.Status {
	case http.StatusOK, http.StatusNonAuthoritativeInfo:
		if resp.ContentLength > feed.MaxBytes {
			return nil, errTooLarge
		}
		x.Body, err = Collect(meter{resp.Body, &x.link}, resp.ContentLength, 256<<10)
		return nil, err
	case http.StatusNotModified:
		if req.Header.Get("If-None-Match") == "" && req.Header.Get("If-Modified-Since") == "" {
			return nil, errors.New("HTTP 304 Not Modified to a request that was not conditional")
		}
		return nil, nil
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		next, err = Follow(x.URL, resp.Header.Get("Location"))
		if err != nil {
			return nil, fmt.Errorf("%s: refused a redirect to something other than an http(s) URL", web.Status(resp))
		}
		return next, nil
	case http.StatusGone:
		return nil, ErrGone
	}
	var start []byte
	if page, err := inflate(resp.Body, resp.Header); err == nil && x.Status != http.StatusNotFound {
		start, _ = io.ReadAll(io.LimitReader(page, 16<<10))
	}
	if IsChallenge(resp.Header, start) {
		return nil, fmt.Errorf("%s: %w", web.Status(resp), ErrChallenge)
	}
	return nil, errors.New(web.Status(resp))
}

// Follow returns the address that a host's reference leads to. Like a browser,
// it accepts spaces, bytes beyond ASCII, and a % that starts no escape.
func Follow(base *url.URL, ref string) (*url.URL, error) {
	if ref == "" {
		return nil, errors.New("no address")
	}
	ref, _, _ = strings.Cut(ref, "#")
	var escaped strings.Builder
	for _, b := range []byte(ref) {
		if b <= ' ' || b >= 0x7f {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	u, err := base.Parse(percent.ReplaceAllStringFunc(escaped.String(), func(escape string) string {
		if escape == "%" {
			return "%25"
		}
		return escape
	}))
	if err != nil {
		return nil, err
	}
	u.User = nil
	return links.ParseWeb(u.String())
}
