// Package jq runs users' jq programs with gojq. A program sees its input and
// nothing else: no environment, files or further input.
package jq

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/itchyny/gojq"
)

// Program is a compiled program. It is safe for concurrent use.
type Program struct {
	// Source is its text, and Name what to call it in an error.
	Source, Name string
	code         *gojq.Code
}

// Compile checks a program that may use the given variables, such as "$position".
func Compile(source string, variables ...string) (*Program, error) {
	return CompileWith(source, gojq.WithVariables(variables))
}

// CompileWith checks a program that may use what the options define.
func CompileWith(source string, options ...gojq.CompilerOption) (*Program, error) {
	query, err := gojq.Parse(source)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("%w at byte %d", err, syntax.Offset)
	} else if err != nil {
		return nil, err
	}
	code, err := gojq.Compile(query, options...)
	if err != nil {
		return nil, err
	}
	return &Program{source, "jq", code}, nil
}

// Run applies the program to one JSON value, and gives each result to emit as
// compact JSON.
func (p *Program) Run(ctx context.Context, input []byte, emit func([]byte) error, variables ...any) error {
	var value any
	if err := json.Unmarshal(input, &value); err != nil {
		return err
	}
	return p.Each(ctx, value, func(result any) error {
		text, err := gojq.Marshal(result)
		if err != nil {
			return err
		}
		return emit(text)
	}, variables...)
}

// Each is Run for values that are decoded. It does not change its input.
func (p *Program) Each(ctx context.Context, value any, emit func(any) error, variables ...any) error {
	results := p.code.RunWithContext(ctx, value, variables...)
	for {
		result, more := results.Next()
		if !more {
			return nil
		}
		if err, failed := result.(error); failed {
			if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil {
				return nil
			}
			return fmt.Errorf("%s: %w", p.Name, err)
		}
		if err := emit(result); err != nil {
			return err
		}
	}
}
