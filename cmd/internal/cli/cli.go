// Package cli is what the five commands share: flags, help, the standard
// streams, and turning an error into a message and an exit status.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/release"
)

// errDone ends a command that has printed its help or version.
var errDone = errors.New("done")

// Command is one run of a tool.
type Command struct {
	*pflag.FlagSet
	*console
	Stdin  io.Reader
	Stdout io.Writer
	// Out is Stdout, for data that may follow a progress line.
	Out io.Writer
	Log *diag.Log

	help  string
	hints []hint
}

// Run runs a tool and returns its exit status. The help text comes before the list of flags.
func Run(name, help string, run func(*Command) error) int {
	tune()
	stdout, stderr := streams()
	c := &Command{
		FlagSet: pflag.NewFlagSet(name, pflag.ContinueOnError), console: &console{name: name, Stderr: stderr},
		Stdin: os.Stdin, Stdout: stdout, Out: stdout, help: help,
	}
	c.Log = c.log()
	if isTerminal(stdout) {
		c.Out = sharedTerminal{c.console}
	}
	c.SortFlags = false
	c.SetOutput(io.Discard)

	err := run(c)
	c.ClearProgress()
	if err == nil || errors.Is(err, errDone) {
		return 0
	}
	if !errors.Is(err, syscall.EPIPE) {
		c.PrintError(err)
	}
	return int(diag.StatusOf(err))
}

// Quiet drops notes and progress, but not warnings or errors.
func (c *Command) Quiet() { c.Log.Note, c.Log.Step = nil, nil }

type hint struct {
	cause error
	text  string
}

// Hint gives the next step for errors with a cause, in place of the library's,
// which cannot name flags. The first that was given for an error applies.
func (c *Command) Hint(cause error, format string, args ...any) {
	c.hints = append(c.hints, hint{cause, fmt.Sprintf(format, args...)})
}

// PrintError prints an error and its hint.
func (c *Command) PrintError(err error) {
	c.Log.Faultf("%v", err)
	next := diag.HintOf(err)
	if i := slices.IndexFunc(c.hints, func(h hint) bool { return errors.Is(err, h.cause) }); i >= 0 {
		next = c.hints[i].text
	}
	if next != "" {
		c.Log.Faultf("hint: %s", next)
	}
}

// ParseArgs reads the command line, which may hold up to maxArgs operands.
func (c *Command) ParseArgs(maxArgs int) error {
	help := c.BoolP("help", "h", false, "print this help")
	version := c.Bool("version", false, "print the version")
	if err := c.Parse(os.Args[1:]); err != nil {
		return c.Usagef("%v", err)
	}
	switch {
	case *help:
		const noise = "[=true|false]"
		flags := strings.ReplaceAll(c.FlagUsages(), noise, strings.Repeat(" ", len(noise)))
		fmt.Fprintf(c.Out, "%s\nFlags:\n%s", c.help, flags)
		return errDone
	case *version:
		fmt.Fprintln(c.Out, c.Name(), release.Version)
		return errDone
	case c.NArg() > maxArgs:
		return c.Usagef("unexpected argument %q", c.Arg(maxArgs))
	case slices.Contains(c.Args(), ""):
		return c.Usagef("an argument is empty; is a shell variable unset?")
	}
	var err error
	c.Visit(func(f *pflag.Flag) {
		if f.Value.String() == "" {
			err = c.Usagef("--%s is empty; is a shell variable unset?", f.Name)
		}
	})
	return err
}

// Usagef returns an error in the command line.
func (c *Command) Usagef(format string, args ...any) error {
	return diag.Hint(diag.Usage.Errorf(format, args...), "see %s --help", c.Name())
}

// Require fails unless flag was given.
func (c *Command) Require(flag string) error {
	if !c.Changed(flag) {
		return c.Usagef("--%s is required", flag)
	}
	return nil
}

// Need fails if flag was given without other.
func (c *Command) Need(flag, other string) error {
	if c.Changed(flag) && !c.Changed(other) {
		return c.Usagef("--%s needs --%s", flag, other)
	}
	return nil
}

// Exclude fails if flag was given together with one of the others.
func (c *Command) Exclude(flag string, others ...string) error {
	for _, other := range others {
		if c.Changed(flag) && c.Changed(other) {
			return c.Usagef("--%s cannot be used with --%s", flag, other)
		}
	}
	return nil
}

// Input returns standard input, unless it is a terminal, where a filter would
// seem to hang. The example shows what to pipe in.
func (c *Command) Input(example string) (io.Reader, error) {
	if isTerminal(os.Stdin) {
		return nil, diag.Hint(diag.Usage.Errorf("no input: standard input is a terminal"),
			"pipe lines in: %s", example)
	}
	return c.Stdin, nil
}
