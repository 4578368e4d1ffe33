// Package cli is what the five commands share: flags, help, the standard
// streams, and turning an error into a message and an exit status.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/rsas-feed/rsas/lib/console"
	"github.com/rsas-feed/rsas/lib/problem"
	"github.com/rsas-feed/rsas/lib/release"
)

// errDone ends a command that has printed its help or version.
var errDone = errors.New("done")

// Command is one run of a tool.
type Command struct {
	*pflag.FlagSet
	Out io.Writer
	Log *console.Log

	help string
}

// Main runs a tool and exits. The help text comes before the list of flags.
func Main(name, help string, run func(*Command) error) {
	c := &Command{
		FlagSet: pflag.NewFlagSet(name, pflag.ContinueOnError),
		Out:     os.Stdout,
		Log:     console.New(os.Stderr, name, isTerminal(os.Stderr)),
		help:    help,
	}
	tune()
	c.SortFlags = false
	c.SetOutput(io.Discard)
	os.Exit(int(c.report(run(c))))
}

func (c *Command) report(err error) problem.Status {
	c.Log.Clear()
	if err == nil || errors.Is(err, errDone) {
		return 0
	}
	if !errors.Is(err, syscall.EPIPE) {
		c.PrintError(err)
	}
	return problem.StatusOf(err)
}

// PrintError prints an error and its hint.
func (c *Command) PrintError(err error) {
	c.Log.Printf("%v", err)
	if hint := problem.HintOf(err); hint != "" {
		c.Log.Printf("hint: %s", hint)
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
		fmt.Fprintf(c.Out, "%s\nFlags:\n%s", c.help, c.FlagUsages())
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
	return problem.Hint(problem.Usage.Errorf(format, args...), "see %s --help", c.Name())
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
		return nil, problem.Hint(problem.Usage.Errorf("no input: standard input is a terminal"), "pipe lines in: %s", example)
	}
	return os.Stdin, nil
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
