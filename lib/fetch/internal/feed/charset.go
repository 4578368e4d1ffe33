package feed

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// largeDocument is the size from which memory matters more than time.
const largeDocument = 4 << 20

var (
	headerCharset = regexp.MustCompile(`(?i);\s*charset\s*=\s*["']?([^\s"';,]+)`)
	// The second alternative stops the search at the root element.
	declaredCharset = regexp.MustCompile(`<\?xml\s[^>]*?encoding\s*=\s*["']\s*([^\s"']+)|<(?:rss|feed|rdf:RDF|opml)\b`)
)

// Decode returns a document as UTF-8. Its charset is the declared one: by the
// byte order mark, else the content type, else the XML declaration, else UTF-8.
// Bytes that contradict it are an error.
func Decode(data []byte, contentType string) ([]byte, error) { return decode(data, contentType, "") }

func decode(data []byte, contentType, stated string) ([]byte, error) {
	label, by := "utf-8", "the default"
	if m := declaredCharset.FindSubmatch(data[:min(len(data), 4096)]); m != nil && m[1] != nil {
		label, by = string(m[1]), "its XML declaration"
	}
	if m := headerCharset.FindStringSubmatch(contentType); m != nil {
		label, by = m[1], "its Content-Type header"
	}
	if stated != "" {
		label, by = stated, "the source's charset key"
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
		text, fits = transcode(data, encoding)
		fits = fits && !mislabelled && (len(data) == 0 || bytes.ContainsAny(text, "<{"))
	}
	if !fits || bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0 {
		return nil, fmt.Errorf("the document's bytes contradict its charset, which is %s by %s; "+
			"its publisher must fix the encoding", label, by)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// transcode returns data as UTF-8, and whether all of it has a meaning in an encoding.
func transcode(data []byte, from encoding.Encoding) ([]byte, bool) {
	size := int64(2 * len(data))
	if len(data) > largeDocument { // where a wrong guess costs more than reading it twice
		size, _ = io.Copy(io.Discard, from.NewDecoder().Reader(bytes.NewReader(data)))
	}
	text, _, err := transform.Append(from.NewDecoder(), make([]byte, 0, size+utf8.UTFMax), data)
	// A decoder writes U+FFFD for what has no meaning, but some charsets can also say it.
	unknown := bytes.Count(text, []byte("\ufffd"))
	if said, _ := from.NewEncoder().String("\ufffd"); unknown > 0 && said != "" && !strings.HasPrefix(said, "&#") {
		unknown -= bytes.Count(data, []byte(said))
	}
	return text, err == nil && unknown <= 0
}
