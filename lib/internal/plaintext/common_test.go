package plaintext

import (
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Text made of common characters skips the checks and normalization, so it must need none.
func TestCommonCharactersNeedNoCare(t *testing.T) {
	for r := range rune(unicode.MaxRune) {
		if !common(r) {
			continue
		}
		var w writer
		w.writeOther(string(r))
		if w.text.String() != string(r) || w.count != 1 || !norm.NFC.IsNormalString("a"+string(r)) {
			t.Errorf("%U is not common", r)
		}
	}
}
