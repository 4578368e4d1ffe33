package feed

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

var (
	headerCharset = regexp.MustCompile(`(?i);\s*charset\s*=\s*["']?([^\s"';,]+)`)
	// The second alternative stops the search at the root element.
	declaredCharset = regexp.MustCompile(`<\?xml\s[^>]*?encoding\s*=\s*["']\s*([^\s"']+)|<(?:rss|feed|rdf:RDF|opml)\b`)
)

// Decode returns a document as UTF-8. Its charset is the declared one: by the
// byte order mark, else the content type, else the XML declaration, else UTF-8.
// Bytes that contradict it are an error.
func Decode(data []byte, contentType string) ([]byte, error) {
	label, by := "utf-8", "the default"
	if m := declaredCharset.FindSubmatch(data[:min(len(data), 4096)]); m != nil && m[1] != nil {
		label, by = string(m[1]), "its XML declaration"
	}
	if m := headerCharset.FindStringSubmatch(contentType); m != nil {
		label, by = m[1], "its Content-Type header"
	}
	if _, name, marked := charset.DetermineEncoding(data[:min(len(data), 3)], ""); marked {
		label, by = name, "its byte order mark"
	}
	encoding, name := charset.Lookup(label)
	if encoding == nil {
		return nil, fmt.Errorf("unknown charset %.40q in %s", label, by)
	}

	text, fits := data, utf8.Valid(data)
	if name != "utf-8" {
		// Legacy text is all but never valid UTF-8 by chance. If it is, decoding it would garble it.
		mislabelled := fits && utf8.RuneCount(data) < len(data)
		var err error
		text, err = encoding.NewDecoder().Bytes(data)
		fits = err == nil && !mislabelled && (len(data) == 0 || bytes.ContainsAny(text, "<{"))
		if fits && bytes.ContainsRune(text, utf8.RuneError) {
			again, err := encoding.NewEncoder().Bytes(text)
			fits = err == nil && bytes.Equal(again, data)
		}
	}
	if !fits || bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0 {
		return nil, fmt.Errorf("the document's bytes contradict its charset, which is %s by %s; its publisher must fix the encoding", label, by)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}
