package pack

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Rotate retires the old key and signs the head with the Publisher's. It first
// checks every signature in the site, and writes to out what it endorsed.
func (p *Publisher) Rotate(old keys.Public, out io.Writer) error {
	unlock, err := p.lock()
	if err != nil {
		return err
	}
	defer unlock()

	next := p.Signer.Public()
	head, err := p.readHead(next)
	repeated := err == nil && head.Retires(old)
	if !repeated {
		head, err = p.readHead(old)
		if err != nil {
			return fmt.Errorf("checking the site against the old key: %w", err)
		}
		if err := checkFresh(next, append(slices.Clip(head.FormerKeys), head.Signer)); err != nil {
			return err
		}
	}
	if err := p.audit(head); err != nil {
		return p.Site.Damaged(err)
	}
	u, err := p.resume(head, nil)
	if err != nil {
		return err
	}
	if !repeated {
		u.key, u.head.FormerKeys = next, append(u.head.FormerKeys, head.Signer)
	}
	// The head goes first, so that no file is ever signed by a key that the head does not know.
	if err := u.write(u.stageHead, u.stagePage, u.stageOthers); err != nil {
		return err
	}
	p.Log.Notef("%s is now signed by key %s, which endorses count %d and chain %s; tell consumers to pin: %s",
		p.Site, u.key.Kid, u.head.Count(), u.head.Chain(), u.key)
	_, err = fmt.Fprintf(out, `{"type":"rotation","kid":%q,"key":%q,"count":%d,"chain":%q}`+"\n",
		u.key.Kid, u.key.Value(), u.head.Count(), u.head.Chain()) // none of which has a character to escape
	return err
}

func checkFresh(next keys.Public, used []keys.Public) error {
	var err error
	for _, k := range used {
		if k.Same(next) {
			err = fmt.Errorf("the new key has been used before, as %q", k.Kid)
		} else if k.Kid == next.Kid {
			err = fmt.Errorf("the kid %q has been used before", k.Kid)
		}
	}
	if next.Kid == "" {
		err = errors.New("the new key's pin has no kid")
	}
	return diag.Mark(err, ErrKeyUsed)
}

// audit checks the whole site as a consumer would, but forgives nothing.
func (p *Publisher) audit(head *site.Head) error {
	pins := wire.NewKeyring(head.Signer)
	_, last, err := p.Site.PageFiles()
	if err != nil {
		return err
	}
	if _, err := site.DecodeHead(head.Raw, pins); err != nil {
		return err
	}
	route := site.Route{Store: p.Site, Head: head, Last: max(last, head.LastPage), Ring: head.Ring(pins), Audit: true}
	return site.Walk(route, site.NoWork, func(page *site.Page, _ struct{}) error {
		p.Log.Progress("auditing record", page.End(), head.Count())
		return nil
	})
}
