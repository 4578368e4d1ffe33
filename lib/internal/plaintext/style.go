package plaintext

import (
	"bytes"
	"regexp"
	"unicode"
)

var (
	zero      = regexp.MustCompile(`^(?:0+\.?0*|\.0+)[a-z%]*$`)
	offScreen = regexp.MustCompile(`^-\d{4,}[a-z]*$`)
)

// styleHides reports whether a style attribute hides its element.
func styleHides(style []byte) bool {
	clipped, noRoom := false, false
	style = compact(style)
	for declaration := range bytes.SplitSeq(style, []byte(";")) {
		property, value, _ := bytes.Cut(bytes.TrimSuffix(declaration, []byte("!important")), []byte(":"))
		hides := false
		switch string(property) {
		case "display":
			hides = string(value) == "none"
		case "visibility", "content-visibility":
			hides = string(value) == "hidden" || string(value) == "collapse"
		case "color":
			hides = string(value) == "transparent"
		case "opacity", "font-size":
			hides = zero.Match(value)
		case "left", "top", "text-indent":
			hides = offScreen.Match(value)
		case "overflow":
			clipped = clipped || bytes.HasPrefix(value, []byte("hidden"))
		case "height", "width", "max-height", "max-width":
			noRoom = noRoom || zero.Match(value)
		}
		if hides {
			return true
		}
	}
	return clipped && noRoom && !bytes.Contains(style, []byte("padding")) // which is how embeds keep their shape
}

// compact returns a style in lower case, without white space or comments. A comment that is not closed is none.
func compact(style []byte) []byte {
	var kept []byte
	for {
		before, comment, _ := bytes.Cut(style, []byte("/*"))
		_, after, closed := bytes.Cut(comment, []byte("*/"))
		if !closed {
			break
		}
		kept, style = append(kept, before...), after
	}
	return bytes.Map(func(r rune) rune {
		if r <= ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, append(kept, style...))
}
