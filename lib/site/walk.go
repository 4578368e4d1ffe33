package site

import (
	"errors"
	"fmt"
	"io/fs"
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
	return walk(r, signedBy(r.Ring), work, visit)
}

// NoWork is the work of a walk that only visits.
func NoWork(*Page) (struct{}, error) { return struct{}{}, nil }

// WalkUnverified is [Walk] for one's own site: it checks no signature.
func WalkUnverified[T any](r Route, work func(*Page) (T, error), visit func(*Page, T) error) error {
	r.Audit = false
	return walk(r, decode, work, visit)
}

func walk[T any](r Route, decode decoder, work func(*Page) (T, error), visit func(*Page, T) error) error {
	err := walkAhead(&r, openAhead, decode, work, visit)
	if errors.Is(err, ErrCrowded) {
		err = walkAhead(&r, 1, decode, work, visit)
	}
	return err
}

// walkAhead opens up to ahead pages at once, and moves r.From past each that it has visited.
func walkAhead[T any](r *Route, ahead int, decode decoder, work func(*Page) (T, error),
	visit func(*Page, T) error) error {
	files := openFiles{store: r.Store}
	defer files.close()
	first := r.From.Page
	type step struct {
		number int64
		size   int64
		page   *Page
		value  T
		err    error
	}
	numbers := func(yield func(int64) bool) {
		for n := first; n <= r.Last; n++ {
			if !yield(n) {
				return
			}
		}
	}
	// Opening runs well ahead, to hide latency. Parsing is bounded by bytes.
	opened := ordered.Map(numbers, ahead, func(n int64) step {
		size, err := files.open(n)
		return step{number: n, size: size, err: err}
	})
	weight := func(s step) int64 { return max(s.size, pageWeight) }
	budget := int64(min(2*runtime.GOMAXPROCS(0)+1, 16) * pageWeight)

	for s := range ordered.Weighted(opened, budget, weight, func(s step) step {
		if s.err == nil {
			s.page, s.err = r.read(files.take(s.number), decode)
		}
		if s.err == nil {
			s.value, s.err = work(s.page)
		}
		return s
	}) {
		if s.err == nil {
			s.err = r.check(r.From, s.page)
		}
		if s.err == nil {
			s.err = r.follow(s.page)
		}
		if s.err != nil {
			return &PageError{s.number, s.err}
		}
		if err := visit(s.page, s.value); err != nil {
			return err
		}
		at := s.page.Next()
		r.From = at
		if !s.page.Frozen && (s.number < r.Last || at.Position < r.Head.Count()) {
			return &PageError{s.number, diag.Unavailable.Errorf("an old copy, which ends at position %d of %d", at.Position,
				r.Head.Count())}
		}
	}
	return nil
}

// openFiles holds the pages that a walk has opened and not yet read.
type openFiles struct {
	store   Store
	files   sync.Map     // by number
	opening sync.RWMutex // each open holds it for reading
	closed  bool
}

func (o *openFiles) open(page int64) (size int64, err error) {
	o.opening.RLock()
	defer o.opening.RUnlock()
	if o.closed {
		return 0, fs.ErrClosed
	}
	f, err := o.store.Open(wire.PagePath(page), wire.MaxPageBytes)
	if err != nil {
		return 0, err
	}
	o.files.Store(page, f)
	return f.Size(), nil
}

// take returns an open page, for the caller to close.
func (o *openFiles) take(page int64) File {
	f, _ := o.files.LoadAndDelete(page)
	return f.(File)
}

// close waits for the pages that are being opened, and closes all that were not taken.
func (o *openFiles) close() {
	o.opening.Lock()
	defer o.opening.Unlock()
	o.closed = true
	for _, f := range o.files.Range {
		_ = f.(File).Close()
	}
}

func (r *Route) read(f File, decode decoder) (*Page, error) {
	raw, err := load(f, wire.MaxPageBytes)
	if err != nil {
		return nil, err
	}
	d, err := decode(raw)
	if err != nil {
		return nil, err
	}
	p, err := wire.ParsePage(d.Object)
	if err == nil && r.Audit {
		err = verifyRecords(d, r.Ring, func(i int) int64 { return p.First + int64(i) })
	}
	return &Page{p, d}, err
}

func (r *Route) check(at Mark, p *Page) error {
	count, last := r.Head.Count(), r.Head.LastPage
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
	return nil
}

// follow checks the watermarks of p and the head against the records before
// them, and gives p its watermark if it states none.
func (r *Route) follow(p *Page) error {
	if err := p.Follow(r.Head.Span); err != nil {
		return err
	}
	if r.behind.Chains != nil {
		if err := p.Follow(r.behind); err != nil {
			return err
		}
	}
	head := r.Head.Span // a copy: others may be reading the head
	if err := head.Follow(p.Span); err != nil {
		return fmt.Errorf("it contradicts the head, whose %w", err)
	}
	r.behind = p.Span.Next()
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
