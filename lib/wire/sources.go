package wire

import (
	"errors"
	"fmt"
)

// Status says whether a source is alive.
type Status string

// The statuses of a source.
const (
	OK       Status = "ok"
	Failing  Status = "failing"
	Gone     Status = "gone"
	Disabled Status = "disabled"
	Removed  Status = "removed"
)

// Source is the public state of one feed.
type Source struct {
	ID            string   `json:"id"`
	Name          string   `json:"name,omitzero"`
	FeedURL       string   `json:"feed_url,omitzero"`
	Tags          []string `json:"tags,omitempty"`
	Status        Status   `json:"status"`
	LastSuccessAt Time     `json:"last_success_at,omitzero"`
	LastGapAt     Time     `json:"last_gap_at,omitzero"`
	LastItemAt    Time     `json:"last_item_at,omitzero"`
	// Held is the number of polls that wait for the curator.
	Held int `json:"held,omitzero"`
}

// Check fails unless s has an id, a known status and no negative count.
func (s *Source) Check() error {
	if s.ID == "" {
		return errors.New(`a source has no "id"`)
	}
	if s.Held < 0 {
		return fmt.Errorf(`source %.80q has a negative "held"`, s.ID)
	}
	switch s.Status {
	case OK, Failing, Gone, Disabled, Removed:
		return nil
	}
	return fmt.Errorf("source %.80q has the unknown status %.40q", s.ID, s.Status)
}

// Sources says which of a publication's feeds are alive.
type Sources struct {
	GeneratedAt Time     `json:"generated_at"`
	Sources     []Source `json:"sources"`
}

// ParseSources reads a sources document.
func ParseSources(o Object) (*Sources, error) {
	f := open(o, TypeSources)
	s := new(Sources)
	f.parse("generated_at", required, &s.GeneratedAt)
	f.list("sources", required, &s.Sources)
	for i := 0; f.err == nil && i < len(s.Sources); i++ {
		f.err = s.Sources[i].Check()
	}
	return s, f.err
}

// SigningInput returns what the key named kid is to sign.
func (s *Sources) SigningInput(kid string) (SigningInput, error) {
	return signingInputOf(kid, struct {
		Envelope
		*Sources
	}{Envelope{Version, TypeSources}, s})
}
