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

// expand returns the secrets of a URL, or of a header written "Name: value", in which ${V} has the value.
func expand(t testing.TB, template, value string) (s *secret.Set, err error) {
	t.Setenv("V", value)
	s = new(secret.Set)
	if name, text, isHeader := strings.Cut(template, ": "); isHeader {
		_, err = s.ExpandHeader(name, text)
	} else {
		_, err = s.ExpandURL(template)
	}
	return s, err
}

func sent(t testing.TB, template, value string) *secret.Set {
	s, err := expand(t, template, value)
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
			"Budget 2026 passes", "2026", "?member=20261", "/2026-budget", "/2026.1", "/u2026/", "10:2026",
			"/ep.mp3?a=1&amp;member=«2026»&b", "?to=%2Fep%3Fmember%3D«2026»%26b", "/«2026»/1.mp3", "See /a?t=«2026»."},
		{"https://h.example/u${V}.xml", "77", "77 ways", "https://new.example/u«77».xml"},
		{"https://h.example/f?key=${V}", "p", "<p>a</p>", "?k=«p»"},
		{"https://h.example/f?key=${V}", "пароль", "Ваш пароль", "?k=«%D0%BF%D0%B0%D1%80%D0%BE%D0%BB%D1%8C»"},
		{"https://h.example/f?key=${V}", "секретныйключ", "секретный", "Ваш «секретныйключ»"},
		{"https://me:${V}@h.example/f", "hunter2",
			"It is hunter2.", "https://me:«hunter2»@h.example/1.mp3", "Basic «" + b64("me:hunter2") + "»"},
		{"https://h.example/f?token=${V}", "vokazuli", "More «Vokazuli»!", "/ep1-«vokazuli».mp3", "vokazul",
			"/«766f6b617a756c69»/"},
		{"https://h.example/f?t=${V}", "open sesame now", "?x=«open+sesame%20now»", "open the door"},
		{"https://h.example/f?t=${V}", "s3cr+t/Zq9=x",
			"«s3cr t/Zq9=x»", `«s3cr\u002bt\/Zq9&#x3d;x»`, "100%«s3cr%252Bt/Zq9=x»"},
		{"https://h.example/f?t=${V}", "550e8400-e29b-41d4-a716-446655440000",
			"/«550E8400E29B41D4A716446655440000»/", `charset "«550e8400-e29b-41d»"`, "550e8400"},
		{"https://h.example/f?${V}", "user=7&format=rss&auth=31337deadbeef000cc",
			"/user/rss/?format=rss&page=7", "?t=«31337deadbeef000cc»"},
		{"https://me:${V}@h.example/f", "p@ss&w0rd", "«p@ss&amp;w0rd»"},
		{"https://${V}@h.example/feed", "my.personal.key", "«my.personal.key»", "personal"},
		{"https://${V}.h.example/feed", "x9f8e7d6c5b4a", "https://«x9f8e7d6c5b4a».h.example/post"},
		{"Authorization: ${V}", "Bearer abcd", "The bearer of news", "abcd", "?t=«abcd»"},
		{"Authorization: ${V}", "Bearer " + jwt, "«" + jwt + "»"},
		{"Authorization: Basic ${V}", "YWxpY2U6cA==", "«YWxpY2U6cA==»", "?a=«YWxpY2U6cA»&b"},
		{"Authorization: ${V}", "Basic " + b64("jonathan:kqzxwpmr"), "jonathan", "Your key is «kqzxwpmr»"},
		{"Authorization: Basic ${V}", b64("jo:kqzxwpmr"), "/audio/«kqzxwpmr»/1.mp3"},
		{"https://h.example/f?path=${V}", "/private/kqzxwpmr/feed", "/audio/«kqzxwpmr»/1.mp3"},
		{"X-Auth: ${V}", "alice:tr0ub4dor", "Alice writes", "«tr0ub4dor»"},
		{"Cookie: ${V}", "session_id=ab12", "?s=«ab12»", "ab12"},
		{"Cookie: ${V}", `lang=en; consent=true; sid="s%3AaB3dE6gH9k.Zz91xQ"`, "?lang=en&amp=true", "«s:aB3dE6gH9k.Zz91xQ»"},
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

