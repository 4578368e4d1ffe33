// Package console writes for people, on standard error: notes, warnings and
// progress. Everything it prints is inert text, whatever a remote host put in it.
package console

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	maxMessage    = 2000
	progressEvery = 250 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// Log prefixes messages with a tool's name. It is safe for concurrent use,
// and a nil Log discards everything.
type Log struct {
	// Quiet drops notes and progress, but not warnings or errors.
	Quiet bool

	name     string
	terminal bool

	mu      sync.Mutex
	out     io.Writer
	next    time.Time // no progress is drawn before this
	showing bool
}

// New returns a Log that draws progress only if out is a terminal.
func New(out io.Writer, name string, terminal bool) *Log {
	return &Log{out: out, name: name, terminal: terminal, next: time.Now().Add(2 * progressEvery)}
}

// Printf prints one line, even if the Log is quiet.
func (l *Log) Printf(format string, args ...any) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(fmt.Sprintf(format, args...), "\n")
	l.showing = false
}

// Notef prints one line that a quiet Log drops.
func (l *Log) Notef(format string, args ...any) {
	if l != nil && !l.Quiet {
		l.Printf(format, args...)
	}
}

// Warnf prints one line marked as a warning.
func (l *Log) Warnf(format string, args ...any) { l.Printf("warning: "+format, args...) }

// Progress shows how far long work has come. A total of 0 means unknown.
func (l *Log) Progress(what string, done, total int64) {
	if l == nil || !l.terminal || l.Quiet {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Before(l.next) {
		return
	}
	text := fmt.Sprintf("%s %d", what, done)
	if total > 0 {
		text += fmt.Sprintf(" of %d", total)
	}
	l.write(text, "")
	l.next, l.showing = now.Add(progressEvery), true
}

// Clear erases the progress line, so that data can follow on the same terminal.
func (l *Log) Clear() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.showing {
		fmt.Fprint(l.out, eraseLine)
		l.showing = false
	}
}

func (l *Log) write(text, end string) {
	erase := ""
	if l.showing {
		erase = eraseLine
	}
	fmt.Fprint(l.out, erase+l.name+": "+Inert(text)+end)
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

// Count writes a number with its noun: "1 record", "2 records".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
