// Package problem attaches to an error the two things that a command needs to
// report it: an exit status and a hint that gives the next step.
package problem

import (
	"errors"
	"fmt"
)

// Status is a process exit status.
type Status int

// The exit statuses. Only rsas-verify uses those above Usage.
const (
	Failed      Status = 1
	Usage       Status = 2
	Stale       Status = 3
	Unavailable Status = 4
	Rewritten   Status = 5
)

type statusError struct {
	error
	status Status
}

func (e statusError) Unwrap() error { return e.error }

type hintError struct {
	error
	hint string
}

func (e hintError) Unwrap() error { return e.error }

// Errorf is [fmt.Errorf] for an error that ends the process with status s.
func (s Status) Errorf(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), s}
}

// Hint adds the next step to err. It returns nil if err is nil.
func Hint(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return hintError{err, fmt.Sprintf(format, args...)}
}

// StatusOf returns the outermost status in err: 0 for nil, [Failed] by default.
func StatusOf(err error) Status {
	if err == nil {
		return 0
	}
	if e, ok := errors.AsType[statusError](err); ok {
		return e.status
	}
	return Failed
}

// HintOf returns the innermost hint in err, which is the most specific one.
func HintOf(err error) string {
	hint := ""
	for {
		e, ok := errors.AsType[hintError](err)
		if !ok {
			return hint
		}
		hint, err = e.hint, e.error
	}
}
