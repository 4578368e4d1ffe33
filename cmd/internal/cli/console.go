package cli

import (
	"fmt"
	"io"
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
	name string
	out  io.Writer

	mu      sync.Mutex
	next    time.Time // no progress is drawn before this
	showing bool
}

// log draws progress only on a terminal.
func (c *console) log() *diag.Log {
	log := &diag.Log{Note: c.print, Fault: c.print, Warning: func(text string) { c.print("warning: " + text) }}
	if isTerminal(c.out) {
		log.Step = c.progress
		c.next = time.Now().Add(2 * progressEvery)
	}
	return log
}

func (c *console) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	fmt.Fprintf(c.out, "%s: %s\n", c.name, text)
}

func (c *console) progress(what string, done, total int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.next) {
		return
	}
	c.erase()
	fmt.Fprintf(c.out, "%s: %s %d", c.name, what, done)
	if total > 0 {
		fmt.Fprintf(c.out, " of %d", total)
	}
	c.next = time.Now().Add(progressEvery)
	c.showing = true
}

func (c *console) erase() {
	if c.showing {
		fmt.Fprint(c.out, eraseLine)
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
type sharedTerminal struct {
	io.Writer
	console *console
}

func (t sharedTerminal) Write(p []byte) (int, error) {
	t.console.ClearProgress()
	return t.Writer.Write(p)
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
