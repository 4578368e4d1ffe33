package plaintext_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

const scotland = "🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"

func TestFromHTML(t *testing.T) {
	for fragment, want := range map[string]string{
		"<h1>a</h1>b<br>c<td>d</td>un<b>done</b> &lt;x&gt;&nbsp;&amp;":                   "a b c d undone <x> &",
		"a<script>x</script><style>x</style><template><p>x</template><!-- x -->b":        "ab",
		"a<svg><title>x</title><desc>x</desc><path/></svg><noscript>x</noscript>b":       "ab",
		`a<span STYLE="color:red; Display : NONE !important">x</span>b`:                  "ab",
		`a<i style="font-size:0px">x</i><u style="opacity:0.0">x</u>b`:                   "ab",
		`a<i style="font-size:0.9em">b</i><p style="opacity:0.5">c`:                      "ab c",
		`<div style="max-height:0;overflow:hidden">x</div>a`:                             "a",
		"<div hidden><div>x</div>x</div>a":                                               "a",
		"<p hidden>x<p>a<ul><li hidden>x<ul><li>x</ul><li>b</ul>":                        "a b",
		"<span><div hidden></span>x</div>a":                                              "a",
		"<p>a<b hidden>x</p><p>x</p></b> b":                                              "a b",
		"<p><span hidden>x</p>a<img hidden>b":                                            "ab",
		`a<i style="display:/* b */none;/* c">x</i><i style="/* display:none; */">b</i>`: "ab",
		`<p style="` + strings.Repeat("/* ", 1e6) + `">a`:                                "a",
		"a<div hidden/>x": "a",
		"a\u202eb\u200bc\U000E0041\x1b\u0085d\u2028e\u00ad\ufeff":                       "abc d e",
		"e\u200b\u0301 👨‍👩‍👧 ❤️‍🔥 1️⃣ " + scotland:                                      "é 👨‍👩‍👧 ❤️‍🔥 1️⃣ " + scotland,
		"🏴\U000E0068\U000E0069\U000E007F a\U000E0100\U000E0101\U000E0102\U000E0103 b":   "🏴 a\U000E0100\U000E0101 b",
		strings.Repeat("<p>x", 600) + strings.Repeat("<font>", 600) + "<div hidden>y":   strings.Repeat("x ", 599) + "x",
		strings.Repeat("<div>", 2000) + "a" + strings.Repeat("</div>", 2000):            "a",
		strings.Repeat("<span>", 2000) + "a<span hidden>x</span>b<div hidden>x</div> c": "ab c",
	} {
		if got := plaintext.FromHTML(fragment, plaintext.Whole); got != want {
			t.Errorf("%.100q is %.100q, want %.100q", fragment, got, want)
		}
	}
}

func TestCut(t *testing.T) {
	for text, want := range map[string]string{
		"ten chars.":     "ten chars.",
		"one two three":  "one two…",
		"one two 3 four": "one two 3…",
		"灯台の一般公開は土曜日です":    "灯台の一般公開は土…",
		"abcdefg👨‍👩‍👧 end": "abcdefg…",
		"🇫🇷🇩🇪🇮🇹🇪🇸🇵🇹🇳🇱":     "🇫🇷🇩🇪🇮🇹🇪🇸…",
	} {
		if got := plaintext.Clean(text, 10); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func checkClean(t interface{ Fatalf(string, ...any) }, fragment string) {
	got := plaintext.FromHTML(fragment, 20)
	hidden := strings.ContainsFunc(got,
		func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) })
	if hidden || !utf8.ValidString(got) || utf8.RuneCountInString(got) > 20 || !norm.NFC.IsNormalString(got) ||
		strings.Join(strings.Fields(got), " ") != got {
		t.Fatalf("%q is %q", fragment, got)
	}
}

func TestOutputIsAlwaysClean(t *testing.T) {
	parts := rapid.OneOf(rapid.String(),
		rapid.SampledFrom([]string{"<p>", "</p>", "<b hidden>", "</b>", "&#27;", " ", "\u0301", "\u200d", "&#x202e;", "한"}))
	sitetest.Property(t, 1000, func(t *rapid.T) { checkClean(t, strings.Join(rapid.SliceOf(parts).Draw(t, "parts"), "")) })
}

func FuzzFromHTML(f *testing.F) {
	f.Add("<p hidden>a<li>b&amp;</p>e\u0301")
	f.Fuzz(func(t *testing.T, fragment string) { checkClean(t, fragment) })
}
