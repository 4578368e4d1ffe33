package fetch

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rsas-feed/rsas/lib/fetch/internal/outbox"
)

// commitEvery is the longest that a poll waits to be put in the outbox with others.
const commitEvery = 2 * time.Second

// start begins the polls of each host, with the source that has waited longest.
func (r *run) start(ctx context.Context, polls []*poll, into *outbox.Run) {
	var hosts []string // in registry order, so that the output can flow
	queues := map[string][]*poll{}
	for _, p := range polls {
		p.into = into
		host := p.source.Host()
		if queues[host] == nil {
			hosts = append(hosts, host)
		}
		queues[host] = append(queues[host], p)
	}
	var finished atomic.Int64
	var polling sync.WaitGroup
	polling.Add(len(polls))
	staged := make(chan *poll, len(polls))
	for _, host := range hosts {
		queue := queues[host]
		slices.SortStableFunc(queue, func(a, b *poll) int { return a.asked.QueuedAt.Compare(b.asked.QueuedAt) })
		go func() {
			for _, p := range queue {
				admitted := make(chan struct{})
				go func() {
					defer polling.Done()
					p.do(ctx, sync.OnceFunc(func() { close(admitted) }))
					r.Log.Progress("polled source", finished.Add(1), int64(len(polls)))
					if p.staged {
						staged <- p
					} else if ctx.Err() == nil {
						p.finish()
					}
				}()
				<-admitted
			}
		}()
	}
	go func() {
		polling.Wait()
		close(staged)
	}()
	go commit(staged, into)
}

// commit puts polls in place, many at a time, and only then lets their sources' states move on.
func commit(staged <-chan *poll, into *outbox.Run) {
	for first := range staged {
		batch := append(gather(staged), first)
		err := cannotKeep(into.Commit())
		for _, p := range batch {
			if err != nil {
				p.state, p.unstored, p.unkept = p.saved, nil, err
			}
			go p.compute(context.Background(), p.finish)
		}
	}
}

// gather returns the polls that come in the next commitEvery, or until there are no more.
func gather(staged <-chan *poll) (batch []*poll) {
	deadline := time.After(commitEvery)
	for {
		select {
		case p, more := <-staged:
			if !more {
				return batch
			}
			batch = append(batch, p)
		case <-deadline:
			return batch
		}
	}
}

// compute runs work that needs a core and memory, a few at a time.
func (r *run) compute(ctx context.Context, work func()) {
	r.cores <- struct{}{}
	defer func() { <-r.cores }()
	if ctx.Err() == nil {
		work()
	}
}
