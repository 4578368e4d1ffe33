package verify

import (
	"context"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/jq"
)

// Program is a jq program. Beside its input it may use $position, a record's
// position, and $source, the entry of the record's source. Each is null where
// there is none.
type Program struct {
	code       *jq.Program
	usesSource bool
}

// CompileJQ checks a program.
func CompileJQ(text string) (*Program, error) {
	code, err := jq.Compile(text, "$position", "$source")
	if err != nil {
		return nil, err
	}
	_, withoutSource := jq.Compile(text, "$position")
	return &Program{code, withoutSource != nil}, nil
}

// apply appends the lines that p makes of an object. A nil Program gives the object itself.
func (p *Program) apply(ctx context.Context, dst, object []byte, position, source any) ([]byte, error) {
	if p == nil {
		return append(append(dst, object...), '\n'), nil
	}
	err := p.code.Run(ctx, object, func(line []byte) error {
		dst = append(append(dst, line...), '\n')
		return nil
	}, position, source)
	return dst, diag.Hint(err,
		"make the program cope with every input: most members are optional, and a withdrawal has no title")
}
