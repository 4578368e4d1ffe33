// Package diag is what a tool has to say besides its result: errors, which
// carry an exit status and a next step, and a [Log] of warnings and progress.
//
// It knows no flags and no terminal. A command that can give a better next step,
// by naming a flag, finds the error's cause with [errors.Is].
package diag

import (
	"cmp"
	"errors"
	"fmt"
)

// Status is the class of an error, and its exit status. An error is in one
// class, which [errors.Is] can test for.
type Status int

// The statuses. Only a consumer meets those above Usage.
const (
	Failed      Status = 1
	Usage       Status = 2
	Stale       Status = 3
	Unavailable Status = 4
	Rewritten   Status = 5
)

func (s Status) Error() string {
	return [...]string{"ok", "failed", "bad usage", "stale", "unavailable", "history rewritten"}[s]
}

// Errorf is [fmt.Errorf] for an error of class s, whatever it wraps.
func (s Status) Errorf(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), s}
}

// statusError has no Unwrap, so that it can hide the status of what it wraps.
type statusError struct {
	error
	status Status
}

func (e statusError) As(target any) bool { return errors.As(e.error, target) }

func (e statusError) Is(target error) bool {
	if status, ok := target.(Status); ok { //nolint:errorlint // a target is never wrapped
		return status == e.status
	}
	return errors.Is(e.error, target)
}

// StatusOf returns the class of err: 0 for nil, and [Failed] by default.
func StatusOf(err error) Status {
	if err == nil {
		return 0
	}
	if e, ok := errors.AsType[statusError](err); ok {
		return e.status
	}
	return Failed
}

// noted is an error with a cause or a hint that is not part of its text.
type noted struct {
	error
	cause error
	hint  string
}

func (e noted) Unwrap() error        { return e.error }
func (e noted) Is(target error) bool { return target == e.cause }

// Mark makes [errors.Is] find cause in err, without changing err's text.
// It returns nil if err is nil.
func Mark(err, cause error) error {
	if err == nil {
		return nil
	}
	return noted{error: err, cause: cause}
}

// Hint adds the next step to err. It returns nil if err is nil.
func Hint(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return noted{error: err, hint: fmt.Sprintf(format, args...)}
}

// HintOf returns the innermost hint in err, which is the most specific one.
func HintOf(err error) string {
	e, ok := errors.AsType[noted](err)
	if !ok {
		return ""
	}
	return cmp.Or(HintOf(e.error), e.hint)
}
