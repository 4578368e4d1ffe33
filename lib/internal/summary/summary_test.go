package summary_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
	"github.com/rsas-feed/rsas/lib/internal/summary"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

var post = summary.Item{
	Title: "It’s a new ferry", Link: "https://example.org/blog/ferry/?ref=rss", GUID: "https://example.org/?p=7",
}

// expand fills in links: <self>, <home> and <other>.
var expand = strings.NewReplacer(
	"<self>", `<a href="http://www.example.org/blog/ferry?utm_source=rss#more-7">`,
	"<home>", `<a href="https://example.org/blog">`,
	"<other>", `<a href="https://example.org/blog/timetable/">`,
).Replace

// thread is how a forum ends a post.
const thread = `<span><a href="https://news.example/a">[link]</a></span> <span><self>[comments]</a></span>`

func summarize(fragment string) string { return post.From(summary.Whole(fragment)) }

func TestJunkGoes(t *testing.T) {
	long := strings.Repeat("Boats. ", 40) + "Go."
	for want, fragments := range map[string][]string{
		"It sails.": {
			"It sails. <self>Weiterlesen</a>",
			"<p>It sails.</p><p><self>lire la suite</a>.</p><img src=x>",
			"It sails. [<self>more</a>]",
			"It sails. | <self>Continue reading “It's a new ferry” &rarr;</a>",
			`It sails.<a href="?p=1"></a><a href="https://example.org/?p=7">Читать далее</a>`,
			"It sails.<br><self>https://example.org/blog/ferry</a>",
			"<p>It sails.</p><p>La entrada <self>It's a new ferry</a> se publicó primero en <home>El Puerto</a>.</p>",
			"It sails. 投稿 <self>It's a new ferry</a> は <home>港</a> に最初に表示されました。",
			"It sails. <self>More</a><p><home>Harbour</a> published <self>It's a new ferry</a></p>",
			"<p>It sails.</p><p>The post <self>It's a new ferry</a> is from <home>Harbour</a>, and is for personal " +
				"reading only. Please do not copy it. Follow us on <other>the radio</a>.</p>",
			"<p>It sails.</p><p><self>It's a new ferry</a> was first posted today.<br>© <home>Harbour</a>.<br>Do not copy.</p>",

			"<div><p>It sails.</p></div> submitted by <other> /u/jo </a> to <home>r/boats</a><br>" + thread,
			"<table><tr><td><self><img></a></td><td><div>It sails.</div> von <other>/u/jo</a> " + thread + "</table>",
			"It sails. <self>Read more</a> | <self>3 comments</a> · <other>Share</a>",
			"<p>It sails.</p><p><other>Share</a> • <other>Email this</a> • <other>Print</a></p>",
			"<p>It <other>sails</a>.</p>" + thread, "<p>It <other>sails</a>. " + thread,
			"It sails. <self>続きを読む</a>｜<other>コメント</a>", "<p>It sails.</p><other>Share</a> :: <other>Print</a>",
			"<p>It sails.</p><self>Permalink</a>, <other>Comments</a>",
			"<p>It sails.</p><other>[link]</a><br><self>[talk]</a>",
			`<p>It sails.</p>submitted by <a href="/user/jo">/u/jo</a><br>` + thread,
			"<p>It sails.</p><p>The post <self>It's a new ferry</a> by <other>Jo</a> is from <home>Harbour</a>.</p>",
			"<p>It sails.</p><p>This article was originally published as <self>It's a new ferry</a> on <home>Harbour</a>.",
			"<p>It sails.</p><p>The post <self>It's a new ferry</a> is from <home>Harbour</a>." +
				strings.Repeat(" Do not copy it.", 20),

			"<figure><img><figcaption>Photo: <other>Jo</a></figcaption></figure><p>It sails.</p>",
			`<div class="wp-caption left"><img><p class="wp-caption-text">The quay</p></div>It sails.`,
			`<table class="tr-caption-container"><tr><td><img><tr><td class="tr-caption">The quay</table>It sails.`,
			"<figure><a href=x><img></a> Photo: Jo <cite>Wire</cite></figure><p>It sails.</p>",
			`<img><span class="photo-credit">Jo</span> It sails.`,
			`<img><small class="photoCredits">Jo</small> It sails.`, `<img><em class="caption">The quay</em> It sails.`,
			"It's a new ferry\n\nIt sails.", "<h1>It's a<br>new ferry</h1>It sails.",
			`[caption id="a"]<img> The quay[/caption] It sails.`,
			"<figure><figcaption>" + strings.Repeat("Quay. ", 70) + "</figcaption></figure>It sails.",
			"<h1>IT'S A NEW FERRY</h1><figure><figcaption>The quay</figcaption></figure><p>It sails.</p>",
			"<figure><figcaption>The quay</figcaption></figure><b><self>It's a new ferry</a></b><br>It sails.",
			"<h1>It's a new ferry</h1><figure><figcaption>It sails.</figcaption></figure><self>More</a>",
			"<h1>It's a new ferry</h1>\u200dIt sails.",

			`It sails.<p>See <a href="https://n.example/f">It's a new ferry</a> on <a href="https://n.example">N</a>.`,
			"[vc_row][vc_column width=&#8221;1/2&#8243;]It sails.[vc_button title=”Book” […]",
			"[vc_row][vc_column_text]It sails.[/vc_column_text][/vc_col&#8230;",
			"[vc_row][vc_column_text]It sails.[/vc_column_text][vc_sing [...]",
			"[row][dropcap]I[/dropcap]t sails.[/row]",
			`[caption id="a" align="left"]<img src=x>[/caption]It sails.[gallery ids="1,2"]`,
			"[et_pb_section][et_pb_text]It sails.",
			strings.Repeat(`[et_pb_row admin_label="Row" background_size="initial"]`, 50) + "It sails.",
			"It&amp;nbsp;sails&amp;#46;", "<p>It&amp;amp;nbsp;sails.</p>",
		},
		"iPads too.": {"<h2>It's a new ferry</h2>iPads too."},
		"One. Two.":  {"[col]One.[/col][col]Two.[/col]"},
		long: {
			"<p>" + long + "</p><p>The post <self>It's a new ferry</a> appeared first on <home>Harbour</a>.</p>",
			"<p>" + long + "</p> submitted by <other>/u/a_rather_long_name</a> to <home>r/a_rather_long_name</a><br>" + thread,
			"<h2>It's a new ferry</h2><p>" + long + "</p>",
		},
		"": {
			"…", "<p>[&#8230;]</p>", " - ", "&amp;nbsp;", "IT'S A NEW FERRY!", "It’s a new [...]", "<self>Read more</a>",
			"<other>Discuss this story on the forum</a>",
			"<other>Comments</a>", "<p><other>12 comments</a></p>", "https://example.org/a",
			"submitted by <other>jo</a><br>" + thread,
			"<h1>It's a new ferry</h1><self>Read more</a>", `[gallery ids="1"]`,
			"<p>The post <self>It's a new ferry</a> appeared first on <home>Harbour</a>.</p>",
		},
	} {
		for _, fragment := range fragments {
			if got := summarize(expand(fragment)); got != want {
				t.Errorf("%s\n got %q\nwant %q", fragment, got, want)
			}
		}
	}
}

