package site

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"sync"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/ordered"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	openAhead  = 6         // pages being downloaded at once
	pageWeight = 512 << 10 // the least that a page counts against memory
)

// Mark is the place where a page starts.
type Mark struct {
	Page, Position int64
	Chain          wire.Chain
}

// Anywhere marks a page whose position and chain are not known. The head
// vouches for them once a walk has reached it.
func Anywhere(page int64) Mark { return Mark{Page: page, Position: -1} }

// Next returns where the page after p starts.
func (p *Page) Next() Mark { return Mark{p.Number + 1, p.End(), p.Chain()} }

// PageError is a failure to read one page.
type PageError struct {
	Page int64
	Err  error
}

func (e *PageError) Error() string { return wire.PagePath(e.Page) + ": " + e.Err.Error() }
func (e *PageError) Unwrap() error { return e.Err }

// Route is a walk to be made.
type Route struct {
	Store Store
	Head  *Head
	From  Mark
	// Last is the last page to read: the head's, or a later one that an
	// interrupted publisher wrote.
	Last int64
	// Ring must have signed each page; with Audit, each record too.
	Ring  *wire.Keyring
	Audit bool

	// behind is the empty span after the pages visited so far, for its watermark.
	behind wire.Span
}

// Walk reads pages in parallel, calling work on each, and then in order checks
// that each follows the one before and agrees with the head, and calls visit.
//
// Nothing that visit sees is proven until Walk has returned nil: only then
// have the pages been hashed into the head's chain. However it ends, it leaves
// no file open and no call to the store under way.
func Walk[T any](r Route, work func(*Page) (T, error), visit func(*Page, T) error) error {
	err := r.walk(openAhead, work, visit)
	if errors.Is(err, ErrCrowded) {
		err = r.walk(1, work, visit)
	}
	return err
}

// NoWork is the work of a walk that only visits.
func NoWork(*Page) (struct{}, error) { return struct{}{}, nil }

// WalkUnverified is [Walk] for one's own site: it checks no signature.
func WalkUnverified[T any](r Route, work func(*Page) (T, error), visit func(*Page, T) error) error {
	r.Ring, r.Audit = unverified, false
	return Walk(r, work, visit)
}

// step is one page on its way through a walk.
type step[T any] struct {
	number, size int64
	page         *Page
	value        T
	err          error
}

// walk opens up to ahead pages at once, and moves r.From past each that it has visited.
func (r *Route) walk[T any](ahead int, work func(*Page) (T, error), visit func(*Page, T) error) error {
	var unread sync.Map // the open files, by page number
	open := func(n int64) step[T] {
		f, err := r.Store.Open(wire.PagePath(n), wire.MaxPageBytes)
		if err != nil {
			return step[T]{number: n, err: err}
		}
		unread.Store(n, f)
		return step[T]{number: n, size: f.Size()}
	}
	read := func(s step[T]) step[T] {
		if f, opened := unread.LoadAndDelete(s.number); opened {
			s.page, s.err = r.read(f.(File))
		}
		if s.err == nil {
			s.value, s.err = work(s.page)
		}
		return s
	}

	// Opening runs well ahead, to hide latency. Reading is bounded by bytes.
	pages, stopped := numbers(r.From.Page, r.Last), make(chan struct{})
	opened := func(yield func(step[T]) bool) {
		defer close(stopped)
		ordered.Map(pages, ahead, open)(yield)
	}
	defer func() {
		<-stopped
		for _, f := range unread.Range {
			_ = f.(File).Close()
		}
	}()
	weight := func(s step[T]) int64 { return max(s.size, pageWeight) }
	budget := int64(min(2*runtime.GOMAXPROCS(0)+1, 16) * pageWeight)

	for s := range ordered.Weighted(opened, budget, weight, read) {
		if s.err == nil {
			s.err = r.check(s.page)
		}
		if s.err != nil {
			return &PageError{s.number, s.err}
		}
		if err := visit(s.page, s.value); err != nil {
			return err
		}
		r.From, r.behind = s.page.Next(), s.page.Span.Next()
		end, count := s.page.End(), r.Head.Count()
		if !s.page.Frozen && (s.number < r.Last || end < count) {
			return &PageError{s.number, diag.Unavailable.Errorf("an old copy, which ends at position %d of %d", end, count)}
		}
	}
	return nil
}

func numbers(first, last int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for n := first; n <= last; n++ {
			if !yield(n) {
				return
			}
		}
	}
}

func (r *Route) read(f File) (*Page, error) {
	raw, err := load(f, wire.MaxPageBytes)
	if err != nil {
		return nil, err
	}
	p, d, err := decode(raw, r.Ring, wire.ParsePage)
	if err == nil && r.Audit {
		err = verifyRecords(d, r.Ring, func(i int) int64 { return p.First + int64(i) })
	}
	return &Page{p, d}, err
}

// check holds p to the pages before it and to the head. It gives p a watermark if it states none.
func (r *Route) check(p *Page) error {
	at, count, last := r.From, r.Head.Count(), r.Head.LastPage
	switch {
	case p.Number != at.Page:
		return fmt.Errorf("the file holds page %d", p.Number)
	case at.Position >= 0 && p.First != at.Position:
		return fmt.Errorf("it starts at position %d, but the page before ends at %d", p.First, at.Position)
	case at.Position >= 0 && p.Chains[0] != at.Chain:
		return errors.New("its chain does not continue that of the page before")
	case p.Number < last && p.End() >= count,
		p.Number == last && (p.First >= max(count, 1) || p.Frozen && p.End() < count):
		return fmt.Errorf("it holds positions %d to %d, which does not fit the head's count of %d", p.First, p.End()-1, count)
	case !Agree(p.Span, r.Head.Span):
		return errors.New("its chain does not lead to the head's")
	}
	head := r.Head.Span // a copy, since others may be reading the head
	if err := cmp.Or(p.Follow(head), p.Follow(r.behind)); err != nil {
		return err
	}
	if err := head.Follow(p.Span); err != nil {
		return fmt.Errorf("it contradicts the head, whose %w", err)
	}
	return nil
}

// Agree reports whether two spans have the same chain where they overlap.
// Spans that do not overlap agree.
func Agree(a, b wire.Span) bool {
	position := min(a.End(), b.End())
	x, inA := a.ChainAt(position)
	y, inB := b.ChainAt(position)
	return !inA || !inB || x == y
}
