package registry

import (
	"fmt"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// CompileFilter checks a program for [Source.Filters], whose errors will call it name.
func CompileFilter(name, source string) (*jq.Program, error) {
	program, err := jq.CompileWith(source, gojq.WithFunction("text", 0, 0, text))
	if err != nil {
		return nil, err
	}
	program.Name = name
	return program, nil
}

// text is the jq function that gives the plain text of HTML. An absent member has none.
func text(input any, _ []any) any {
	fragment, isString := input.(string)
	if !isString && input != nil {
		return fmt.Errorf("text cannot be applied to: %s (%s)", gojq.TypeOf(input), gojq.Preview(input))
	}
	return plaintext.FromHTML(fragment, plaintext.Whole)
}

// filters returns the table's jq, if it has one.
func (t *table) filters(name string) []*jq.Program {
	source := t.text("jq")
	if strings.TrimSpace(source) == "" {
		return nil
	}
	program, err := CompileFilter(name, source)
	if err != nil {
		t.fail("jq", fmt.Errorf("bad jq: %w", err))
	}
	return []*jq.Program{program}
}
