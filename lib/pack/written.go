package pack

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// written is how far this machine has taken one publication. It lives in the
// cache, so restoring a backup of the site does not turn it back too.
//
// A publication is known by its first key. But people make several under one
// key, for staging and tests, so each memory is filed under the directory that
// was last written. A site in a directory that has none is held to the memories
// that could be its own, and then takes over the one that it continues.
type written struct {
	FirstKey  string     `json:"first_key"`
	Rotations int        `json:"rotations"`
	Count     int64      `json:"count"`
	Chain     wire.Chain `json:"chain"`
	// Origin is the chain after the first record, which most publications under one key differ in.
	Origin wire.Chain `json:"origin,omitzero"`
	Dir    string     `json:"dir,omitzero"`
	// Late is set if the publication is older than the cache. So may others be, that the cache has yet to meet.
	Late bool `json:"late,omitzero"`
	Leap leap `json:"leap,omitzero"`

	file string // that it was read from
}

func (u *update) firstKey() string {
	if len(u.head.FormerKeys) > 0 {
		return u.head.FormerKeys[0].Value()
	}
	return u.key.Value()
}

// chainAt returns the site's chain at a position, or zero if it is out of reach.
func (p *Publisher) chainAt(u *update, position int64) wire.Chain {
	chain, ok := u.head.ChainAt(position)
	if ok || position == 0 || position > u.head.Count() {
		return chain
	}
	number := (position - 1) / int64(u.discovery.PageSize)
	if page, _, err := site.ReadUnverifiedAs(p.Site, wire.PagePath(number), wire.ParsePage); err == nil {
		chain, _ = page.ChainAt(position)
	}
	return chain
}

// recall returns the memories under u's first key that are filed under the
// site's directory, and those that are not.
func (p *Publisher) recall(u *update) (here, elsewhere []written) {
	if p.Cache == "" {
		return nil, nil
	}
	own := index.SiteCache(p.Cache, p.Site)
	root := filepath.Dir(own)
	names, _ := fs.Glob(os.DirFS(root), "*/written*.json")
	for _, name := range names {
		w := written{file: filepath.Join(root, name)}
		data, _ := os.ReadFile(w.file)
		err := json.Unmarshal(data, &w)
		switch {
		case err != nil || w.FirstKey != u.firstKey():
		case filepath.Dir(w.file) == own:
			here = append(here, w)
		default:
			elsewhere = append(elsewhere, w)
		}
	}
	return here, elsewhere
}

// related picks the memories that could be of this site: those with its first
// record. Failing that, it may have grown from the empty start of any.
func (p *Publisher) related(u *update, all []written) []written {
	if u.head.Count() == 0 || len(all) == 0 {
		return all
	}
	origin := p.chainAt(u, 1)
	same := slices.DeleteFunc(slices.Clone(all), func(w written) bool { return w.Origin != origin })
	if len(same) > 0 {
		return same
	}
	return slices.DeleteFunc(all, func(w written) bool { return w.Late })
}

// checkWritten finds the memory that the site continues, and refuses a site
// that has gone back in time.
func (p *Publisher) checkWritten(u *update) error {
	memories, elsewhere := p.recall(u)
	if len(memories) == 0 {
		memories = p.related(u, elsewhere)
	}
	u.written = written{Late: true}
	var refusal error
	for _, w := range memories {
		err := p.checkContinues(u, w)
		switch {
		case err != nil:
			refusal = err
		case w.Dir != "" && !site.Dir(w.Dir).Has(wire.HeadPath): // the site was moved from there
			u.written = w
			return nil
		case w.Count >= u.written.Count:
			u.written = w
		}
	}
	if refusal == nil || !p.Force {
		return refusal
	}
	if len(memories) == 1 { // then there is no doubt which history is given up
		u.written = written{Late: memories[0].Late, file: memories[0].file}
	}
	return nil
}

func (p *Publisher) checkContinues(u *update, w written) error {
	where := "there"
	if w.Dir != p.Site.Real() {
		where = "in " + cmp.Or(w.Dir, "this publication")
	}
	var fault string
	switch {
	case u.head.Count() < w.Count:
		fault = fmt.Sprintf("holds %s, but this machine has written %d", diag.Count(u.head.Count(), "record"), w.Count)
	case len(u.head.FormerKeys) < w.Rotations:
		fault = "is from before a key rotation that this machine made"
	case p.chainAt(u, w.Count) != w.Chain:
		fault = fmt.Sprintf("does not hold the %s that this machine wrote", diag.Count(w.Count, "record"))
	default:
		return nil
	}
	return fmt.Errorf("%s %s %s; %w", p.Site, fault, where, ErrRestored)
}

// saveWritten files the memory of u, which is now in place, under the site's directory.
func (p *Publisher) saveWritten(u *update) {
	if p.Cache == "" {
		return
	}
	w := u.written
	w.FirstKey, w.Rotations, w.Dir = u.firstKey(), len(u.head.FormerKeys), p.Site.Real()
	w.Count, w.Chain = u.head.Count(), u.head.Chain()
	if w.Origin == (wire.Chain{}) {
		w.Origin = p.chainAt(u, 1)
	}
	name := fmt.Sprintf("written-%.8x.json", sha256.Sum256([]byte(w.FirstKey)))
	if err := w.moveTo(filepath.Join(index.SiteCache(p.Cache, p.Site), name)); err != nil {
		p.Log.Warnf("cannot write the cache, so a restored backup would go unnoticed: %v", err)
	}
}

// moveTo writes w to a file, and removes the one that it was read from if that is another.
func (w written) moveTo(file string) error {
	data, err := json.Marshal(w, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if old, _ := os.ReadFile(file); !bytes.Equal(old, data) {
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		}
		if err := durable.WriteFile(file, data); err != nil {
			return err
		}
	}
	if w.file == "" || w.file == file {
		return nil
	}
	return os.Remove(w.file)
}
