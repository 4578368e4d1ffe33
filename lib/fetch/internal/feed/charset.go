package feed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// stray stands for bytes that have no meaning in a document's charset.
const stray = "\ufffd"

// largeDocument is the size from which memory matters more than time.
const largeDocument = 4 << 20

// charsetHint ends each error that the curator may be able to answer.
const charsetHint = `; if you know the feed's true charset, give it in the source, ` +
	`such as charset = "utf-8" or charset = "windows-1252"`

var (
	headerCharset = regexp.MustCompile(`(?i);\s*charset\s*=\s*["']?([^\s"';,]+)`)
	// The second alternative stops the search at the root element.
	declaredCharset = regexp.MustCompile(`<\?xml\s[^>]*?encoding\s*=\s*["']\s*([^\s"']+)|<(?:rss|feed|rdf:RDF|opml)\b`)
)

// Decode returns a document as UTF-8. Its charset is the declared one: by the byte order mark, else as the curator
// states it, else by the content type, else the XML declaration, else UTF-8. Bytes that contradict it are an error.
func Decode(data []byte, contentType, stated string) ([]byte, error) {
	label, by := "utf-8", "the default"
	if m := declaredCharset.FindSubmatch(data[:min(len(data), 4096)]); m != nil && m[1] != nil {
		label, by = string(m[1]), "its XML declaration"
	}
	if stated != "" && !utf8.Valid(data) { // a template's mark says nothing of the text that was put into it
		data = bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	if _, name, marked := charset.DetermineEncoding(data[:min(len(data), 3)], ""); marked {
		label, by = name, "its byte order mark"
	} else if stated != "" {
		label, by = stated, "the source's charset key"
	} else if m := headerCharset.FindStringSubmatch(contentType); m != nil {
		if disagree(m[1], label, data) {
			return nil, fmt.Errorf("the document's charset is %s by its Content-Type header, but %s by %s", m[1], label, by)
		}
		label, by = m[1], "its Content-Type header"
	}
	from, err := htmlindex.Get(label)
	if err != nil {
		return nil, fmt.Errorf("unknown charset %.40q in %s", label, by)
	}
	text, err := toUTF8(data, from, stated != "")
	if err != nil {
		return nil, fmt.Errorf("the document's bytes contradict its charset, which is %s by %s: %w", label, by, err)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// disagree reports two legacy charsets that give a document's items different texts. Either may be a program's
// default, and the bytes cannot tell which, as they can for Unicode.
func disagree(header, declared string, data []byte) bool {
	one, _ := htmlindex.Get(header)
	other, unknown := htmlindex.Get(declared)
	if unknown != nil { // it can be trusted to agree only on ASCII
		other = charmap.XUserDefined
	}
	if one == other || !isLegacy(one) || !isLegacy(other) {
		return false
	}
	items := data[firstItem(data):]
	x, _ := transcode(items, one)
	y, _ := transcode(items, other)
	return !bytes.Equal(x, y)
}

func isLegacy(e encoding.Encoding) bool {
	name, err := htmlindex.Name(e)
	return err == nil && !strings.HasPrefix(name, "utf-")
}

// firstItem returns where the items start, or 0. What comes before is never published, so its faults do not count.
func firstItem(data []byte) int {
	before, _, _ := bytes.Cut(data, []byte("<item"))
	before, _, _ = bytes.Cut(before, []byte("<entry"))
	if len(before) == len(data) || isJSON(data) {
		return 0
	}
	return len(before)
}

// toUTF8 decodes a document, unless its items would be garbled.
func toUTF8(data []byte, from encoding.Encoding, isStated bool) ([]byte, error) {
	text, fits := data, true
	switch {
	case from == unicode.UTF8 && utf8.Valid(data):
		fits = !bytes.Contains(data, []byte("\x1b$B")) // which starts Japanese in ISO-2022-JP, a charset of 7 bits
	case from == unicode.UTF8 && utf8.Valid(data[firstItem(data):]):
		text = bytes.ToValidUTF8(data, []byte(stray))
	case from == unicode.UTF8:
		fits = false
	case holdsUTF8(data[firstItem(data):], from, isStated):
		return nil, errors.New("some or all of the text is UTF-8")
	default:
		text, fits = transcode(data, from)
		fits = fits && (len(data) == 0 || bytes.ContainsAny(text, "<{"))
	}
	if isUTF16 := bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0; !fits || isUTF16 {
		return nil, errors.New("some have no meaning in it")
	}
	return text, nil
}

// transcode returns data as UTF-8, and whether all of it has a meaning in an encoding.
func transcode(data []byte, from encoding.Encoding) ([]byte, bool) {
	size := int64(2 * len(data))
	if len(data) > largeDocument { // where a wrong guess costs more than reading it twice
		size, _ = io.Copy(io.Discard, from.NewDecoder().Reader(bytes.NewReader(data)))
	}
	text, _, err := transform.Append(from.NewDecoder(), make([]byte, 0, size+utf8.UTFMax), data)
	// A decoder writes U+FFFD for what has no meaning, but some charsets can also say it.
	unknown := bytes.Count(text, []byte(stray))
	if said, _ := from.NewEncoder().String(stray); unknown > 0 && said != "" {
		unknown -= bytes.Count(data, []byte(said))
	}
	return text, err == nil && unknown <= 0
}