func TestLookAlikesStay(t *testing.T) {
	for _, fragment := range []string{
		"It sails. <other>Read more</a>",
		"Members can <self>read more</a>", "The timetable is <self>here</a>.", "We call her <self>Anna</a>.",
		"詳しくは<self>こちら</a>", "They say “<self>Never again</a>”", "We did it: <self>a boat of our own</a>",
		"It sails. <self>More</a> is to come.",
		"<p>News</p><self>The boat sails on Monday.</a>",
		"<p>It sails.</p><p>We moved <self>this guide</a> from <home>the old site</a>.</p>",
		"<p>It sails.</p><p>Read <self>It's a new ferry</a> and then <other>Timetable</a>.</p>",
		"The post It's a new ferry appeared first on the notice board.",
		"The talk [video] [sic] [1] [n=12] [mean age=45] [x]", "Run cp [source_file] [target_file]",
		"[my_lib] 2.0 is out", `Select input[type="text"] or a[i_max]`,
		`Write <code>[gallery ids="1"]</code> or <code>a&amp;nbsp;b</code>.`,
		"Write &amp;amp; for &amp;.", "<p>Use &amp;nbsp; between them.</p>", "R&amp;D; see ?a=1&amp;copy=2 &amp;unknown;",
		"Full story: <self>More</a>", "<other>The boat sails on Monday.</a>", "See https://example.org/a",
		"<p>It sails.</p><p>Tickets:</p><p><other>Adults</a> | <other>Children</a></p>",
		"<p>It sails.</p><p><other>#boats</a> <other>#ferries</a></p>", "Thanks, <other>Jo</a> <other>Al</a>",
		"<p>It sails.</p><p><other>Jo</a>, <other>Al</a></p>", "<ul><li><other>One</a><li><other>Two</a></ul>",
		"<self>It's a new ferry</a> is a series on <home>Harbour</a> about the boats that we had, and those that we want.",
		"It sails.<figure><figcaption>The quay</figcaption></figure>Daily.", "<figure><pre>sail()</pre></figure>It sails.",
		"<figure><figcaption>The quay</figcaption></figure><figure><figcaption>The boat</figcaption></figure>",
		"<p>It's a new ferry, at last.</p><p>It sails.</p>", "It's a new ferry<br>that sails.",
		`<div class="has-caption"><img>It sails.</div>Daily.`, `<div class="post tag-tax-credit">It sails.</div>Daily.`,
		"<p>It sails.</p><p><other>Song one</a><br><other>Song two</a></p>", "It's a new ferry\n\nthat sails.",
		"It sails. We have waited for it since the day when we wrote <self>It's a new ferry</a> on <home>Harbour</a>.",
		"🎉", "5", "It's a new ferry, at last", "It's a new",
	} {
		fragment = expand(fragment)
		if got, want := summarize(fragment), plaintext.FromHTML(fragment, wire.MaxSummary); got != want {
			t.Errorf("%s\n got %q\nwant %q", fragment, got, want)
		}
	}
}