func TestVariableThatHoldsAnAddressIsRefused(t *testing.T) {
	for _, test := range [][2]string{
		{"${V}", "https://h.example/hunter2"},
		{"${V}/feed", "HTTPS://hunter2.example"},
		{"https://${V}/feed", "hunter2.h.example"},
		{"https://h.example${V}", "/private/hunter2"},
		{"https://h.example/${V}", "private/hunter2.rss"},
		{"https://h.example/${V}", "feed?t=hunter2"},
		{"https://proxy.example/?url=${V}", "https%3A%2F%2Fh.example%2Fhunter2"},
		{"X-Feed: ${V}", "https://h.example/hunter2"},
	} {
		_, err := expand(t, test[0], test[1])
		if err == nil || !strings.Contains(err.Error(), "/private/${V}/") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: %v", test, err)
		}
	}
}

func TestValueIsSentWhole(t *testing.T) {
	t.Setenv("V", "kqzx#wpmré%2B")
	got, err := new(secret.Set).ExpandURL("https://h.example/${V}?t=${V}")
	if want := "https://h.example/kqzx%23wpmr%C3%A9%2B?t=kqzx%23wpmr%C3%A9%2B"; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWrittenOutAddress(t *testing.T) {
	const uuid, channel = "550e8400-e29b-41d4-a716-446655440000", "UCq0Lr7Wd3xTz8Vb2Nc5Hy1A"
	for marked, want := range map[string]secret.Certainty{
		"https://h.example/f?mod=rss&fid=80&auth=0&token=false":               secret.None,
		"https://h.example/f?key=news&keyword=x&author=y":                     secret.None,
		"https://h.example/f?token=${A_VERY1LONG2NAME3OF4A5VARIABLE}":         secret.None,
		"https://h.example/a123456789012345678/12345678901234567890123":       secret.None,
		"https://h.example/my%20internationalization/top-10-shows-of-2026":    secret.None,
		"https://www.youtube.com/feeds/videos.xml?channel_id=" + channel:      secret.None,
		"https://www.youtube.com/feeds/videos.xml?playlist_id=PL1" + channel:  secret.None,
		"https://h.example/f?key=world-news-2026-01&session=2026_regular_1":   secret.None,
		"https://h.example/f?key=«3f9a-1c07-be52-d846»":                       secret.Maybe,
		"https://h.example/f?a=1&amp;token=«hunter2»":                         secret.Named,
		"https://h.example/f;token=«hunter2»":                                 secret.Named,
		"https://h.example/f?channel_id=«" + channel + "»":                    secret.Maybe,
		"https://h.example/«a1234567890123456789»":                            secret.Maybe,
		"https://h.example/private/show-«" + uuid + "».rss":                   secret.Maybe,
		"https://h.example/.rss?feed=«3f9a1c07be52d8461a0c9e77»&user=someone": secret.Maybe,
		"https://h.example/f?key=«3f9a1c07be52d846»":                          secret.Maybe,
		"https://h.example/«" + uuid + "»?apiKey=«hunter2»":                   secret.Named,
		"https://me:«hunter2»@h.example/":                                     secret.Password,
	} {
		pieces := strings.Split(strings.ReplaceAll(marked, "»", "«"), "«")
		address := strings.Join(pieces, "")
		got, err := secret.Check(address)
		if got != want || (err == nil) != (want == secret.None) {
			t.Errorf("%s: %d, %v", address, got, err)
		}
		var s secret.Set
		hidden, names := s.Hide(address, "", secret.Maybe)
		if len(names) != len(pieces)/2 || s.Redact(address) != hidden {
			t.Errorf("%s is shown as %s, and redacted as %s", address, hidden, s.Redact(address))
		}
		for i := 1; i < len(pieces); i += 2 {
			if strings.Contains(fmt.Sprint(hidden, err), pieces[i]) {
				t.Errorf("%s is shown as %s: %v", address, hidden, err)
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
	for _, test := range [][2]string{{"?a=${V}", "b=1"}, {"?${V}", "a=b=1"}, {"?a=b=${V}", "1"}, {"?a=${V}.x", "1"}} {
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
	{"Authorization: ${V}", "Bearer %s"},
	{"Authorization: ${V}", `Token realm="feeds", value="%s"`},
	{"Cookie: ${V}", "theme=dark; sid=%s; consent=true"},
	{"X-Member: ${V}", `{"id":7,"value":"%s"}`},
}

// drawToken makes a token as a server would, not as a shrinker would.
func drawToken(t *rapid.T) string {
	const digits, small, capital = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphabet := rapid.SampledFrom([]string{
		digits, digits + "abcdef", digits + small, digits + capital, small + capital, digits + small + capital + "-_",
	}).Draw(t, "alphabet")
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	token := make([]byte, rapid.IntRange(8, 64).Draw(t, "size"))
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
	sitetest.Property(t, 1500, func(rt *rapid.T) {
		token, holder := drawToken(rt), rapid.SampledFrom(holders).Draw(rt, "holder")
		s := sent(t, holder[0], fmt.Sprintf(holder[1], token))
		around := rapid.SampledFrom([][2]string{
			{"", ""}, {"https://h.example/members/1.mp3?a=b%20c&t=", "&lang=en"}, {"Ваш ключ: ", " &amp; 100%"},
		}).Draw(rt, "around")
		echo := rapid.SampledFrom([]string{token, strings.ToUpper(token), b64(token)}).Draw(rt, "echo")
		if got, want := s.Redact(around[0]+spell(rt, echo)+around[1]), around[0]+"${V}"+around[1]; got != want {
			rt.Fatalf("got %s, want %s", got, want)
		}
		inner := "https://h.example/"[:rapid.IntRange(15, 17).Draw(rt, "offset")] + token + "/1.mp3"
		carried := strings.Split(s.Redact(base64.RawURLEncoding.EncodeToString([]byte(inner))), "${V}")
		if len(carried) != 2 || len(carried[0]) > 26 || len(carried[1]) > 12 {
			rt.Fatalf("a link in base64 became %q", carried)
		}
	})
}

func TestNoMemberShowsAToken(t *testing.T) {
	sitetest.Property(t, 300, func(rt *rapid.T) {
		token, holder := drawToken(rt), rapid.SampledFrom(holders).Draw(rt, "holder")
		cut := rapid.IntRange(1, len(token)-1).Draw(rt, "cut")
		breaker := rapid.SampledFrom([]string{
			"", "\u200b", "&shy;", "<wbr>", "<!-- x -->", "<i hidden>x</i>", "&lt;wbr&gt;",
		}).Draw(rt, "breaker")
		var c item.Content
		members := reflect.ValueOf(&c).Elem()
		for _, member := range members.Fields() {
			if text := "Key " + token[:cut] + breaker + token[cut:]; member.Kind() == reflect.String {
				member.SetString(text)
			} else {
				member.Set(reflect.ValueOf([]string{"News", text}))
			}
		}
		link := "https://h.example/?t=" + url.QueryEscape(token)
		c.PublishedAt, c.Link, c.Enclosure, c.Comments = "", link, link, link
		sent(t, holder[0], fmt.Sprintf(holder[1], token)).RedactItem(&c)
		for field, member := range members.Fields() {
			shown := plaintext.FromHTML(plaintext.FromHTML(fmt.Sprint(member), plaintext.Whole), plaintext.Whole)
			size := min(len(token), 12)
			for i := range len(token) - size + 1 {
				if strings.Contains(shown, token[i:i+size]) {
					rt.Fatalf("%s is %s", field.Name, member)
				}
			}
		}
	})
}

func TestProseIsLeftAlone(t *testing.T) {
	words := rapid.SampledFrom(strings.Fields("2026 7 42 en true dark news members feed rss budget harbourtown " +
		"technology podcasts Bearer example h.example format strengths"))
	sitetest.Property(t, 500, func(rt *rapid.T) {
		holder := rapid.SampledFrom(holders).Draw(rt, "holder")
		s := sent(t, holder[0], fmt.Sprintf(holder[1], drawToken(rt)))
		prose := rapid.SliceOfN(words, 1, 6).Draw(rt, "prose")
		c := item.Content{
			Title: strings.Join(prose, " "), Link: "https://h.example/" + strings.Join(prose, "/") + "/story?lang=en",
			SummaryHTML: "<p>" + strings.Join(prose, " &amp; <b>") + " Bearer</p>",
		}
		want := c
		s.RedactItem(&c)
		if !reflect.DeepEqual(c, want) {
			rt.Fatalf("got %+v", c)
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add("me:pw@h.example/a/9f8e7d6c5b4a3921?x=%41&b", "a%2541&#x39;f8e7d6c5b4a-3921\\u0041")
	f.Fuzz(func(t *testing.T, value, text string) {
		const token = "9f8e7d6c5b4a3921aa"
		s, err := expand(t, "https://h.example/?${V}", strings.ReplaceAll(value, "\x00", "")+"&token="+token)
		if got := s.Redact(text + token + text); err == nil && strings.Contains(got, token) {
			t.Error(got)
		}
	})
}
