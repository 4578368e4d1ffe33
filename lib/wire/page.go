package wire

import "bytes"

// Page is one file of the archive.
type Page struct {
	Span
	Number int64
	Frozen bool
}

// ParsePage reads a page.
func ParsePage(o Object) (*Page, error) {
	f := open(o, TypePage)
	p := &Page{Number: f.integer("page", 0, maxInteger), Frozen: f.boolean("frozen", required)}
	p.Span = f.span(f.integer("first", 0, maxInteger), f.records())
	if prev := f.get("prev_archive", required); p.Number == 0 {
		f.check(prev != nil && prev.Value.Kind() == 'n', `"prev_archive" is not null on page zero`)
	} else {
		f.check(o.Text("prev_archive") == PageName(p.Number-1), `"prev_archive" does not name the page before this one`)
	}
	f.check(p.First >= p.Number && p.First <= p.Number*MaxPageSize, `"first" is impossible for this page number`)
	f.check(len(p.Records) > 0 || p.Number == 0 && !p.Frozen, "the page is empty")
	return p, f.err
}

// SigningInput returns what the key named kid is to sign.
func (p *Page) SigningInput(kid string) (SigningInput, error) {
	var prev *string
	if p.Number > 0 {
		prev = new(PageName(p.Number - 1))
	}
	return withRecords(kid, struct {
		Envelope
		spanMembers
		Page        int64   `json:"page"`
		First       int64   `json:"first"`
		PrevArchive *string `json:"prev_archive"`
		Frozen      bool    `json:"frozen"`
	}{Envelope{Version, TypePage}, p.members(), p.Number, p.First, prev, p.Frozen}, p.Records)
}

// LooksFrozen reports, without reading the records, whether a page in
// canonical form says that it is frozen. It proves nothing.
func LooksFrozen(page []byte) bool {
	return bytes.Contains(page[:min(len(page), 256)], []byte(`"frozen":true`))
}
