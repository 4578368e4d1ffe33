package wire

import "slices"

// Span is a run of consecutive records, as a page or the head holds them.
type Span struct {
	// First is the position of the first record.
	First int64
	// Records are oldest first.
	Records []Record
	// Chains[i] is the chain before Records[i]; the last is the chain after all.
	Chains []Chain
	// Watermark is that of the records before First.
	Watermark Watermark
}

// NewSpan returns an empty span at a position, where the chain is prev. Its
// watermark is known only at position 0, so start a next page with [Span.Next].
func NewSpan(first int64, prev Chain) Span {
	return Span{First: first, Chains: []Chain{prev}, Watermark: Watermark{all: first == 0}}
}

// Next returns the empty span that starts where s ends.
func (s Span) Next() Span {
	return Span{First: s.End(), Chains: []Chain{s.Chain()}, Watermark: s.Watermark.after(s.Records)}
}

// Append adds signed records to the end. A record needs only its Bytes, but
// giving its ObservedAt too saves reading it from them.
func (s *Span) Append(records ...Record) {
	s.Records = slices.Grow(s.Records, len(records))
	s.Chains = slices.Grow(s.Chains, len(records))
	for _, r := range records {
		if r.ObservedAt.IsZero() {
			o, _ := ParseObject(r.Bytes)
			_ = r.ObservedAt.UnmarshalText([]byte(o.Text("observed_at")))
		}
		s.Records = append(s.Records, r)
		s.Chains = append(s.Chains, s.Chain().Next(r.Bytes))
	}
}

// End returns the position after the last record.
func (s Span) End() int64 { return s.First + int64(len(s.Records)) }

// Chain returns the chain after the last record.
func (s Span) Chain() Chain { return s.Chains[len(s.Chains)-1] }

// ChainAt returns the chain before a position, if the span reaches it.
func (s Span) ChainAt(position int64) (Chain, bool) {
	if position < s.First || position > s.End() {
		return Chain{}, false
	}
	return s.Chains[position-s.First], true
}

// Cut returns the part of the span between two positions.
func (s Span) Cut(from, to int64) Span {
	n := int64(len(s.Records))
	j := min(max(to-s.First, 0), n)
	i := min(max(from-s.First, 0), j)
	return Span{s.First + i, s.Records[i:j:j], s.Chains[i : j+1 : j+1], s.Watermark.after(s.Records[:i])}
}

// Slide returns the records that a head would hold once the archive has grown
// from the end of s to the end of next, which must not start after s ends.
func (s Span) Slide(next Span) Span {
	next = next.Cut(s.End(), next.End())
	s.Records = slices.Concat(s.Records, next.Records)
	s.Chains = slices.Concat(s.Chains, next.Chains[1:])
	return s.Cut(s.End()-HeadRecords, s.End())
}

// spanMembers are the members that a page and the head share.
type spanMembers struct {
	Records        [0]Record `json:"records"` // which [withRecords] fills
	PrevChain      Chain     `json:"prev_chain"`
	Chain          Chain     `json:"chain"`
	PrevObservedAt *Time     `json:"prev_observed_at,omitempty"` // omitzero would drop the year 1
}

func (s Span) members() spanMembers {
	m := spanMembers{PrevChain: s.Chains[0], Chain: s.Chain()}
	if s.Watermark.all && s.Watermark.some {
		m.PrevObservedAt = &s.Watermark.latest
	}
	return m
}

// span checks records, oldest first, against "prev_chain" and "chain".
func (f *fields) span(first int64, records []Record) Span {
	var prev, last Chain
	f.parse("prev_chain", required, &prev)
	f.parse("chain", required, &last)
	s := NewSpan(first, prev)
	if f.get("prev_observed_at", optional) != nil {
		f.check(first > 0, `"prev_observed_at" is given at position 0`)
		s.Watermark = Watermark{some: true, all: true}
		f.parse("prev_observed_at", required, &s.Watermark.latest)
	}
	s.Append(records...)
	f.check(first > 0 || prev == Chain{}, `"prev_chain" is not zero at position 0`)
	f.check(s.Chain() == last, `the records do not hash to "chain"`)
	return s
}
