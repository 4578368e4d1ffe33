package pack

import (
	"fmt"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/wire"
)

const maxWarnings = 1000

// admission is which offers the archive can take.
type admission struct {
	outgrown bool // the offers were minted against a smaller archive
	accepted []bool
	warnings []string
	unlisted int // warnings past maxWarnings
}

// admit accepts each offer that is the next revision of its id.
func admit(in *input, x *index.Index, outgrown bool) (*admission, error) {
	a := &admission{outgrown: outgrown, accepted: make([]bool, in.count)}
	type place struct{ at, size int64 }
	taken := map[identity.Handle]place{} // the last accepted offer of each id that may come again
	return a, in.each(func(i int64, o *offer) (err error) {
		var latest wire.Record
		if before, ok := taken[o.Handle]; ok {
			data, err := in.offers.Bytes(before.at, before.size)
			if err != nil {
				return err
			}
			latest = reparse(data)
		} else if known := x.Item(o.Handle); known != nil {
			latest = *known.Latest()
		}
		a.accepted[i], err = a.judge(o, &latest)
		if a.accepted[i] && in.repeated[o.Handle] {
			taken[o.Handle] = place{o.at, int64(o.Size)}
		}
		return err
	})
}

// judge reports whether an offer can follow latest, which is zero for a new id.
func (a *admission) judge(o *offer, latest *wire.Record) (bool, error) {
	if isNew := latest.Rev == 0 && o.Rev == 1 && !o.Withdrawn; isNew && !a.outgrown {
		return true, nil
	}
	r := reparse(o.bytes)
	next := r.Rev == latest.Rev+1
	switch {
	case r.Withdrawn && !latest.Withdrawn && (!next || r.Source != latest.Source):
		err := fmt.Errorf("line %d: the withdrawal of %s is revision %d, but the archive is at revision %d",
			o.Line, r.ID, r.Rev, latest.Rev)
		return false, diag.Mark(err, ErrLateWithdrawal)
	case r.Rev < latest.Rev, r.Rev == latest.Rev && r.SameContent(latest): // it is being given again
	case a.outgrown:
		return false, fmt.Errorf("line %d: %w", o.Line, ErrOutgrown)
	case next && !latest.Withdrawn && r.Source == latest.Source:
		return true, nil
	case latest.Withdrawn:
		a.skip(o, "revision %d of %s, which is withdrawn", r.Rev, r.ID)
	case next:
		a.skip(o, "%s, whose id belongs to source %q", r.ID, latest.Source)
	default:
		a.skip(o, "revision %d of %s, as the next is %d; mint it again", r.Rev, r.ID, latest.Rev+1)
	}
	return false, nil
}

func (a *admission) skip(o *offer, format string, args ...any) {
	if len(a.warnings) == maxWarnings {
		a.unlisted++
		return
	}
	a.warnings = append(a.warnings, fmt.Sprintf("line %d: skipped %s", o.Line, fmt.Sprintf(format, args...)))
}

func (a *admission) warn(log *diag.Log) {
	for _, warning := range a.warnings {
		log.Warnf("%s", warning)
	}
	if a.unlisted > 0 {
		log.Warnf("skipped %s for reasons like these", diag.Count(a.unlisted, "more record"))
	}
}
