package feed

import (
	"errors"

	"github.com/rsas-feed/rsas/lib/internal/item"
)

var errExpands = errors.New("the feed expands to more than twice its size, as when a long base address " +
	"or list of authors applies to every item; its publisher must fix it")

// budget is how many more bytes a document may cause to be made. Much in a feed
// is said once and applies to every item, so its size alone bounds nothing.
type budget int64

func newBudget(size int) *budget {
	b := budget(2*size + 1<<20)
	return &b
}

func (b *budget) spend(n int) error {
	*b -= budget(n)
	if *b < 0 {
		return errExpands
	}
	return nil
}

// spendOn pays for an item, whose first bytes are free.
func (b *budget) spendOn(c *item.Content) error {
	const free = 256
	return b.spend(c.Size() - free)
}
