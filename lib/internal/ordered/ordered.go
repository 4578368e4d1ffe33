// Package ordered runs work in parallel and yields the results in input order,
// holding only a bounded amount at once.
package ordered

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Map yields f of each input, with at most n calls started and not yet consumed.
func Map[In, Out any](in iter.Seq[In], n int, f func(In) Out) iter.Seq[Out] {
	return Weighted(in, int64(n), func(In) int64 { return 1 }, f)
}

// Weighted is like [Map], but bounds the total weight of the inputs that are
// started and not yet consumed. An input heavier than the budget runs alone.
//
// If the consumer stops early, running calls of f are waited for. The input
// sequence is not, since it may be blocked reading a pipe.
func Weighted[In, Out any](in iter.Seq[In], budget int64, weight func(In) int64, f func(In) Out) iter.Seq[Out] {
	type job struct {
		weight int64
		result chan Out
	}
	return func(yield func(Out) bool) {
		ctx, cancel := context.WithCancel(context.Background())
		room := semaphore.NewWeighted(budget)
		jobs := make(chan job, min(budget, 1024))
		var running sync.RWMutex // each call of f holds it for reading
		defer running.Unlock()
		defer running.Lock()
		defer cancel()

		go func() {
			defer close(jobs)
			for v := range in {
				j := job{min(max(weight(v), 1), budget), make(chan Out, 1)}
				if room.Acquire(ctx, j.weight) != nil {
					return
				}
				go func() {
					running.RLock()
					defer running.RUnlock()
					if ctx.Err() == nil {
						j.result <- f(v)
					}
				}()
				select {
				case jobs <- j:
				case <-ctx.Done():
					return
				}
			}
		}()
		for j := range jobs {
			if !yield(<-j.result) {
				return
			}
			room.Release(j.weight)
		}
	}
}
