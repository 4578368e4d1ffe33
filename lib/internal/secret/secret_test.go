package secret_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/internal/secret"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

// sent returns the secrets of a URL, or of a header written "Name: value", in which every variable has one value.
func sent(t interface{ Fatal(...any) }, template, value string) *secret.Set {
	s := secret.NewSet(func(string) (string, bool) { return value, true })
	var err error
	if name, text, isHeader := strings.Cut(template, ": "); isHeader {
		_, err = s.ExpandHeader(name, text)
	} else {
		_, err = s.ExpandURL(template)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// In each text, what is between « and » must be replaced, and nothing else.
func TestRedact(t *testing.T) {
	const jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJtZW1iZXItNyJ9.dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	for _, test := range [][]string{
		{"https://h.example/f?member=${V}", "2026",
			"Budget 2026 passes", "https://h.example/2026/budget?year=2026", "2026", "?member=20261", "?remember=2026",
			"/ep.mp3?a=1&amp;member=«2026»&b", "?to=%2Fep%3Fmember%3D«2026»", "?token=«2026»", `{"member":"«2026»"}`},
		{"https://h.example/members/${V}/feed", "2026", "/2026/budget", "https://cdn.example/members/«2026»/1.mp3"},
		{"https://h.example/${V}/feed", "2026", "https://news.example/2026/budget", "https://h.example/«2026»/1.mp3"},
		{"https://h.example/u${V}.xml", "77", "77 ways", "/u«77»/1.mp3"},
		{"https://h.example/f?user=${V}", "harbourtown", "News from Harbourtown", "/tech/harbourtown", "?user=«harbourtown»"},
		{"https://h.example/f?key=${V}", "news", "The news", "/news/today", "?k=«news»", "?k=news-today"},
		{"https://me:${V}@h.example/f", "hunter2",
			"It is «hunter2».", "«HUNTER2»", "Hunter 2", "Basic «" + b64("me:hunter2") + "»"},
		{"https://me:${V}@h.example/f", "rain", "Some rain", "https://me:«rain»@h.example/1.mp3"},
		{"https://h.example/f?token=${V}", "sunshine", "More sunshine", "/dl/«sunshine»/1.mp3", "Password: «sunshine»"},
		{"https://h.example/f?t=${V}", "open sesame now", "?x=«open+sesame%20now»", "open the door"},
		{"https://h.example/f?t=${V}", "s3cr+t/Zq9=x",
			"«s3cr t/Zq9=x»", `«s3cr\u002bt\/Zq9&#x3d;x»`, "100%«s3cr%252Bt/Zq9=x»"},
		{"https://h.example/f?t=${V}", "550e8400-e29b-41d4-a716-446655440000",
			"/«550E8400E29B41D4A716446655440000»/", `charset "«550e8400-e29b-41d»"`, "«550e8400»", "a716"},
		{"https://h.example/f?${V}", "user=7&format=rss&auth=31337deadbeef000cc",
			"7 days", "?format=rss&page=7", "?t=«31337deadbeef000cc»", "?user=«7»"},
		{"https://h.example${V}", "/private/Xk29fjQ0aa/feed.xml", "/private/«Xk29fjQ0aa»/1.mp3", "a private feed.xml"},
		{"Authorization: ${V}", "Bearer abcd", "The bearer of news", "abcd", "?t=«abcd»"},
		{"Authorization: ${V}", "Bearer " + jwt, "«" + jwt + "»", "?s=«" + jwt[strings.LastIndex(jwt, ".")+1:] + "»"},
		{"Authorization: Basic ${V}", b64("alice:tr0ub4dor"),
			"Alice writes", "«tr0ub4dor»", "«" + b64("alice:tr0ub4dor") + "»"},
		{"Cookie: ${V}", `lang=en; consent=true; sid="s%3AaB3dE6gH9k.Zz91xQ"; uid=ab12`,
			"?lang=en&amp=true", "«s:aB3dE6gH9k.Zz91xQ»", "«aB3dE6gH9k»", "?uid=«ab12»"},
		{"${V}", "https://news24.example/technology/podcast2024/feed.xml?token=kQzXwPmRtYvB",
			"https://news24.example/technology/podcast2024/post?t=«kQzXwPmRtYvB»", "Technology at news24.example",
			`Get "«https://news24.example/technology/podcast2024/feed.xml?token=kQzXwPmRtYvB»": refused`},
		{"${V}", "https://h.example/announcements/kqzxwpmrtyvb.rss", "https://h.example/announcements/«kqzxwpmrtyvb»/1"},
		{"${V}", "https://h.example/feeds/supersecrettoken/rss", "/feeds/«supersecrettoken»/rss"},
		{"${V}", "https://h.example/2026/members/ab12/feed", "https://h.example/2026/members/«ab12»/1.mp3", "ab12"},
		{"${V}", "https://h.example/members/feed",
			"https://h.example/members/feedback", "«https://h.example/members/feed»#a"},
		{"https://${V}/feed", "members.h.example", "https://members.h.example/post"},
		{"https://${V}@h.example/feed", "my.personal.key", "«my.personal.key»"},
		{"${V}/feed", "https://h.example", "https://h.example/post"},
		{"${V}", "https://x9f8e7d6c5b4a.h.example/feed", "https://«x9f8e7d6c5b4a».h.example/post"},
		{"${V}", "https://me:p%40ss-w0rd@h.example/feed", "«p@ss-w0rd»", "«" + b64("me:p@ss-w0rd") + "»", "me"},
		{"${V}", "https://proxy.example/?url=https%3A%2F%2Fh.example%2Fblog%3Fkey%3Dab12cd",
			"https://h.example/blog/«ab12cd»"},
	} {
		s := sent(t, test[0], test[1])
		for _, marked := range test[2:] {
			text, want := strings.NewReplacer("«", "", "»", "").Replace(marked), marked
			if before, _, ok := strings.Cut(marked, "«"); ok {
				want = before + "${V}" + marked[strings.Index(marked, "»")+len("»"):]
			}
			if got := s.Redact(text); got != want {
				t.Errorf("%s with %s: got %s, want %s", test[0], test[1], got, want)
			}
		}
	}
}

func TestWrittenOutHeader(t *testing.T) {
	if got := sent(t, "X-Api-Key: 9f8e7d6c5b4a", "").Redact("?k=9f8e7d6c5b4a"); got != "?k=${X_API_KEY}" {
		t.Error(got)
	}
	if s := sent(t, "Accept: application/rss+xml", ""); !s.Empty() || s.Fingerprint() != "" {
		t.Error("an ordinary header is taken for a secret")
	}
}

func TestFingerprint(t *testing.T) {
	seen := map[string]bool{}
	for _, test := range [][2]string{{"?a=${V}", "b=1"}, {"?a=${W}", "b=1"}, {"?${V}", "a=b=1"}, {"?a=b=${V}", "1"}} {
		got := sent(t, "https://h.example/"+test[0], test[1]).Fingerprint()
		if seen[got] || got != sent(t, "https://h.example/"+test[0], test[1]).Fingerprint() {
			t.Errorf("%v has the fingerprint %s", test, got)
		}
		seen[got] = true
	}
}

// holders are the ways in which a variable may hold a token.
var holders = [][2]string{
	{"https://h.example/feed?t=${V}", "%s"},
	{"https://h.example/${V}/feed", "%s"},
	{"https://me:${V}@h.example/feed", "%s"},
	{"https://h.example/feed?${V}", "format=rss&x=%s&lang=en"},
	{"https://h.example${V}", "/members/%s/feed.xml"},
	{"Authorization: ${V}", "Bearer %s"},
	{"Authorization: ${V}", `Token realm="feeds", value="%s"`},
	{"Authorization: ${V}", "Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiI3In0.%s"},
	{"Cookie: ${V}", "theme=dark; remember=%s; consent=true"},
	{"X-Member: ${V}", `{"id":7,"value":"%s"}`},
	{"${V}", "https://h.example/members/feed.xml?x=%s"},
	{"${V}", "https://h.example/members/%s.rss"},
	{"${V}", "https://me:%s@h.example/members/feed.xml"},
}

// drawToken makes a token as a server would, not as a shrinker would.
func drawToken(t *rapid.T) string {
	const digits, small, capital = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphabet := rapid.SampledFrom([]string{
		digits, digits + "abcdef", digits + small, digits + capital, small + capital, digits + small + capital + "-_",
	}).Draw(t, "alphabet")
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	token := make([]byte, rapid.IntRange(16, 64).Draw(t, "size"))
	for i := range token {
		token[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(token)
}

// spell escapes some of the characters of text, and perhaps some of the result.
func spell(t *rapid.T, text string) string {
	for range rapid.IntRange(0, 2).Draw(t, "layers") {
		format := rapid.SampledFrom([]string{"%%%02X", "%%%02x", "&#%d;", "&#x%X;", `\u%04x`}).Draw(t, "escape")
		var b strings.Builder
		for _, c := range text {
			if strings.ContainsRune(`%&\`, c) || rapid.Bool().Draw(t, "escaped") {
				fmt.Fprintf(&b, format, c)
			} else {
				b.WriteRune(c)
			}
		}
		text = b.String()
	}
	return text
}

func TestTokenIsHiddenHoweverHeldAndSpelled(t *testing.T) {
	sitetest.Property(t, 1500, func(t *rapid.T) {
		token, holder := drawToken(t), rapid.SampledFrom(holders).Draw(t, "holder")
		s := sent(t, holder[0], fmt.Sprintf(holder[1], token))
		around := rapid.SampledFrom([][2]string{
			{"", ""}, {"https://h.example/members/1.mp3?a=b%20c&t=", "&lang=en"}, {"Ваш ключ: ", " &amp; 100%"},
		}).Draw(t, "around")
		echo := rapid.SampledFrom([]string{token, strings.ToUpper(token), b64(token)}).Draw(t, "echo")
		if got, want := s.Redact(around[0]+spell(t, echo)+around[1]), around[0]+"${V}"+around[1]; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		inner := "https://h.example/"[:rapid.IntRange(15, 17).Draw(t, "offset")] + token + "/1.mp3"
		carried := strings.Split(s.Redact(base64.RawURLEncoding.EncodeToString([]byte(inner))), "${V}")
		if len(carried) != 2 || len(carried[0]) > 26 || len(carried[1]) > 12 {
			t.Fatalf("a link in base64 became %q", carried)
		}
	})
}

func TestNoMemberShowsAToken(t *testing.T) {
	sitetest.Property(t, 300, func(t *rapid.T) {
		token, holder := drawToken(t), rapid.SampledFrom(holders).Draw(t, "holder")
		cut := rapid.IntRange(1, len(token)-1).Draw(t, "cut")
		breaker := rapid.SampledFrom([]string{
			"", "\u200b", "&shy;", "<wbr>", "<!-- x -->", "<i hidden>x</i>", "&lt;wbr&gt;",
		}).Draw(t, "breaker")
		var c item.Content
		members := reflect.ValueOf(&c).Elem()
		for _, member := range members.Fields() {
			if text := "Key " + token[:cut] + breaker + token[cut:]; member.Kind() == reflect.String {
				member.SetString(text)
			} else {
				member.Set(reflect.ValueOf([]string{"News", text}))
			}
		}
		c.PublishedAt, c.Link = "", "https://h.example/?t="+url.QueryEscape(token)
		sent(t, holder[0], fmt.Sprintf(holder[1], token)).RedactItem(&c)
		for field, member := range members.Fields() {
			shown := plaintext.FromHTML(plaintext.FromHTML(fmt.Sprint(member), plaintext.Whole), plaintext.Whole)
			for i := range len(token) - 13 {
				if strings.Contains(shown, token[i:i+14]) {
					t.Fatalf("%s is %s", field.Name, member)
				}
			}
		}
	})
}

func TestProseIsLeftAlone(t *testing.T) {
	words := rapid.SampledFrom(strings.Fields("2026 7 42 en true dark news members feed rss budget harbourtown " +
		"technology podcasts Bearer example h.example format strengths"))
	sitetest.Property(t, 500, func(t *rapid.T) {
		word := words.Filter(func(w string) bool { return w != "Bearer" })
		holder := rapid.SampledFrom(holders).Draw(t, "holder")
		s := rapid.SampledFrom([]*secret.Set{
			sent(t, holder[0], fmt.Sprintf(holder[1], drawToken(t))),
			sent(t, "https://h.example/feed?member=${V}", word.Draw(t, "value")),
			sent(t, "${V}", "https://h.example/"+word.Draw(t, "section")+"/feed?token="+drawToken(t)),
		}).Draw(t, "secrets")
		prose := rapid.SliceOfN(word, 1, 6).Draw(t, "prose")
		c := item.Content{
			Title: strings.Join(prose, " "), Link: "https://h.example/" + strings.Join(prose, "/") + "/story?lang=en",
			SummaryHTML: "<p>" + strings.Join(prose, " &amp; <b>") + " Bearer</p>",
		}
		want := c
		s.RedactItem(&c)
		if !reflect.DeepEqual(c, want) {
			t.Fatalf("got %+v", c)
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add("https://me:pw@h.example/a/9f8e7d6c5b4a3921?x=%41&b", "a%2541&#x39;f8e7d6c5b4a-3921\\u0041")
	f.Fuzz(func(t *testing.T, value, text string) {
		const token = "9f8e7d6c5b4a3921aa"
		if got := sent(t, "${V}", value+"&token="+token).Redact(text + token + text); strings.Contains(got, token) {
			t.Error(got)
		}
	})
}
