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
	text, err := toUTF8(data, from)
	if err != nil {
		return nil, fmt.Errorf("the document's bytes contradict its charset, which is %s by %s: %w", label, by, err)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// disagree reports two legacy charsets that give a document's items different texts. Either may be a program's
// default, and the bytes cannot tell which, as they can for Unicode.
func disagree(a, b string, data []byte) bool {
	one, _ := htmlindex.Get(a)
	other, _ := htmlindex.Get(b)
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
func toUTF8(data []byte, from encoding.Encoding) ([]byte, error) {
	text, fits := data, true
	switch {
	case from == unicode.UTF8 && utf8.Valid(data):
	case from == unicode.UTF8 && utf8.Valid(data[firstItem(data):]):
		text = bytes.ToValidUTF8(data, []byte("\ufffd"))
	case from == unicode.UTF8:
		fits = false
	case holdsUTF8(data[firstItem(data):], from):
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

// holdsUTF8 reports text that decoding from a legacy charset would garble. A few bytes of legacy text are often valid
// UTF-8 by chance, but not all of it, nor a long stretch, nor the telltales.
func holdsUTF8(data []byte, from encoding.Encoding) bool {
	longStretch := 12
	if from == charmap.Windows874 { // in which many common pairs of Thai letters are valid UTF-8
		longStretch = 32
	}
	if utf8.Valid(data) {
		return utf8.RuneCount(data) < len(data)
	}
	_, isSingleByte := from.(*charmap.Charmap)
	stretch := 0 // characters beyond ASCII since the last byte that is not UTF-8
	for at := 0; at < len(data)-1; at++ {
		switch {
		case data[at] < utf8.RuneSelf:
		case utf8.RuneStart(data[at+1]): // a quick test that most legacy text fails
			stretch = 0
		default:
			r, size := utf8.DecodeRune(data[at:])
			stretch++
			if size == 1 {
				stretch = 0
			} else if stretch == longStretch || isSingleByte && isTelltale(data[:at], r, data[at+size:]) {
				return true
			}
			at += size - 1
		}
	}
	return false
}

// isTelltale reports a character whose UTF-8 nobody means in a charset of single bytes: punctuation (â€™), an emoji,
// or an accented letter within a word (BrÃ¸ndby).
func isTelltale(before []byte, r rune, after []byte) bool {
	isLower := func(c byte) bool { return c >= 'a' && c <= 'z' }
	endsLetters := len(before) > 0 && isLower(before[len(before)-1]) && r >= 0xa0 && r <= 'ſ'
	startsLetters := len(after) > 0 && isLower(after[0]) && r >= 'À' && r <= 'ÿ'
	return endsLetters || startsLetters || r >= '‐' && r <= '™' || r >= 0x1f000 && r < 0x1fb00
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
	if said, _ := from.NewEncoder().String("\ufffd"); unknown > 0 && said != "" {
		unknown -= bytes.Count(data, []byte(said))
	}
	return text, err == nil && unknown <= 0
}
