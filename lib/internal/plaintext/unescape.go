package plaintext

import (
	"bytes"
	"html"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Unescape decodes character references. It differs from [html.UnescapeString]
// in needing the semicolon, so that "?a=1&copy=2" survives, and in joining
// surrogate pairs.
func Unescape(s string) string {
	if !strings.Contains(s, "&") || !strings.Contains(s, ";") {
		return s
	}
	return string(AppendUnescaped(nil, []byte(s)))
}

// AppendUnescaped appends src to dst as [Unescape] would give it.
func AppendUnescaped(dst, src []byte) []byte {
	dst = slices.Grow(dst, len(src))
	for {
		at := bytes.IndexByte(src, '&')
		if at < 0 {
			return append(dst, src...)
		}
		text, n := reference(src[at:])
		dst = append(append(dst, src[:at]...), text...)
		src = src[at+n:]
	}
}

// reference decodes the start of s, which is an ampersand.
func reference(s []byte) (text string, length int) {
	ref := leadingReference(s)
	switch string(ref) {
	case "":
		return "&", 1
	case "&lt;":
		return "<", len(ref)
	case "&gt;":
		return ">", len(ref)
	case "&quot;", "&#34;":
		return `"`, len(ref)
	case "&amp;":
		return "&", len(ref)
	case "&#0;", "&#x0;", "&#x00;": // a control character like the others, not U+FFFD
		return "", len(ref)
	}
	if high := codePoint(ref); utf16.IsSurrogate(high) {
		next := leadingReference(s[len(ref):])
		if r := utf16.DecodeRune(high, codePoint(next)); r != utf8.RuneError {
			return string(r), len(ref) + len(next)
		}
	}
	text = html.UnescapeString(string(ref))
	if len(text) > 1 && strings.HasSuffix(text, ";") { // unknown, or known only in part
		return "&", 1
	}
	return text, len(ref)
}

// leadingReference returns what has the form of a reference at the start of s.
func leadingReference(s []byte) []byte {
	const longest = 34
	for i := 1; i < min(len(s), longest) && s[i] != '&' && s[i] != ' '; i++ {
		if s[i] == ';' {
			return s[:i+1]
		}
	}
	return nil
}

// codePoint returns the number in a numeric reference, or 0.
func codePoint(ref []byte) rune {
	digits, numeric := bytes.CutPrefix(bytes.TrimSuffix(ref, []byte(";")), []byte("&#"))
	if !numeric || len(digits) == 0 {
		return 0
	}
	base := 10
	if digits[0] == 'x' || digits[0] == 'X' {
		digits, base = digits[1:], 16
	}
	n, _ := strconv.ParseInt(string(digits), base, 32)
	return rune(n)
}
