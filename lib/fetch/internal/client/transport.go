package client

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rsas-feed/rsas/lib/internal/web"
)

const (
	// maxLookups is how many names are resolved at once. Each takes two
	// queries, and dnsmasq, which many networks use, drops those beyond 150.
	maxLookups = 48
	// lookupTries is how often a lookup that fails for the moment is made.
	lookupTries = 3
	lookupPause = 250 * time.Millisecond
)

// route is a way to connect. Each has its own pool of connections.
type route struct{ private, http1 bool }

func (x *exchange) transport(req *http.Request) *http.Transport {
	// A proxy is the curator's own choice of address.
	proxy, _ := x.transports[route{}].Proxy(req)
	return x.transports[route{private: x.private || proxy != nil, http1: x.http1}]
}

func newTransports(network Network) map[route]*http.Transport {
	lookups := semaphore.NewWeighted(maxLookups)
	all := map[route]*http.Transport{}
	for _, r := range []route{{false, false}, {false, true}, {true, false}, {true, true}} {
		d := &dialer{Timeout: timeout, lookups: lookups}
		if !r.private {
			d.Control = refusePrivate
		}
		t := web.NewTransport(d.dial, perHost)
		t.DisableCompression = true // bodies are inflated later, a few at a time
		t.TLSClientConfig = &tls.Config{CipherSuites: cipherSuites(), Renegotiation: tls.RenegotiateOnceAsClient}
		t.ForceAttemptHTTP2 = !r.http1
		if network != nil {
			network(t, &d.Dialer)
		}
		all[r] = t
	}
	return all
}

// cipherSuites are Go's, and as a last resort the RSA key exchanges that browsers also offer.
func cipherSuites() []uint16 {
	all := []uint16{
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
	}
	for _, suite := range tls.CipherSuites() {
		all = append(all, suite.ID)
	}
	return all
}

// dialer bounds lookups apart from connections, and repeats one that may yet succeed.
type dialer struct {
	net.Dialer
	lookups *semaphore.Weighted
}

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	for try := 1; ; try++ {
		conn, err := d.dialOnce(ctx, network, address)
		lookup, failed := errors.AsType[*net.DNSError](err)
		if !failed || !lookup.Temporary() || try == lookupTries {
			return conn, err
		}
		time.Sleep(time.Duration(try) * lookupPause)
	}
}

func (d *dialer) dialOnce(ctx context.Context, network, address string) (net.Conn, error) {
	if err := d.lookups.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	resolved := sync.OnceFunc(func() { d.lookups.Release(1) })
	defer resolved()
	one := d.Dialer
	one.Control = func(network, address string, conn syscall.RawConn) error {
		resolved()
		if d.Control == nil {
			return nil
		}
		return d.Control(network, address, conn)
	}
	return one.DialContext(ctx, network, address)
}
