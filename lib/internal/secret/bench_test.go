package secret_test

import (
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/internal/item"
)

func BenchmarkRedactItem(b *testing.B) {
	s := sent(b, "Authorization: ${V}", "Bearer 9f8e7d6c5b4a3921aa")
	text := strings.Repeat(`<p>The lamp is lit again, and the keeper&#8217;s log says that the fog has lifted. `+
		`<a href="https://h.example/2026/log?a=1&amp;b=2">Read the log</a> &amp; tell a friend.</p>`, 30)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		s.RedactItem(&item.Content{ContentHTML: text})
	}
}
