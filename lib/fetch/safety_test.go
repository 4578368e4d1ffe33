package fetch

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

func TestPublicSourcesStayPublic(t *testing.T) {
	s := serveOnLoopback(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			reply(302, "", "Location: "+to)(w, r)
			return
		}
		oneItem(w, r)
	})
	for _, test := range [][2]string{
		{"http://public.example/", ""},
		{"http://public.example/?to=http://public.example/b", ""},
		{"http://public.example/?to=" + s.URL, "refused a redirect to a private"},
		{"http://public.example/?to=http://localhost/", "refused a redirect to a private"},
		{"http://public.example/?to=http://rebound.example/", "refused to connect to a private"},
		{"http://public.example/?to=file:///etc/hostname", "other than an http(s) URL"},
		{"http://rebound.example/", "set private = true"},
		{"http://rebound.example/\nprivate = true", ""},
		{"http://public.example/?to=http://rebound.example/\nprivate = true", "refused to connect to a private"},
		{s.URL + "/?to=http://localhost/", ""},
		{s.URL + "/?to=" + url.QueryEscape("http://public.example/?to="+s.URL), "refused a redirect to a private"},
	} {
		c := newCurator(t, test[0])
		c.fakeInternet(s)
		if o := c.after(0); (o.err == nil) != (test[1] == "") || !strings.Contains(o.sources[0].Error, test[1]) {
			t.Errorf("%s: %q, want %q", test[0], o.sources[0].Error, test[1])
		}
	}
}

func TestProxyIsAllowedButNotAsAWayIn(t *testing.T) {
	proxy := serveOnLoopback(t, oneItem)
	c := newCurator(t, "http://public.example/feed")
	c.useProxy(proxy)
	c.Force = true
	equal(t, "items", c.after(0).titles(), "a")
	equal(t, "the request", proxy.take()[0].RequestURI, "http://public.example/feed")
	proxy.answer(reply(302, "", "Location: "+proxy.URL))
	contains(t, c.asks(proxy, 0, 1).stderr, "refused a redirect to a private")
}

func TestHeadersDoNotCrossHosts(t *testing.T) {
	t.Setenv("PW", "hunter2")
	other := serve(t, oneItem)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		reply(307, "", "Location: "+map[string]string{"/a": "/b", "/b": other.URL}[r.URL.Path])(w, r)
	})
	newCurator(t, strings.Replace(s.URL, "//", "//me:${PW}@", 1)+"/a\nheaders = { X-Key = '${PW}' }").after(0)
	var sent []string
	for _, r := range append(s.take(), other.take()...) {
		_, password, _ := r.BasicAuth()
		sent = append(sent, r.Header.Get("X-Key")+"/"+password+r.Referer())
	}
	equal(t, "what was sent", strings.Join(sent, " "), "hunter2/hunter2 hunter2/hunter2 /")
}

func TestSecretsReachNoOutput(t *testing.T) {
	const value = "s3cr+t/Zq9=x"
	t.Setenv("TOKEN", value)
	echo := fmt.Sprintf(`<rss><channel><item><title>%s</title><link>?token=%s</link><guid>https://example.org/%%73%s</guid>
		<description><![CDATA[<a href="?t=%[2]s">s3<b>cr</b>&#43;t/Zq9=x</a>]]></description></item>
		<item><link>#relative</link></item></channel></rss>`, value, url.QueryEscape(value), value[1:])
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		map[string]http.HandlerFunc{
			"/echo":  reply(200, echo),
			"/part":  reply(200, feedOf("a1b2c3d4e5")),
			"/moved": reply(301, "", "Location: /echo?t="+strings.ReplaceAll(url.QueryEscape(value), "%2B", "%2b")),
			"/bad":   reply(200, "<rss>", "Content-Type: text/xml; charset="+value),
		}[r.URL.Path](w, r)
	})
	closed := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	t.Setenv("QUERY", "k=a1b2c3d4e5")
	c := newCurator(
		t,
		s.URL+"/echo?t=${TOKEN}",
		s.URL+"/moved?t=${TOKEN}",
		s.URL+"/bad?t=${TOKEN}",
		closed.URL+"/?t=${TOKEN}",
		s.URL+"/echo?j=${TOKEN}\njq = 'error(.title + (env.TOKEN // \"\"))'",
		s.URL+"/part?${QUERY}",
	)
	o := c.after(0)
	contains(t, s.take()[0].RequestURI, "=")
	equal(t, "feed_url", o.items[0].FeedURL, s.URL+"/echo?t=${TOKEN}")
	equal(t, "title", o.items[0].Title, "${TOKEN}")
	contains(t, o.sources[1].MovedTo, "/echo?t=${TOKEN}")
	all := sitetest.Files(t, c.Cache)
	all["stdout"], all["stderr"], all["report"] = o.stdout, o.stderr, o.report
	for name, text := range all {
		if strings.Contains(text, "Zq9") || strings.Contains(text, "a1b2c3d4e5") {
			t.Errorf("a secret is in %s: %s", name, text)
		}
	}
}

func gzipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestWhatTheCuratorIsTold(t *testing.T) {
	target := serve(t, oneItem)
	zipped := gzipped(feedOf("a"))
	for _, test := range []struct {
		handler      http.HandlerFunc
		status, text string
	}{
		{reply(200, zipped, "Content-Encoding: gzip"), "ok", "1 item"},
		{reply(301, "", "Location: "+target.URL+"/new"), "ok", "moved permanently to " + target.URL + "/new"},
		{reply(308, "", "Location: "+target.URL+"/new"), "ok", "moved permanently to"},
		{reply(302, "", "Location: /again"), "failing", "more than 10 redirects"},
		{reply(410, ""), "gone", "set disabled = true"},
		{reply(404, ""), "failing", "HTTP 404 Not Found"},
		{reply(304, ""), "failing", "not conditional"},
		{reply(403, "<html>", "cf-mitigated: challenge"), "failing", "bot challenge"},
		{reply(200, "<html><title>Making sure you're not a bot!</title>"), "failing", "bot challenge"},
		{reply(200, `<html><link rel="alternate" href="`+target.URL+`">`), "failing", "HTML page in place of a feed"},
		{reply(200, feedOf("a"), "Content-Length: 999"), "failing", "cut short"},
		{reply(200, zipped[:len(zipped)-4], "Content-Encoding: gzip"), "failing", "cut short"},
		{reply(200, gzipped(strings.Repeat(" ", feed.MaxBytes+1)), "Content-Encoding: gzip"), "failing", "limit of 64 MiB"},
		{reply(200, "", "Content-Length: 99999999999"), "failing", "limit of 64 MiB"},
		{reply(200, "<x\x1b[2J>"), "failing", `<x\x1b[2J>`},
	} {
		o := newCurator(t, serve(t, test.handler).URL).after(0)
		equal(t, "the status for "+test.text, string(o.sources[0].Status), test.status)
		contains(t, o.stderr, test.text)
	}
	equal(t, "requests that followed a redirect", len(target.take()), 2)
}
