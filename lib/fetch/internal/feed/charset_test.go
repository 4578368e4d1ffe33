package feed_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

func encoded(t *testing.T, charset, text string) string {
	t.Helper()
	to, err := htmlindex.Get(charset)
	sitetest.Check(t, err)
	text, err = to.NewEncoder().String(text)
	sitetest.Check(t, err)
	return text
}

// charsetCase is a feed with one item, and what is said of its charset.
type charsetCase struct {
	declared, header, stated string
	about, title, text       string // the bytes of the channel's description, and of the item's title and description
}

func (c charsetCase) parse() (feed.Document, error) {
	document := channel("<description>" + c.about + "</description>" +
		"<item><title>" + c.title + "</title><description>" + c.text + "</description></item>")
	if c.declared != "" {
		document = `<?xml version="1.0" encoding="` + c.declared + `"?>` + document
	}
	contentType := "text/xml"
	if c.header != "" {
		contentType += "; charset=" + c.header
	}
	return feed.Parse([]byte(document), contentType, c.stated, location)
}

func TestGarbledTextIsRefused(t *testing.T) {
	ferry := encoded(t, "windows-1251", "Паром")
	for _, c := range []charsetCase{
		{title: "caf\xe9"},
		{stated: "utf-8", title: "caf\xe9"},
		{header: "klingon"},
		{header: "ISO-8859-1", title: "café"},
		{header: "shift_jis", title: "\x82"},
		{declared: "utf-16", title: "ab"},
		{stated: "windows-1252", title: "café"},

		// UTF-8 beside bytes of the legacy charset.
		{declared: "iso-8859-1", about: "\xf8en", title: "à"},
		{declared: "iso-8859-1", title: "Brøndby", text: "\xf8en"},
		{declared: "iso-8859-1", title: "Ørsted \xf8"},
		{declared: "iso-8859-1", title: "IT’S", text: "\xa9"},
		{declared: "iso-8859-1", title: "🎉", text: "\xa9"},
		{declared: "iso-8859-2", title: "Wrocław", text: "\xb3"},
		{declared: "windows-1251", title: "Паром снова ходит", text: ferry},
		{declared: "windows-874", title: "เรือข้ามฟากกลับมาให้บริการอีกครั้งเช้านี้", text: "\xe0"},
		{declared: "gbk", title: "渡轮今天早上八点恢复了运行", text: encoded(t, "gbk", "渡轮")},
		{declared: "iso-8859-1", title: "Non è vero", text: "\xe8"},
		{declared: "iso-8859-1", title: "Only £5", text: "\xa9"},
		{declared: "iso-8859-1", title: "ATENCIÓN", text: "\xa9"},
		{declared: "iso-8859-2", title: "Żubr", text: "\xb3"},
		{declared: "windows-1251", title: "Паром", text: ferry},
		{declared: "shift_jis", title: "フェリー再開", text: encoded(t, "shift_jis", "フェリー")},
		{stated: "windows-1252", title: "Non è vero", text: "\xe8"},
		{stated: "windows-1251", title: "Ёж"},

		// What is stated does not excuse a stray byte in a title, nor text that is mostly something else.
		{stated: "utf-8", title: "Brøndby på \xf8en"},
		{stated: "utf-8", title: "t", text: "caf\xe9"},
		{stated: "utf-8", title: "på", text: "<![CDATA[på]]></description><link>/\xf8</link><description>"},

		// Bytes that are valid in the header's charset, and not meant in it.
		{header: "utf-8", declared: "iso-2022-jp", title: encoded(t, "iso-2022-jp", "フェリー")},
		{header: "ISO-8859-1", declared: "win-1251", title: ferry},

		// Two legacy charsets.
		{header: "ISO-8859-1", declared: "windows-1251", title: ferry},
		{header: "windows-1251", declared: "koi8-r", title: ferry},
		{header: "ISO-8859-1", declared: "iso-2022-jp", title: encoded(t, "iso-2022-jp", "フェリー")},
	} {
		if d, err := c.parse(); err == nil || !strings.Contains(err.Error(), `charset = "`) {
			t.Errorf("%q: %+v, %v", c, d.Items, err)
		}
	}
}

