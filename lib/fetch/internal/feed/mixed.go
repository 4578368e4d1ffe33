package feed

// This file deals with documents that are partly UTF-8 and partly not.

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"github.com/rsas-feed/rsas/lib/internal/item"
)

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
