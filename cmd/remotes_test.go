package cmd_test

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
)

// remote is one of rclone's own servers, behind a proxy that records and spoils requests.
type remote struct {
	*workspace
	site string // where consumers read it

	mu      sync.Mutex
	changes []string // "method path cache-control"
	fault   fault
}

// fault may answer a request itself, with or without the server's help.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler) (answered bool)

const (
	deploy = "rsas-deploy public store:news/site"
	stored = "served/news/site"
)

// newRemote starts a server of a kind, "s3" or "webdav", as the remote "store".
func newRemote(t *testing.T, kind string) *remote {
	need(t, "rclone")
	b, address := &remote{workspace: newPublication(t, "--page-size 110")}, freeAddress(t)
	b.site = "http://" + address + "/news/site/"
	b.env = append(b.env, "RCLONE_CONFIG=/dev/null", "AWS_CA_BUNDLE=")
	b.sh("mkdir -p served/news")
	b.start("rclone serve "+kind+" --addr "+address+" served", address)
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		fault := b.fault
		b.mu.Unlock()
		if fault != nil && fault(w, r, server) {
			return
		}
		if r.Method == http.MethodPut || r.Method == http.MethodDelete {
			b.mu.Lock()
			b.changes = append(b.changes,
				r.Method+" "+strings.TrimPrefix(r.URL.Path, "/news/site/")+" "+r.Header.Get("Cache-Control"))
			b.mu.Unlock()
		}
		if !b.meetsConditions(r) {
			http.Error(w, "", http.StatusPreconditionFailed)
			return
		}
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b.env = append(b.env, "RCLONE_CONFIG_STORE_TYPE="+kind, "RCLONE_CONFIG_STORE_PROVIDER=Rclone",
		"RCLONE_CONFIG_STORE_ENDPOINT="+proxy.URL, "RCLONE_CONFIG_STORE_URL="+proxy.URL,
		"RCLONE_RETRIES=1", "RCLONE_LOW_LEVEL_RETRIES=2")
	return b
}

// meetsConditions judges a PUT as S3 does, which rclone's server does not.
func (b *remote) meetsConditions(r *http.Request) bool {
	old, err := os.ReadFile(b.path("served" + r.URL.Path))
	if match := r.Header.Get("If-Match"); match != "" {
		return err == nil && match == fmt.Sprintf(`"%x"`, md5.Sum(old))
	}
	return r.Header.Get("If-None-Match") != "*" || err != nil
}

// reset returns the changes so far, and sets the fault from now on.
func (b *remote) reset(f fault) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	changes := strings.Join(b.changes, "\n")
	b.changes, b.fault = nil, f
	return changes
}

// on applies a fault to the requests with a method whose path ends in suffix.
func on(method, suffix string, f fault) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) bool {
		return r.Method == method && strings.HasSuffix(r.URL.Path, suffix) && f(w, r, server)
	}
}

func once(f fault) fault {
	var first sync.Once
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) (answered bool) {
		first.Do(func() { answered = f(w, r, server) })
		return answered
	}
}

func answer(status int) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		http.Error(w, "", status)
		return true
	}
}

// count returns how many records a consumer gets.
func (b *remote) count() int {
	b.t.Helper()
	return lineCount(b.sh("rsas-verify -q --pin k1.pub " + b.site))
}
