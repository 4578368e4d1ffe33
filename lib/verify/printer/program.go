package printer

import (
	"context"
	"encoding/json/v2"
	"strings"
	"unicode"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/verify"
	"github.com/rsas-feed/rsas/lib/wire"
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

// forRecords returns the function that makes the lines for each of an update's records.
func (p *Program) forRecords(ctx context.Context, u *verify.Update) (func(int64, []byte) ([]byte, error), error) {
	sources := map[string]any{} // the value of $source, by id
	if p != nil && p.usesSource {
		list, err := u.Sources()
		if err != nil {
			return nil, err
		}
		for _, s := range list {
			sources[s.ID] = decode(s.Bytes)
		}
	}
	return func(position int64, record []byte) ([]byte, error) {
		var source any
		if len(sources) > 0 {
			o, _ := wire.ParseObject(record) // which has been verified
			source = sources[o.Text("source")]
		}
		return p.apply(ctx, record, int(position), source)
	}, nil
}

// decode returns verified JSON as a value for a program.
func decode(object []byte) (value any) {
	_ = json.Unmarshal(object, &value)
	return value
}

// apply returns the lines that p makes of an object, whose memory it may use. A nil Program gives the object itself.
func (p *Program) apply(ctx context.Context, object []byte, position, source any) (lines []byte, err error) {
	if p == nil {
		return append(object, '\n'), nil
	}
	err = p.code.Run(ctx, object, func(result []byte) error {
		var text string
		if p.Raw && result[0] == '"' && json.Unmarshal(result, &text) == nil {
			result = []byte(strings.Map(p.printable, text))
		}
		lines = append(append(lines, result...), '\n')
		return nil
	}, position, source)
	return lines, diag.Hint(err,
		"make the program cope with every input: most members are optional, and a withdrawal has no title")
}

func (p *Program) printable(r rune) rune {
	if p.ForTerminal && unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}
