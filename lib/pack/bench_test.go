package pack_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/sign"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

// manyRecords returns n signed records of a usual size.
func manyRecords(b *testing.B, n int) []byte {
	var records strings.Builder
	for i := range n {
		records.WriteString(record(fmt.Sprint("id", i), fmt.Sprint("s", i%600), 1, fmt.Sprintf(
			`"guid":"g%d","link":"https://a.example/posts/%[1]d","title":"The title of post %[1]d","summary":%q`,
			i, strings.Repeat("Some words. ", 20))))
	}
	var lines bytes.Buffer
	sitetest.Check(b, sign.Lines(sitetest.Key("k1"), strings.NewReader(records.String()), &lines, nil))
	return lines.Bytes()
}

func BenchmarkFirstPublication(b *testing.B) {
	records := manyRecords(b, 20_000)
	for b.Loop() {
		sitetest.Check(b, sitetest.New(b, 0).Append(bytes.NewReader(records), ""))
	}
}

func BenchmarkHeartbeat(b *testing.B) {
	s, dir := sitetest.New(b, 0), b.TempDir()
	sitetest.Check(b, s.Append(bytes.NewReader(manyRecords(b, 2250)), ""))
	var report strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&report, `{"type":"source","id":"s%d","name":"Source %[1]d","feed_url":"https://s%[1]d.example/feed",`+
			`"tags":["news"],"status":"ok","last_success_at":"2026-01-02T03:04:05Z","last_item_at":"2026-01-01T00:00:00Z",`+
			`"polled":true,"http_status":304,"duration_ms":12,"items":20,"dropped":0}`+"\n", i)
	}
	sitetest.WriteFiles(b, dir, map[string]string{"report": report.String()})
	for b.Loop() {
		sitetest.Check(b, s.Append(strings.NewReader(wire.Heartbeat), filepath.Join(dir, "report")))
	}
}
