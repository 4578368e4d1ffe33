package diag

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const maxMessage = 2000

// Log takes the messages of a run, from several goroutines. Each is one line
// of inert text, whatever a remote host put in it. A nil Log, or a nil member,
// discards.
type Log struct {
	// Note gets summaries; Warning what deserves a look; Fault each bad line
	// of a run that goes on to the next.
	Note, Warning, Fault func(text string)
	// Step gets how far long work has come. A total of 0 means unknown.
	Step func(what string, done, total int64)
}

func say(to func(string), format string, args []any) {
	if to != nil {
		to(Inert(fmt.Sprintf(format, args...)))
	}
}

func (l *Log) orNone() *Log { return cmp.Or(l, new(Log)) }

// Notef formats a note.
func (l *Log) Notef(format string, args ...any) { say(l.orNone().Note, format, args) }

// Warnf formats a warning.
func (l *Log) Warnf(format string, args ...any) { say(l.orNone().Warning, format, args) }

// Faultf formats a fault.
func (l *Log) Faultf(format string, args ...any) { say(l.orNone().Fault, format, args) }

// Progress reports a step.
func (l *Log) Progress(what string, done, total int64) {
	if l != nil && l.Step != nil {
		l.Step(what, done, total)
	}
}

// Inert returns s on one line of bounded length, with every character that
// could steer a terminal written as an escape.
func Inert(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case b.Len() >= maxMessage:
			return b.String() + "…"
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// ShellWord quotes text for a command that a person is to paste into a POSIX shell.
func ShellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Count writes a number with its noun: "1 record", "2 records".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
