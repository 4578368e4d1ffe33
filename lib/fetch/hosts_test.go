package fetch

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/http2"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

func TestReadsWhatBrowsersRead(t *testing.T) {
	var wrapped, bare bytes.Buffer
	raw, _ := flate.NewWriter(&bare, flate.BestSpeed)
	for _, w := range []io.WriteCloser{zlib.NewWriter(&wrapped), raw} {
		fmt.Fprint(w, feedOf("a"))
		_ = w.Close()
	}
	redirect := func(location, arrives string, headers ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI+r.Header.Get("Cookie") == arrives {
				oneItem(w, r)
				return
			}
			reply(302, "", append(headers, "Location: "+location)...)(w, r)
		}
	}
	const gzip = "Content-Encoding: gzip"
	for name, handler := range map[string]http.HandlerFunc{
		"bytes after gzip":  reply(200, gzipped(feedOf("a"))+"<!-- cached -->\n", gzip),
		"a byte after gzip": reply(200, gzipped(feedOf("a"))+"\n", gzip),
		"two gzip members":  reply(200, gzipped(feedOf("a")[:20])+gzipped(feedOf("a")[20:]), gzip),
		"deflate":           reply(200, wrapped.String(), "Content-Encoding: deflate"),
		"bare deflate":      reply(200, bare.String(), "Content-Encoding: deflate"),
		"spaces":            redirect("/my feed?q=é b", "/my%20feed?q=%C3%A9%20b"),
		"a stray percent":   redirect("/100%/a%2Fb#%", "/100%25/a%2Fb"),
		"a cookie":          redirect("/", "/pass=1", "Set-Cookie: pass=1"),
	} {
		o := newCurator(t, serve(t, handler).URL).after(0)
		equal(t, "the items with "+name+o.stderr, o.titles(), "a")
	}
}

func TestCookiesLastForOnePoll(t *testing.T) {
	s := serve(t, reply(200, feedOf("a"), "Set-Cookie: a=1"))
	c := newCurator(t, manySources(s, 3)...)
	c.after(0)
	c.after(time.Hour)
	for _, r := range s.take() {
		equal(t, "the cookie", r.Header.Get("Cookie"), "")
	}
}

func TestOldTLSServers(t *testing.T) {
	onlyRSA := httptest.NewUnstartedServer(oneItem)
	onlyRSA.TLS = &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256}}

	onlyHTTP1 := httptest.NewUnstartedServer(oneItem)
	onlyHTTP1.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	var refused atomic.Int32
	onlyHTTP1.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
			frames := http2.NewFramer(conn, conn)
			for err := frames.WriteSettings(); err == nil; {
				var frame http2.Frame
				frame, err = frames.ReadFrame()
				if headers, ok := frame.(*http2.HeadersFrame); ok {
					refused.Add(1)
					err = frames.WriteRSTStream(headers.StreamID, http2.ErrCodeHTTP11Required)
				}
			}
		},
	}
	for _, s := range []*httptest.Server{onlyRSA, onlyHTTP1} {
		s.StartTLS()
		c := newCurator(t, s.URL)
		c.network = func(transport *http.Transport, _ *net.Dialer) {
			transport.TLSClientConfig.RootCAs = s.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
		}
		o := c.after(0)
		equal(t, "the items; "+o.stderr, o.titles(), "a")
		s.CloseClientConnections()
		s.Close()
	}
	equal(t, "requests over HTTP/2", refused.Load(), 1)
}

// TestLookupsAreBoundedAndRepeated uses a name server that fails at first for one name in ten.
func TestLookupsAreBoundedAndRepeated(t *testing.T) {
	names, err := net.ListenPacket("udp", "127.0.0.1:0")
	sitetest.Check(t, err)
	defer names.Close()
	var mu sync.Mutex
	waiting, most, asked := 0, 0, map[string]int{}
	answer := func(m dnsmessage.Message, to net.Addr) {
		q := m.Questions[0]
		mu.Lock()
		waiting++
		most = max(most, waiting)
		asked[q.GoString()]++
		failing := strings.Contains(q.Name.String(), "0.") && asked[q.GoString()] <= 2
		mu.Unlock()
		time.Sleep(20 * time.Millisecond)
		m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
		if failing {
			m.RCode = dnsmessage.RCodeServerFailure
		} else if q.Type == dnsmessage.TypeA {
			header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
			m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
		}
		mu.Lock()
		waiting--
		mu.Unlock()
		packed, _ := m.Pack()
		_, _ = names.WriteTo(packed, to)
	}
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := names.ReadFrom(packet)
			var m dnsmessage.Message
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			go answer(m, from)
		}
	}()

	s := serveOnLoopback(t, oneItem)
	var urls []string
	for i := range 200 {
		urls = append(urls, strings.Replace(s.URL, "127.0.0.1", fmt.Sprintf("h%d.example.", i), 1)+"\nprivate = true")
	}
	c := newCurator(t, urls...)
	c.network = func(transport *http.Transport, d *net.Dialer) {
		transport.Proxy = http.ProxyURL(nil)
		d.Resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("udp", names.LocalAddr().String())
		}}
	}
	contains(t, c.after(0).stderr, "200 ok")
	mu.Lock()
	defer mu.Unlock()
	if most > 150 {
		t.Errorf("%d queries were waiting at once", most)
	}
}

func TestAMissingIntermediateIsNamed(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	leaf := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	issuer := &x509.Certificate{Subject: pkix.Name{CommonName: "intermediate"}}
	der, err := x509.CreateCertificate(rand.Reader, leaf, issuer, public, private)
	sitetest.Check(t, err)
	for want, certificates := range map[bool][]tls.Certificate{
		true: {{Certificate: [][]byte{der}, PrivateKey: private}}, false: nil, // which signs itself
	} {
		s := httptest.NewUnstartedServer(oneItem)
		s.TLS = &tls.Config{Certificates: certificates}
		s.StartTLS()
		defer s.Close()
		c := newCurator(t, s.URL)
		c.network = func(*http.Transport, *net.Dialer) {}
		fault := c.after(0).sources[0].Error
		contains(t, fault, "certificate")
		equal(t, "the intermediate being named in "+fault, strings.Contains(fault, "intermediate"), want)
	}
}
