package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/keys"
)

const archiveLink = "archive/"

// Head commits to the whole archive and holds its latest records.
type Head struct {
	// Span ends at the archive's count.
	Span
	GeneratedAt Time
	Cadence     time.Duration
	// LastPage is the number in "current_archive".
	LastPage   int64
	FormerKeys []keys.Public
}

// Key is an entry of "former_keys", or of a discovery document's "keys".
type Key struct {
	Kid    string `json:"kid"`
	Key    string `json:"key"`
	Status string `json:"status,omitzero"`
}

// ParseHead reads a head.
func ParseHead(o Object) (*Head, error) {
	f := open(o, TypeHead)
	seconds := f.integer("cadence_seconds", 1, int64(MaxCadence/time.Second))
	h := &Head{Cadence: time.Duration(seconds) * time.Second}
	f.parse("generated_at", required, &h.GeneratedAt)

	count, records := f.integer("count", 0, maxInteger), f.records()
	f.check(int64(len(records)) == min(count, HeadRecords), `"records" does not hold the last 100 of "count" records`)
	slices.Reverse(records)
	h.Span = f.span(count-int64(len(records)), records)

	name, linked := strings.CutPrefix(f.text("current_archive", required), archiveLink)
	page, named := PageNumber(name)
	f.check(linked && named, `"current_archive" is not of the form archive/00000.json`)
	f.check(page < max(count, 1) && count <= (page+1)*MaxPageSize, `"count" is impossible for "current_archive"`)
	h.LastPage = page

	var former []struct { // and not Key, since "status" is an unknown member here
		Kid string `json:"kid"`
		Key string `json:"key"`
	}
	f.list("former_keys", optional, &former)
	kids := map[string]bool{o.Text("kid"): true}
	for _, k := range former {
		key, err := keys.NewPublic(k.Kid, k.Key)
		if err := cmp.Or(err, keys.CheckKid(k.Kid)); err != nil {
			f.fail("former_keys", fmt.Errorf("malformed: %w", err))
			break
		}
		f.check(!kids[k.Kid], `"former_keys" repeats a kid`)
		kids[k.Kid] = true
		h.FormerKeys = append(h.FormerKeys, key)
	}
	return h, f.err
}

// Count returns the number of records in the archive.
func (h *Head) Count() int64 { return h.End() }

// Retires reports whether key is one of the former keys.
func (h *Head) Retires(key keys.Public) bool { return slices.ContainsFunc(h.FormerKeys, key.Same) }

// SigningInput returns what the key named kid is to sign.
func (h *Head) SigningInput(kid string) (SigningInput, error) {
	newestFirst := slices.Clone(h.Records)
	slices.Reverse(newestFirst)
	return withRecords(kid, struct {
		Envelope
		spanMembers
		GeneratedAt    Time   `json:"generated_at"`
		CadenceSeconds int64  `json:"cadence_seconds"`
		Count          int64  `json:"count"`
		CurrentArchive string `json:"current_archive"`
		FormerKeys     []Key  `json:"former_keys,omitzero"`
	}{
		Envelope{Version, TypeHead}, h.members(), h.GeneratedAt, int64(h.Cadence / time.Second), h.Count(),
		archiveLink + PageName(h.LastPage), keyList(h.FormerKeys, ""),
	}, newestFirst)
}

func keyList(all []keys.Public, status string) []Key {
	var list []Key
	for _, k := range all {
		list = append(list, Key{k.Kid, k.Value(), status})
	}
	return list
}
