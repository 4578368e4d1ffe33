package tidy_test

import (
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/tidy"
	"github.com/rsas-feed/rsas/lib/wire"
)

func TestIsPrivate(t *testing.T) {
	for want, hosts := range map[bool]string{
		true: "localhost LOCALHOST.:4000 app.localhost nas nas.local db.internal router.home.arpa 127.0.0.1 127.1 " +
			"2130706433 0x7f.0x1 0.0.0.0:80 10.1.2.3 172.16.0.1 192.168.1.20:8080 169.254.1.1 100.64.0.1 " +
			"[::1]:1313 [fd00::1] [fe80::1] [::ffff:10.0.0.1] ann:pw@10.0.0.1",
		false: "example.org localhost.example.org local.example 10.example.org 8.8.8.8 172.32.0.1 [2001:4860::1]:8080 " +
			"例え.テスト xn--p1ai.xn--p1ai localhost:pw@example.org",
	} {
		for host := range strings.FieldsSeq(hosts) {
			if tidy.IsPrivate("http://"+host+"/a.b?c=@d") != want {
				t.Errorf("%s is private: %v", host, !want)
			}
		}
	}
}

func TestOnlyAPublicFeedLosesItsPrivateLinks(t *testing.T) {
	const link = "http://192.168.1.20/a"
	for feed, public := range map[string]bool{
		"https://example.org/rss": true, "http://192.168.1.20/rss": false, "http://localhost/rss": false,
		"feed.xml": false, "": false,
	} {
		r := wire.Record{FeedURL: feed, Link: link, GUID: link}
		tidy.Link(&r)
		if kept := r.Link == link && r.GUID == link; kept == public || public && strings.Contains(r.Link+r.GUID, "192.") {
			t.Errorf("%q gives %+v", feed, r)
		}
	}
}
