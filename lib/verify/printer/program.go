package printer

import (
	"context"
	"encoding/json/v2"
	"strings"
	"unicode"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/jq"
)

// Program is a jq program. Beside its input it may use $position, a record's
// position, and $source, the entry of the record's source. Each is null where
// there is none.
type Program struct {
	// Raw prints a result that is a string as its text, not as JSON.
	// ForTerminal then replaces the characters by which that text could steer one.
	Raw, ForTerminal bool

	code       *jq.Program
	usesSource bool
}

// Compile checks a program.
func Compile(text string) (*Program, error) {
	code, err := jq.Compile(text, "$position", "$source")
	if err != nil {
		return nil, err
	}
	_, withoutSource := jq.Compile(text, "$position")
	return &Program{code: code, usesSource: withoutSource != nil}, nil
}

// apply appends the lines that p makes of an object. A nil Program gives the object itself.
func (p *Program) apply(ctx context.Context, dst, object []byte, position, source any) ([]byte, error) {
	if p == nil {
		return append(append(dst, object...), '\n'), nil
	}
	err := p.code.Run(ctx, object, func(result []byte) error {
		var text string
		if p.Raw && result[0] == '"' && json.Unmarshal(result, &text) == nil {
			result = []byte(strings.Map(p.printable, text))
		}
		dst = append(append(dst, result...), '\n')
		return nil
	}, position, source)
	return dst, diag.Hint(err,
		"make the program cope with every input: most members are optional, and a withdrawal has no title")
}

func (p *Program) printable(r rune) rune {
	if p.ForTerminal && unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}
