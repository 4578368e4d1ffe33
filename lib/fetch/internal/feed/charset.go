package feed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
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
	text, err := toUTF8(data, from, stated != "")
	if err != nil {
		return nil, fmt.Errorf("the document's bytes contradict its charset, which is %s by %s: %w", label, by, err)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// disagree reports a header and a declaration that give a document's items different texts, where either
// may be a program's default and the bytes cannot tell which. They can tell that for Unicode, unless all are ASCII.
func disagree(header, declared string, data []byte) bool {
	one, unknownHeader := htmlindex.Get(header)
	other, unknownDeclared := htmlindex.Get(declared)
	if unknownHeader != nil || one == other || isUnicode(other) {
		return false
	}
	items := data[firstItem(data):]
	isASCII := !slices.ContainsFunc(items, func(c byte) bool { return c >= utf8.RuneSelf })
	switch {
	case isUnicode(one) && (one != unicode.UTF8 || !isASCII):
		return false
	case unknownDeclared != nil:
		return !isASCII
	}
	x, _ := transcode(items, one)
	y, _ := transcode(items, other)
	return !bytes.Equal(x, y)
}

func isUnicode(e encoding.Encoding) bool {
	name, _ := htmlindex.Name(e)
	return strings.HasPrefix(name, "utf-")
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
	case from == unicode.UTF8 && utf8.Valid(data[firstItem(data):]):
		text = bytes.ToValidUTF8(data, []byte("\ufffd"))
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

// longStretch returns how many bytes in a row are too many to be valid UTF-8 by chance, in text of a legacy charset.
func longStretch(from encoding.Encoding, isStated bool) int {
	switch {
	case isStated: // so that the curator can answer a refusal that chance has caused
		return 128
	case from == charmap.Windows874: // in which many common pairs of Thai letters are valid
		return 64
	case from == charmap.Windows1251: // in which no pair of Russian letters is, but for ё
		return 8
	}
	return 36
}

// holdsUTF8 reports text that decoding from a legacy charset would garble. A few bytes of legacy text are often valid
// UTF-8 by chance, but not all of it, nor a long stretch, nor the telltales.
func holdsUTF8(data []byte, from encoding.Encoding, isStated bool) bool {
	if utf8.Valid(data) {
		return utf8.RuneCount(data) < len(data)
	}
	_, isSingleByte := from.(*charmap.Charmap)
	long := longStretch(from, isStated)
	stretch := 0 // bytes beyond ASCII since the last that is not UTF-8
	for at := 0; at < len(data)-1; at++ {
		switch {
		case data[at] < utf8.RuneSelf:
		case utf8.RuneStart(data[at+1]): // a quick test that most legacy text fails
			stretch = 0
		default:
			r, size := utf8.DecodeRune(data[at:])
			stretch += size
			if size == 1 {
				stretch = 0
			} else if stretch >= long || isSingleByte && isTelltale(data[:at], r, data[at+size:], from) {
				return true
			}
			at += size - 1
		}
	}
	return false
}

// isTelltale reports a character whose UTF-8 nobody means in a charset of single bytes: punctuation (â€™), an emoji,
// or an accented letter within a word (BrÃ¸ndby). In Latin-1 it is any of its own, but for the likes of "IRMÃ…".
func isTelltale(before []byte, r rune, after []byte, from encoding.Encoding) bool {
	previous, _ := utf8.DecodeLastRune(before)
	next, _ := utf8.DecodeRune(after)
	isLower := func(c rune) bool { return c >= 'a' && c <= 'z' }
	isUpper := func(c rune) bool { return c >= 'A' && c <= 'Z' }
	endsLetters := isLower(previous) && r >= 0xa0 && r <= 'ſ'
	startsLetters := isLower(next) && r >= 'À' && r <= 'ÿ'
	endsCapitals := r >= 'À' && isUpper(previous) && !isUpper(next)
	isLatin1 := from == charmap.Windows1252 && r >= 0xa0 && r <= 'ÿ' && !endsCapitals
	isSymbol := r >= '‐' && r <= '™' || r >= 0x1f000 && r < 0x1fb00
	return endsLetters || startsLetters || isLatin1 || isSymbol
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
