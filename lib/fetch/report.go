package fetch

import (
	"bufio"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/wire"
)

// ErrNoneAlive is the error of a run in which every source is failing.
var ErrNoneAlive = errors.New("no source's latest poll succeeded")

func writeReport(out io.Writer, polls []*poll, registrySize int) error {
	w := bufio.NewWriter(out)
	for _, p := range polls {
		if len(polls) < registrySize {
			p.report.PartOf = registrySize
		}
		line, err := json.Marshal(&p.report)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\n", line)
	}
	return w.Flush()
}

func (r *run) summarize(polls []*poll) error {
	items, waiting := 0, 0
	statuses := map[wire.Status]int{}
	for _, p := range polls {
		items += p.report.Items
		statuses[p.report.Status]++
		if !p.report.Polled && p.report.Status == wire.OK {
			waiting++
		}
		if p.source.Disabled && len(r.Only) > 0 && len(polls) > 1 {
			r.Log.Warnf("%s: this source is disabled", p.source.ID)
		}
	}
	failing := statuses[wire.Failing] + statuses[wire.Gone]
	switch {
	case statuses[wire.OK] > 0, failing == 0 && r.Shard.N > 0: // a shard may have nothing to do
		r.Log.Notef("%s from %s: %d ok (%d not due), %d failing, %d disabled", diag.Count(items, "item"),
			diag.Count(len(polls), "source"), statuses[wire.OK], waiting, failing, statuses[wire.Disabled])
		return nil
	case failing > 0:
		return fmt.Errorf("%w (%d failing), so no items were printed", ErrNoneAlive, failing)
	case len(polls) == 1:
		return diag.Hint(fmt.Errorf("the source %q is disabled", polls[0].source.ID), "remove its disabled = true")
	case len(r.Only) > 0:
		return diag.Hint(errors.New("each of these sources is disabled"), "remove disabled = true from one")
	}
	return diag.Hint(errors.New("every source is disabled"), "remove disabled = true from one")
}
