// Package filter runs a curator's jq programs on the items of one poll.
//
// A program is the curator's own, so the limits here are against mistakes. None bounds its memory.
package filter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/feed"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/jq"
)

// A poll's programs have two shares of time, and one more for each MiB of its items.
const (
	// shareOfSteps takes about a second. Steps, unlike seconds, are the same on a busy machine.
	shareOfSteps = 50_000_000
	// shareOfClock is for the program whose steps are few but endless.
	shareOfClock = 15 * time.Second
)

// One item may take only so many of those steps, which ends a runaway before it has filled the memory.
const stepsPerItem, stepsPerByte = 20_000_000, 50

var (
	errTime   = errors.New("jq ran past its time limit; look for a loop that does not end")
	errOutput = errors.New("jq gave more than its limit of output")
)

// Result is what became of a poll's items.
type Result struct {
	Kept []item.Content
	// Dropped counts the items for which the programs gave nothing.
	Dropped int
	// SetAside has each item on which a program failed, or gave something other than an item.
	SetAside []Failure
}

// Failure is an error that names an item, and that item as it was given.
type Failure struct {
	error
	Item item.Content
}

// Apply runs each program in turn on each item. A program also sees origin, but what it does to
// that is discarded. The error is for a limit on the whole poll, of which nothing is then kept.
func Apply(programs []*jq.Program, origin item.Origin, items []item.Content) (Result, error) {
	if len(programs) == 0 {
		return Result{Kept: items}, nil
	}
	size := 0
	for i := range items {
		size += items[i].Size()
	}
	shares := 2 + size>>20
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	deadline := time.AfterFunc(time.Duration(shares)*shareOfClock, func() { stop(errTime) })
	defer deadline.Stop()

	j := &job{
		Context: ctx, stop: stop, origin: origin,
		stepsLeft: int64(shares) * shareOfSteps, bytesLeft: 2*size + 16<<20,
	}
	// A step cannot be interrupted, so the work is done where it can be left behind.
	go func() {
		j.run(programs, items)
		stop(nil)
	}()
	<-ctx.Done()
	if limit := context.Cause(ctx); !errors.Is(limit, context.Canceled) {
		return Result{}, limit
	}
	return j.result, nil
}

// job is the work on one poll, and the context in which its programs run.
type job struct {
	context.Context
	stop   context.CancelCauseFunc
	origin item.Origin
	result Result

	stepsLeft, itemStepsLeft int64
	bytesLeft                int
}

// Done counts steps, since gojq calls it before each.
func (j *job) Done() <-chan struct{} {
	j.stepsLeft--
	j.itemStepsLeft--
	if j.stepsLeft == 0 || j.itemStepsLeft == 0 {
		j.stop(errTime)
	}
	return j.Context.Done()
}

func (j *job) run(programs []*jq.Program, items []item.Content) {
	r := &j.result
	for _, c := range items {
		j.itemStepsLeft = stepsPerItem + stepsPerByte*int64(c.Size())
		before := len(r.Kept)
		err := j.pass(programs, draft{Content: c})
		switch {
		case j.Err() != nil:
			return
		case err != nil:
			r.Kept = r.Kept[:before]
			r.SetAside = append(r.SetAside, Failure{fmt.Errorf("%s: %s", describe(&c), diag.Inert(err.Error())), c})
		case len(r.Kept) == before:
			r.Dropped++
		}
	}
}

// pass sends an item through programs, and keeps what comes out of the last.
func (j *job) pass(programs []*jq.Program, d draft) error {
	if len(programs) == 0 {
		j.keep(d.final())
		return nil
	}
	p, rest := programs[0], programs[1:]
	shown := show(j.origin, d)
	return p.Each(j, shown.members, func(result any) error {
		next, err := shown.read(p, result)
		if err != nil {
			return fmt.Errorf("%s gave something other than an item (%w); use select(…) to drop one", p.Name, err)
		}
		return j.pass(rest, next)
	})
}

func (j *job) keep(c item.Content) {
	j.result.Kept = append(j.result.Kept, c)
	j.bytesLeft -= c.Size()
	if j.bytesLeft < 0 || len(j.result.Kept) > feed.MaxItems {
		j.stop(errOutput)
	}
}

// describe names an item so that the curator can find it in the feed.
func describe(c *item.Content) string {
	return fmt.Sprintf("item %.100q", cmp.Or(c.Link, string(c.GUID), c.Title, c.SummaryHTML, c.ContentHTML))
}
