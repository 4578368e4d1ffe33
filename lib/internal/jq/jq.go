// Package jq runs users' jq programs with gojq. A program sees its input and
// nothing else: no environment, files or further input.
package jq

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/itchyny/gojq"
)

// Program is a compiled program. It is safe for concurrent use.
type Program struct{ code *gojq.Code }

// Compile checks a program that may use the given variables, such as "$position".
func Compile(source string, variables ...string) (*Program, error) {
	query, err := gojq.Parse(source)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("%w at byte %d", err, syntax.Offset)
	} else if err != nil {
		return nil, err
	}
	code, err := gojq.Compile(query, gojq.WithVariables(variables))
	if err != nil {
		return nil, err
	}
	return &Program{code}, nil
}

// Run applies the program to one JSON value, and gives each result to emit as
// compact JSON.
func (p *Program) Run(ctx context.Context, input []byte, emit func([]byte) error, variables ...any) error {
	var value any
	if err := json.Unmarshal(input, &value); err != nil {
		return err
	}
	results := p.code.RunWithContext(ctx, value, variables...)
	for result, ok := results.Next(); ok; result, ok = results.Next() {
		if err, failed := result.(error); failed {
			if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil {
				return nil
			}
			return fmt.Errorf("jq: %w", err)
		}
		text, err := gojq.Marshal(result)
		if err == nil {
			err = emit(text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