func TestCharsetsThatAreRead(t *testing.T) {
	ferry := encoded(t, "windows-1251", "Паром")
	for want, cases := range map[string][]charsetCase{
		"Паром": {
			{header: "ISO-8859-1", declared: "koi8-r", stated: "windows-1251", title: ferry},
			{header: "windows-1251", declared: "utf-8", title: ferry},
			{header: "cp1251", declared: "windows-1251", title: ferry},
			{header: "utf-8", declared: "windows-1251", title: "Паром"},
		},
		"café": {
			{declared: "utf-8", stated: "windows-1252", title: "caf\xe9"},
			{header: "ISO-8859-1", stated: "utf-8", title: "café"},
			{declared: "iso-8859-1", stated: "utf-8", about: "\xf8en", title: "café"},
			{header: "iso-8859-1", declared: "iso-8859-15", title: "caf\xe9"},
			{header: "utf-8", declared: "utf8-ish", title: "café"},
			{header: "iso-8859-1", declared: "latin-one", title: "caf&#233;"},
			{header: "iso-8859-1", declared: "utf-16", title: "caf\xe9"},
		},
	} {
		for _, c := range cases {
			if d, err := c.parse(); err != nil || d.Items[0].Title != want {
				t.Errorf("%q: %+v, %v", c, d.Items, err)
			}
		}
	}
	d, err := feed.Parse([]byte(jsonFeed("{\"title\":\"caf\xe9\"}")), "", "windows-1252", nil)
	if err != nil || d.Items[0].Title != "café" {
		t.Errorf("%+v, %v", d.Items, err)
	}
}

// Each of these texts has bytes that are valid UTF-8 by chance.
func TestLegacyLookAlikesAreRead(t *testing.T) {
	for charset, text := range map[string]string{
		"windows-1252": "«\u00a0liberté\u00a0» „Spaß“ “IRMÃ” CAFÉ\u00a0!",
		"windows-1251": "Її Віктор. Её. В\u00a0iPhone \\tВідкрити",
		"koi8-u":       "ті ні ці всі дні",
		"iso-8859-2":   "PĂŞI CÂŞTIG PÄŤDESIAT OPÓŹNIENIE ş",
		"gbk":          "小说 学校 qq猫 联通 渡轮",
		"windows-874":  "รถยก รถยก รถยก รถยก รถยก รถยก มาแล้ว",
		"shift_jis":    "ﾃｽﾄ フェリー",
	} {
		d, err := charsetCase{declared: charset, title: "t", text: encoded(t, charset, text)}.parse()
		if err != nil || d.Items[0].SummaryHTML != text {
			t.Errorf("%s: %+v, %v", charset, d.Items, err)
		}
	}
}

// Nothing in the bytes tells these from UTF-8, so it takes the curator's word.
func TestStatedCharsetSettlesALookAlike(t *testing.T) {
	for charset, text := range map[string]string{"windows-1252": "AMANHÃ…", "iso-8859-2": "OPÓŹNIENIE", "koi8-r": "её"} {
		d, err := charsetCase{stated: charset, title: encoded(t, charset, text)}.parse()
		if err != nil || d.Items[0].Title != text {
			t.Errorf("%s: %+v, %v", charset, d.Items, err)
		}
	}
}

func TestStatedCharsetWinsOverAFalseByteOrderMark(t *testing.T) {
	for _, title := range []string{"caf\xe9", "café"} {
		document := "\ufeff" + channel("<item><title>"+title+"</title></item>")
		if d, err := feed.Parse([]byte(document), "", "windows-1252", nil); err != nil || d.Items[0].Title != "café" {
			t.Errorf("%q: %+v, %v", title, d.Items, err)
		}
	}
}

func TestStatedUTF8EndsATextAtAStrayByte(t *testing.T) {
	for text, want := range map[string]string{
		"Паром сно\xd0...":  "Паром сно…",
		"Færgen til \xf8en": "Færgen til…",
		"Færgen</description><category>\xf8</category><description>": "Færgen",
	} {
		c := charsetCase{title: "Brøndby", text: text}
		if d, err := c.parse(); err == nil {
			t.Errorf("%q was read with no charset stated: %+v", text, d.Items)
		}
		c.stated = "utf-8"
		if d, err := c.parse(); err != nil || d.Items[0].Title != c.title || d.Items[0].SummaryHTML != want {
			t.Errorf("%q: %+v, %v", text, d.Items, err)
		}
	}
}

func TestJSONInAnotherCharsetNamesTheKey(t *testing.T) {
	_, err := feed.Parse([]byte(jsonFeed("{\"title\":\"caf\xe9\"}")), "", "", nil)
	if err == nil || !strings.Contains(err.Error(), `charset = "`) {
		t.Error(err)
	}
}

func TestAStatedCharsetAnswersARefusalByChance(t *testing.T) {
	text := strings.Repeat("学校", 10) + "渡轮"
	c := charsetCase{declared: "gbk", title: encoded(t, "gbk", text)}
	if _, err := c.parse(); err == nil {
		t.Fatal("the text is no look-alike")
	}
	c.stated = "gbk"
	if d, err := c.parse(); err != nil || d.Items[0].Title != text {
		t.Errorf("%+v, %v", d.Items, err)
	}
}
