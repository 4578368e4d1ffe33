package pack

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/sitewrite"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

// signBytes is about how much is handed to the signer at once.
const signBytes = 4 << 20

// update is the next state of a site, not yet written.
type update struct {
	key  keys.Public
	head *wire.Head
	last *wire.Page // the archive's last page before the update
	// pages yields those that change, and brings head up to date as it goes.
	pages     iter.Seq2[*wire.Page, error]
	discovery *wire.Discovery
	sources   *wire.Sources // nil if the site has none
	// rotating puts the head in place first, so that no file is ever signed
	// by a key that the head does not know.
	rotating bool
	// written is what this machine remembers of the publication.
	written written
}

func (p *Publisher) newUpdate(head *wire.Head, key keys.Public, last *wire.Page) *update {
	head.GeneratedAt, head.Cadence = wire.Ceil(p.now()), cmp.Or(p.Cadence, head.Cadence)
	return &update{key: key, head: head, last: last, pages: func(func(*wire.Page, error) bool) {}}
}

// extend lays records out in pages, from the last one on.
func (u *update) extend(records iter.Seq2[[]byte, error]) iter.Seq2[*wire.Page, error] {
	return func(yield func(*wire.Page, error) bool) {
		page := &wire.Page{Span: u.last.Cut(0, u.last.End()), Number: u.last.Number, Frozen: u.last.Frozen}
		finish := func() bool {
			u.head.Span, u.head.LastPage = u.head.Slide(page.Span), page.Number
			return yield(page, nil)
		}
		for record, err := range records {
			if err != nil {
				yield(nil, err)
				return
			}
			if page.Frozen {
				page = &wire.Page{Span: wire.NewSpan(page.End(), page.Chain()), Number: page.Number + 1}
			}
			page.Append(wire.Record{Bytes: record})
			page.Frozen = len(page.Records) >= u.discovery.PageSize
			if page.Frozen && !finish() {
				return
			}
		}
		if page.End() > u.head.Count() {
			finish()
		}
	}
}

// write signs and stages every file that changes, and then commits them.
func (p *Publisher) write(u *update) error {
	batch := &durable.Batch{Root: string(p.Site), Fault: p.Fault}
	defer batch.Discard()
	err := u.stage(&stager{batch: batch, signer: p.Signer, kid: u.key.Kid}, p.Log)
	if err == nil {
		err = batch.Commit()
	}
	if err != nil {
		return diag.Hint(fmt.Errorf("writing %s: %w", p.Site, err),
			"the site is still valid; fix the cause and run the same command again")
	}
	p.saveWritten(u)
	return nil
}

// stage gives the files in the order in which they are to be put in place. The
// sources follow the pages, so that they never tell of a poll whose records are not there.
func (u *update) stage(s *stager, log *diag.Log) error {
	if u.rotating {
		s.add(wire.HeadPath, u.head, wire.MaxHeadBytes)
	}
	for page, err := range u.pages {
		if err := cmp.Or(err, s.err); err != nil {
			return err
		}
		s.add(wire.PagePath(page.Number), page, wire.MaxPageBytes)
		log.Progress("writing record", page.End(), 0)
	}
	if u.sources != nil {
		u.healSources()
		s.add(wire.SourcesPath, u.sources, wire.MaxPageBytes)
	}
	u.discovery.SetKeys(u.key, u.head.FormerKeys)
	s.add(wire.DiscoveryPath, u.discovery, wire.MaxPageBytes)
	if err := s.flush(); err != nil {
		return err
	}

	for i, r := range u.head.Records { // the landing page shows these
		if r.ID == "" {
			u.head.Records[i] = reparse(r.Bytes)
		}
	}
	if err := sitewrite.StageUnsigned(s.batch, u.head, u.key, u.discovery, u.sources); err != nil {
		return err
	}
	if !u.rotating {
		s.add(wire.HeadPath, u.head, wire.MaxHeadBytes)
	}
	return s.flush()
}

type document interface {
	SigningInput(kid string) (wire.SigningInput, error)
}

// stager signs documents a few at a time and stages them. After its first
// fault it does nothing more.
type stager struct {
	batch  *durable.Batch
	signer Signer
	kid    string
	err    error

	files  []file
	inputs []wire.SigningInput // one for each file
	size   int
}

type file struct {
	path  string
	limit int
}

func (s *stager) add(path string, d document, limit int) {
	in, err := d.SigningInput(s.kid)
	if err != nil {
		s.err = cmp.Or(s.err, fmt.Errorf("%s: %w", path, err))
	}
	s.files = append(s.files, file{path, limit})
	s.inputs = append(s.inputs, in)
	s.size += len(in.Bytes)
	if s.size >= signBytes {
		s.err = s.flush()
	}
}

func (s *stager) flush() error {
	files, inputs := s.files, s.inputs
	s.files, s.inputs, s.size = nil, nil, 0
	if s.err != nil || len(files) == 0 {
		return s.err
	}
	signed, err := s.signer.Sign(inputs)
	if err != nil {
		return err
	}
	for i, f := range files {
		if len(signed[i]) >= f.limit {
			return fmt.Errorf("%s would be larger than the limit of %d MiB", f.path, f.limit>>20)
		}
		if err := sitewrite.StageChanged(s.batch, f.path, append(signed[i], '\n')); err != nil {
			return err
		}
	}
	return nil
}
