package deploy_test

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/deploy"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// host is a host in memory, whose clock ticks once for each file written.
type host struct {
	t     *testing.T
	files map[string]string
	dates map[string]time.Time
	clock time.Time
	// conditions says whether it honours those of an upload.
	conditions bool
	// before is called ahead of each request, and may make it fail.
	before        func() error
	fetched, sent []string
	log           strings.Builder
}

func newHost(t *testing.T) *host {
	return &host{
		t: t, files: map[string]string{}, dates: map[string]time.Time{}, clock: time.Now().Add(time.Hour),
		before: func() error { return nil },
	}
}

// hostOf returns a host to which s has been deployed.
func hostOf(t *testing.T, s *sitetest.Site) *host {
	h := newHost(t)
	sitetest.Check(t, h.deploy(s))
	return h
}

func (h *host) clone() *host {
	c := newHost(h.t)
	c.files, c.dates, c.clock = maps.Clone(h.files), maps.Clone(h.dates), h.clock
	return c
}

func (h *host) deploy(s *sitetest.Site) error { return h.run(deploy.Options{Site: s.Site}) }

func (h *host) run(o deploy.Options) error {
	h.fetched, h.sent = nil, nil
	h.log.Reset()
	o.Host, o.Log = h, sitetest.Log(&h.log)
	return deploy.Run(h.t.Context(), o)
}

func (h *host) put(path, text string) {
	h.clock = h.clock.Add(time.Second)
	h.files[path], h.dates[path] = text, h.clock
}

func (h *host) edit(path, old, with string) {
	if !strings.Contains(h.files[path], old) {
		h.t.Fatalf("%s has no %q", path, old)
	}
	h.put(path, strings.Replace(h.files[path], old, with, 1))
}

func (h *host) has(s *sitetest.Site) bool { return maps.Equal(h.files, sitetest.Files(h.t, s.Site)) }

// records verifies what the host serves.
func (h *host) records() (string, error) {
	dir := h.t.TempDir()
	sitetest.WriteFiles(h.t, dir, h.files)
	return sitetest.Audit(site.Dir(dir), sitetest.Key("k1").Public)
}

func (h *host) String() string { return "the host" }

func (h *host) List(context.Context) ([]deploy.Entry, error) {
	err := h.before()
	var entries []deploy.Entry
	for path, text := range h.files {
		if strings.HasPrefix(path, wire.Dir+"/") {
			entries = append(entries, deploy.Entry{Path: path, Size: int64(len(text)), ModTime: h.dates[path]})
		}
	}
	return entries, err
}

func (h *host) Fetch(_ context.Context, paths []string, dir site.Dir) error {
	if err := h.before(); err != nil {
		return err
	}
	h.fetched = append(h.fetched, paths...)
	for _, path := range paths {
		if text, ok := h.files[path]; ok {
			sitetest.WriteFiles(h.t, dir, map[string]string{path: text})
		}
	}
	return nil
}

func (h *host) Send(_ context.Context, u deploy.Upload) error {
	for _, path := range u.Paths {
		if err := h.before(); err != nil {
			return err
		}
		old, exists := h.files[path]
		if h.conditions && u.Conditional && (u.New && exists || u.Replaces != nil && old != string(u.Replaces)) {
			return errors.New("precondition failed")
		}
		data, err := fs.ReadFile(os.DirFS(string(u.From)), path)
		sitetest.Check(h.t, err)
		h.put(path, string(data))
		h.sent = append(h.sent, path)
	}
	return nil
}
