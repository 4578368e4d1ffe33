package feed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rsas-feed/rsas/lib/internal/item"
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

// hasStrays reports UTF-8 with a few bytes that are not, as where a program cut an excerpt inside a character.
func hasStrays(data []byte) bool {
	if utf8.Valid(data) {
		return false
	}
	characters, strays := 0, 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			characters++
		} else if r == utf8.RuneError {
			strays++
		}
		data = data[size:]
	}
	return characters >= strays
}

// endAtStrays ends each summary and content at its first stray byte, as they serve only for an excerpt.
// What an item is known by cannot be cut, so a stray byte in that is an error.
func endAtStrays(items []item.Content) error {
	for i := range items {
		c := &items[i]
		names := string(c.GUID) + c.Title + c.Link + c.Enclosure + c.Comments
		if strings.Contains(names, stray) || strings.Contains(names, url.PathEscape(stray)) {
			return fmt.Errorf("the title, guid or a link of item %d is not in utf-8, the source's charset%s", i+1, charsetHint)
		}
		for _, text := range []*string{&c.SummaryHTML, &c.ContentHTML} {
			if start, _, found := strings.Cut(*text, stray); found {
				*text = strings.TrimSpace(start) + "…"
			}
		}
	}
	return nil
}

// holdsUTF8 reports text that decoding from a legacy charset would garble. A few bytes of legacy text are often valid
// UTF-8 by chance, but hardly ever all of a document or of an element's text, nor a long stretch, nor the telltales.
// Where the curator has stated the charset, the weakest of these signs do not count.
func holdsUTF8(data []byte, from encoding.Encoding, isStated bool) bool {
	if utf8.Valid(data) {
		if n := countBeyondASCII(data); n != 1 || !isStated {
			return n > 0
		}
	}
	// How many characters in a row are no chance: in a whole text, and in a part of one.
	signs := utf8Signs{inWhole: 6, inPart: 16, isStated: isStated}
	if table, ok := from.(*charmap.Charmap); ok {
		signs.inWhole, signs.inPart = 5, 12
		signs.isSingleByte, signs.isLatin = true, table.DecodeByte("é"[0]) <= 'ſ'
	}
	if from == charmap.Windows874 { // in which many common pairs of Thai letters are valid UTF-8
		signs.inWhole, signs.inPart = 12, 32
	}
	if isStated {
		signs.inWhole, signs.inPart = 2*signs.inWhole, 2*signs.inPart
	}
	for text := range bytes.SplitSeq(data, []byte("<")) {
		if signs.foundIn(text) {
			return true
		}
	}
	return false
}

func countBeyondASCII(text []byte) (n int) {
	for _, c := range text {
		if c >= utf8.RuneSelf && utf8.RuneStart(c) {
			n++
		}
	}
	return n
}

// utf8Signs is what shows UTF-8 under one legacy charset.
type utf8Signs struct {
	inWhole, inPart                 int
	isSingleByte, isLatin, isStated bool
}

func (s utf8Signs) foundIn(text []byte) bool {
	isWhole := utf8.Valid(text)
	stretch := 0 // characters beyond ASCII since the last byte that is not UTF-8
	for at := 0; at < len(text)-1; at++ {
		switch {
		case text[at] < utf8.RuneSelf:
		case utf8.RuneStart(text[at+1]): // a quick test that most legacy text fails
			stretch = 0
		default:
			r, size := utf8.DecodeRune(text[at:])
			stretch++
			if size == 1 {
				stretch = 0
			} else if stretch == s.inPart || isWhole && stretch == s.inWhole ||
				s.isTelltale(text[:at], r, text[at+size:], isWhole) {
				return true
			}
			at += size - 1
		}
	}
	return false
}

// isTelltale reports a character whose UTF-8 nobody means in a charset of single bytes: punctuation (â€™), an emoji,
// or among Latin letters an accented one (BrÃ¸ndby).
func (s utf8Signs) isTelltale(before []byte, r rune, after []byte, isWhole bool) bool {
	if !s.isLatin || r < 0xa0 || r > 'ſ' {
		return s.isSingleByte && (r >= '‐' && r <= '™' || r >= 0x1f000 && r < 0x1fb00)
	}
	previous, _ := utf8.DecodeLastRune(before)
	next, _ := utf8.DecodeRune(after)
	isLower := func(r rune) bool { return r >= 'a' && r <= 'z' }
	if previous >= 'A' && previous <= 'Z' && !isLower(next) { // where honest capitals look alike: PAMÄŤ, AMANHÃ…
		return isWhole && r <= 'ÿ' && !s.isStated
	}
	return isWhole || isLower(previous) || isLower(next) && r >= 'À' && r <= 'ÿ'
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
