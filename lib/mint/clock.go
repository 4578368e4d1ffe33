package mint

import (
	"time"

	"github.com/rsas-feed/rsas/lib/wire"
)

// clock tells from the archive and the input alone which revisions were observed while the machine's clock was ahead.
// Their times would otherwise hold back corrections until they came true.
type clock struct {
	signed    wire.Time // the head's time
	published wire.Time // the latest date that a feed gave one of the head's records
}

func clockOf(signed wire.Time, recent []wire.Record) clock {
	c := clock{signed: signed}
	for _, r := range recent {
		c.published = wire.Later(c.published, r.PublishedAt)
	}
	return c
}

// wasAhead reports a time after the head's own: the head has been signed again since the clock was set right.
func (c clock) wasAhead(t wire.Time) bool { return t.Ahead(c.signed.Std()) }

// seemsAhead is for the first run after that, when the head is ahead too. It reports a time that is months after the
// newest poll, unless the feeds' own dates show that it is the poll that is old.
func (c clock) seemsAhead(t, newest wire.Time) bool {
	const day = 24 * time.Hour
	return t.Sub(newest) > 180*day && c.published.Sub(newest) < day
}
