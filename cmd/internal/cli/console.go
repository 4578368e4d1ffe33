package cli

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/rsas-feed/rsas/lib/diag"
)

const (
	progressEvery = 250 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// console writes for people, on standard error, after the tool's name.
type console struct {
	name   string
	Stderr *os.File

	mu      sync.Mutex
	next    time.Time // no progress is drawn before this
	showing bool
}

// log draws progress only on a terminal.
func (c *console) log() *diag.Log {
	log := &diag.Log{Note: c.print, Fault: c.print, Warning: func(text string) { c.print("warning: " + text) }}
	if isTerminal(c.Stderr) {
		log.Step = c.progress
		c.next = time.Now().Add(2 * progressEvery)
	}
	return log
}

func (c *console) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	fmt.Fprintf(c.Stderr, "%s: %s\n", c.name, text)
}

func (c *console) progress(what string, done, total int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.next) {
		return
	}
	c.erase()
	fmt.Fprintf(c.Stderr, "%s: %s %d", c.name, what, done)
	if total > 0 {
		fmt.Fprintf(c.Stderr, " of %d", total)
	}
	c.next = time.Now().Add(progressEvery)
	c.showing = true
}

func (c *console) erase() {
	if c.showing {
		fmt.Fprint(c.Stderr, eraseLine)
		c.showing = false
	}
}

// ClearProgress erases the progress line, so that other output can follow.
func (c *console) ClearProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
}

// sharedTerminal is a standard output on which progress is drawn too.
type sharedTerminal struct{ *console }

func (t sharedTerminal) Write(p []byte) (int, error) {
	t.ClearProgress()
	return os.Stdout.Write(p)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
