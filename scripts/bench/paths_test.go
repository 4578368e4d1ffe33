//go:build bench

package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/verify"
)

// follow prints the id of each of a site's records, through the Go API.
func follow(site string) error {
	var ids strings.Builder
	options := verify.Options{Location: site, Pins: []string{"k1.pub"}, State: "state"}
	err := verify.Follow(context.Background(), options, func(r verify.Record) error {
		ids.WriteString(r.ID + "\n")
		return nil
	})
	fmt.Print(ids.String())
	return err
}

// path is a command to time, and how many lines it prints at the usual size, or 0 not to check.
type path struct {
	name, prepare, run string
	lines              int
}

func paths(records, sources int) []path {
	const read = "rsas-verify --pin k1.pub "
	ofRecords, ofSources := fmt.Sprintf(", %d records", records), fmt.Sprintf(", %d sources", sources)
	return []path{
		{"mint --explain" + ofRecords, "", "rsas-mint --site public --explain < items", records},
		{"mint, every guid changed" + ofRecords, "sed 's/urn:item/urn:other/' items > moved",
			"rsas-mint --site public < moved", 0},
		{"verify --jq" + ofRecords, "", read + "--jq '{title, at: $position}' public", records},
		{"verify --jq with $source" + ofRecords, "", read + "--jq '[$source.name, .title]' public", records},
		{"verify as a filter" + ofRecords, "", read + "< signed", records},
		{"verify --mirror" + ofRecords, "rm -rf mirror", read + "--mirror mirror public", records},
		{"verify --batch 100" + ofRecords, "rm -rf state", read + "--state state --batch 100 --exec cat public", records},
		{"verify --sources" + ofSources, "", read + "--sources public", sources},
		{"verify.Follow, with a state" + ofRecords, "rm -rf state", "rsas-follow public", records},
		{"mint --withdraw -, a tenth" + ofRecords, "sed -n '10~10p' signed > unwanted",
			"rsas-mint --site public --withdraw - < unwanted", records / 10},
		{"mint --revise -, a tenth" + ofRecords, `sed -n '10~10s/"title":"/&Mended: /p' signed > mended`,
			"rsas-mint --site public --revise - < mended", records / 10},
		// Those from here on add to the site.
		{"verify --current, a tenth revised" + ofRecords, `sed -n '1~10s/"title":"/&New: /p' items | ` + pipeline,
			read + "--current public", records},
		{fmt.Sprintf("mint, %d items with one title and link, half of them held", records/5),
			"sed -n '1~2p' twins | " + pipeline, "rsas-mint --site public < twins", 0},
		{"pack --rotate" + ofRecords, "rm -rf copy k2.key; cp -R public copy; rsas-sign --new-key k2.key --kid k2",
			"rsas-pack --force --rotate k1.pub --site copy --key k2.key", 0},
		{"fetch --from-opml" + ofSources, "", "rsas-fetch --from-opml feeds.opml", 0},
		{"fetch --check" + ofSources, "rsas-fetch --from-opml feeds.opml > feeds.toml", "rsas-fetch --check feeds.toml", 0},
		{"fetch, a 2 MB podcast feed", "rm -rf cache/fetch", "rsas-fetch podcast.toml", 550},
		{"the same with a jq", `{ cat podcast.toml; echo "jq = '.title += \"!\"'"; } > filtered.toml`,
			"rsas-fetch filtered.toml", 550},
		{"the same with a secret", `{ cat podcast.toml; echo 'headers = {Cookie = "id=9f8e7d6c5b4a3921"}'; } > secret.toml`,
			"rsas-fetch secret.toml", 550},
	}
}

// writePathFiles writes what the paths read, and publishes the items.
func (b *bench) writePathFiles(records, sources, episodes int) {
	b.writeItems("items", 0, records)
	var opml, report, twins strings.Builder
	for n := range sources {
		fmt.Fprintf(&opml, `<outline text="Folder"><outline text="Blog" xmlUrl="https://site%d.example/feed"/></outline>`, n)
		fmt.Fprintf(&report, `{"type":"source","id":"s%d","name":"Blog %[1]d","tags":["news"],"status":"ok"}`+"\n", n)
	}
	for n := range records / 5 {
		fmt.Fprintf(&twins,
			`{"source":"twins","title":"Status","link":"https://example.org/status","summary":"Event %d"}`+"\n", n)
	}
	b.write("feeds.opml", "<opml><body>"+opml.String()+"</body></opml>")
	b.write("report", report.String())
	b.write("twins", twins.String())
	b.write("podcast.xml", feed{site: 1, items: episodes, content: 2800}.text())
	b.write("podcast.toml", "[[source]]\nid = \"p\"\nurl = \"podcast.xml\"\n")
	b.sh(fresh + "; < items " + pipeline + " --report report; rsas-verify --pin k1.pub public > signed")
}

// TestPaths times everything else that users call, at a usual size and at ten times that.
func TestPaths(t *testing.T) {
	b := newBench(t)
	records, sources := scaled(2500)*10, 1000
	all := paths(records, sources)
	results := make([]string, len(all))
	for _, size := range []struct{ times, rounds int }{{1, 3}, {10, 1}} {
		b.writePathFiles(records*size.times, sources*size.times, 550*size.times)
		for i, p := range all {
			s := b.race(size.rounds, job{p.prepare, watch(p.run) + " | wc -l > count"})
			if p.lines > 0 {
				b.want("cat count", p.lines*size.times)
			}
			tool := strings.TrimPrefix(strings.Fields(p.run)[0], "rsas-")
			results[i] += fmt.Sprintf("; %d×: %.0f ms, %s", size.times, s[0]*1e3, b.peak(tool))
		}
	}
	for i, p := range all {
		row(p.name, "%s", results[i][2:])
	}

	b.sh(fresh)
	var starts []string
	for _, command := range []string{
		"rsas-fetch --version", "rsas-mint --site public", "rsas-sign --key k1.key",
		"rsas-pack --site public --key k1.key", "rsas-verify --pin k1.pub",
	} {
		s := b.race(3, job{"", "for i in {1..50}; do " + command + " < /dev/null || true; done"})
		starts = append(starts, fmt.Sprintf("%s %.1f ms", strings.Fields(command)[0], s[0]*1e3/50))
	}
	row("Start-up on empty input", "%s", strings.Join(starts, ", "))
}
