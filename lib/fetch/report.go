package fetch

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch/internal/outbox"
	"github.com/rsas-feed/rsas/lib/wire"
)

// ErrNoneAlive is the error of a run in which every source is failing.
var ErrNoneAlive = errors.New("no source's latest poll succeeded")

// conclude writes the report and the summary. Only a run that shows that polling
// works leaves its report in the outbox, so that a broken publisher goes stale.
func (r *run) conclude(polls []*poll, registrySize int, into *outbox.Run) error {
	var report bytes.Buffer
	var unkept error
	for _, p := range polls {
		if len(polls) < registrySize {
			p.report.PartOf = registrySize
		}
		if err := json.MarshalWrite(&report, &p.report); err != nil {
			return err
		}
		report.WriteByte('\n')
		unkept = cmp.Or(unkept, p.unkept)
	}
	if r.Report != nil {
		if _, err := r.Report.Write(report.Bytes()); err != nil {
			return err
		}
	}
	if err := r.summarize(polls); err != nil {
		return cmp.Or(unkept, err)
	}
	if into != nil {
		return cmp.Or(cannotKeep(into.CommitReport(report.Bytes())), unkept)
	}
	return unkept
}

func (r *run) summarize(polls []*poll) error {
	items, waiting, alive, example := 0, 0, false, ""
	statuses := map[wire.Status]int{}
	for _, p := range polls {
		items += p.report.Items
		statuses[p.report.Status]++
		alive = alive || p.alive()
		if example == "" && p.report.Error != "" {
			example = p.source.ID + ": " + p.report.Error
		}
		if !p.report.Polled && p.report.Status == wire.OK {
			waiting++
		}
		if p.source.Disabled && len(r.Only) > 0 && len(polls) > 1 {
			r.Log.Warnf("%s: this source is disabled", p.source.ID)
		}
	}
	failing := statuses[wire.Failing] + statuses[wire.Gone]
	switch {
	case alive, failing == 0 && r.Shard.N > 0: // a shard may have nothing to do
		r.Log.Notef("%s from %s: %d ok (%d not due), %d failing, %d disabled", diag.Count(items, "item"),
			diag.Count(len(polls), "source"), statuses[wire.OK], waiting, failing, statuses[wire.Disabled])
		return nil
	case failing > 0:
		return fmt.Errorf("%w (%d failing); %s", ErrNoneAlive, failing, example)
	case len(polls) == 1:
		return diag.Hint(fmt.Errorf("the source %q is disabled", polls[0].source.ID), "remove its disabled = true")
	case len(r.Only) > 0:
		return diag.Hint(errors.New("each of these sources is disabled"), "remove disabled = true from one")
	}
	return diag.Hint(errors.New("every source is disabled"), "remove disabled = true from one")
}
