package item

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Report is one line of rsas-fetch --report. Only its Source is ever published.
type Report struct {
	Type string `json:"type"`
	wire.Source
	// Polled is false if the source was not asked in this run.
	Polled     bool  `json:"polled"`
	HTTPStatus int   `json:"http_status,omitzero"`
	DurationMS int64 `json:"duration_ms"`
	Items      int   `json:"items"`
	Dropped    int   `json:"dropped"`
	// SetAside counts the current items on which a filter failed.
	SetAside int    `json:"set_aside,omitzero"`
	Error    string `json:"error,omitzero"`
	// MovedTo is where a permanent redirect led.
	MovedTo    string    `json:"moved_to,omitzero"`
	NextPollAt wire.Time `json:"next_poll_at,omitzero"`
	// DelayedBy names the header that puts the next poll off beyond the interval.
	DelayedBy string `json:"delayed_by,omitzero"`
	// PartOf is the size of the registry, if the run covered only part of it.
	PartOf int `json:"part_of,omitzero"`
}

// Listing is the public part of a report.
type Listing struct {
	Sources []wire.Source
	// Complete is set if every source of the registry is there.
	Complete bool
}

// ReadReport reads a report file, or several joined into one.
func ReadReport(path string) (*Listing, error) {
	l := new(Listing)
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		l.Sources, l.Complete, err = readReport(f)
	}
	if err != nil {
		return nil, diag.Hint(fmt.Errorf("reading report %s: %w", path, err), "give the report that rsas-fetch wrote")
	}
	return l, nil
}

func readReport(r io.Reader) (sources []wire.Source, complete bool, err error) {
	place, registrySize := map[string]int{}, 0
	err = ndjson.Process(r, func(lines []ndjson.Line) ([]Report, error) {
		reports := make([]Report, len(lines))
		for i, line := range lines {
			err := Unmarshal(line.Text, &reports[i])
			if err == nil {
				err = reports[i].Check()
			}
			if err != nil {
				return nil, line.Wrap(err)
			}
		}
		return reports, nil
	}, func(reports []Report) error {
		for _, r := range reports {
			if i, seen := place[r.ID]; seen {
				sources[i] = r.Source
			} else {
				place[r.ID] = len(sources)
				sources = append(sources, r.Source)
			}
			registrySize = max(registrySize, r.PartOf)
		}
		return nil
	})
	if err == nil && len(sources) == 0 {
		err = errors.New("it lists no sources")
	}
	return sources, len(sources) >= registrySize, err
}