func TestStopBeforeEllipsis(t *testing.T) {
	long, cut := strings.Repeat("Boats sail. ", 40), strings.Repeat("Boats sail. ", 24)+"Boats sail"
	for _, c := range []struct {
		item item.Content
		want string
	}{
		{item.Content{Title: "t", SummaryHTML: "It sails.…"}, "It sails…"},
		{item.Content{Title: "t", ContentHTML: long}, cut + "…"},
		{item.Content{Title: "t", Summary: long}, cut + "…"},
		{item.Content{SummaryHTML: long}, cut + ".…"}, // it is known by this text
	} {
		brief := summary.Brief(&c.item)
		if got := summary.Of(&brief, summary.Whole(brief.ContentHTML)); got != c.want || brief.Summary != c.want {
			t.Errorf("%+v\n got %q\nwant %q", c.item, got, c.want)
		}
	}
}

func checkFit(t interface{ Fatalf(string, ...any) }, fragment string) {
	got := summarize(expand(fragment))
	if !utf8.ValidString(got) || utf8.RuneCountInString(got) > wire.MaxSummary || strings.TrimSpace(got) != got {
		t.Fatalf("%q is %q", fragment, got)
	}
}

func TestAnySummaryFitsARecord(t *testing.T) {
	parts := rapid.SampledFrom([]string{
		"<self>", "<home>", "</a>", "<p>", "<code>", "</code>", post.Title, "More", "é", " ", ".", ":", "[", "]", "-", "→",
		"[a_b]", "[/a_b]", "&amp;lt;", "&amp;#x202e;", "\u0301", strings.Repeat("word ", 30),
		"<other>", "<br>", "<figcaption>", "</figcaption>", "[caption ", "[/caption]",
	})
	sitetest.Property(t, 3000, func(t *rapid.T) {
		checkFit(t, strings.Join(rapid.SliceOfN(parts, 4, 30).Draw(t, "parts"), ""))
	})
}

func FuzzFromHTML(f *testing.F) {
	f.Add("<p>a [b c=\"d\"]e[/b] &amp;lt; <self>More</a></p><p>The post <self>A</a> is on <home>B</a>.<code>x</code>")
	f.Fuzz(func(t *testing.T, fragment string) { checkFit(t, fragment) })
}
