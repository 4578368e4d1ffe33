package cmd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const recipeFeed = `<rss><channel>
<item><title>science</title><category>News</category><category>Science</category>
	<pubDate>Thu, 01 Jan 2026 00:00:00 GMT</pubDate><link>https://spam.example/win-a-prize-honestly</link></item>
<item><title>old</title><category>Science fiction</category><pubDate>Thu, 01 Jan 2026 00:30:00 +0100</pubDate></item>
<item><title>bare</title></item>
<item><title>spam</title><link>http://www.spam.example/win-a-prize/?ref=feed#top</link></item>
<item><title>advert</title><description><![CDATA[A <b>sponsored</b>&nbsp;post]]></description></item>
</channel></rss>`

// TestRegistryRecipes runs each recipe as one source's filter, and as everyone's.
func TestRegistryRecipes(t *testing.T) {
	t.Parallel()
	const all = "science old bare spam advert"
	wants := []string{"science", "science old bare spam", "science old bare spam", "science old bare advert"}
	recipes := strings.Split(blocks(t, "docs/registry.md", "toml recipe"), "jq = ")[1:]
	if len(recipes) != len(wants) {
		t.Fatalf("the page has %d recipes", len(recipes))
	}
	w := newWorkspace(t)
	w.write("a.xml", recipeFeed)
	w.write("b.xml", recipeFeed)
	const sources = "[[source]]\nid = 'a'\nurl = 'a.xml'\n[[source]]\nid = 'b'\nurl = 'b.xml'\n"
	for i, recipe := range recipes {
		dropped := len(strings.Fields(all)) - len(strings.Fields(wants[i]))
		for registry, want := range map[string]string{
			sources + "jq = " + recipe: fmt.Sprint(all, " ", wants[i], " 0 ", dropped),
			"jq = " + recipe + sources: fmt.Sprint(wants[i], " ", wants[i], " ", dropped, " ", dropped),
		} {
			w.write("feeds.toml", registry)
			got := w.sh("rsas-fetch --report report feeds.toml | jq -r .title; jq '.dropped // 0' report")
			got = strings.Join(strings.Fields(got), " ")
			if got != want {
				t.Errorf("%s\ngave %s\nwant %s", registry, got, want)
			}
		}
	}
}

func TestFilterFailsAlone(t *testing.T) {
	t.Parallel()
	w := newPublication(t, "")
	w.write("a.xml", recipeFeed)
	w.write("b.xml", recipeFeed)
	w.write("feeds.toml", `[[source]]
		id = "endless"
		url = "a.xml"
		jq = 'repeat(.)'
		[[source]]
		id = "careless"
		url = "b.xml"
		jq = 'select(.summary | test("sponsored post"))'`)
	w.expect("rsas-publish feeds.toml public k1.key", 0, "jq gave more than its limit of output")
	if got := w.sh("rsas-verify --pin k1.pub --jq '[.source, .title]' public"); got != `["careless","advert"]`+"\n" {
		t.Error(got)
	}
}

func TestSecretsStayOutOfTheSite(t *testing.T) {
	t.Parallel()
	const token = "9f8e7d6c5b4a3921aa"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.RequestURI+r.Header.Get("Authorization"), token) {
			http.Error(w, "who are you?", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `<rss><channel><item><title>Budget 2026 passes</title><author>%s</author><category>%[1]s</category>
			<link>https://news.example/2026-budget?member=2026&amp;t=%[1]s</link>
			<description>Your key is %s&lt;wbr>%s.</description></item></channel></rss>`, token, token[:9], token[9:])
	}))
	defer server.Close()
	w := newPublication(t, "")
	w.write("feeds.toml", "[[source]]\nid = 'club'\nurl = '"+server.URL+"/?member=${ID}'\n"+
		"headers = { Authorization = '${AUTH}' }\njq = '.title += \" \" + .categories[0]'")
	got := w.sh("ID=2026 AUTH='Bearer " + token + `' rsas-publish feeds.toml public k1.key
		rsas-verify --pin k1.pub public | jq -r '.title, .link, .summary'`)
	const want = "Budget 2026 passes ${AUTH}\nhttps://news.example/2026-budget?member=${ID}&t=${AUTH}\n" +
		"Your key is ${AUTH}.\n"
	if got != want {
		t.Error(got)
	}
	w.sh("rsas-fetch '" + server.URL + "/?token=" + token + "' > look 2>&1; grep 'Budget 2026' look")
	w.expect("grep -r -e "+token[:9]+" -e "+token[9:]+" public cache look", 1, "")
}
