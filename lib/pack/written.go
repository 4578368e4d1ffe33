package pack

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/wire"
)

// written is what the cache saw this machine write to a site. It lives outside
// the site, so restoring a backup does not turn it back too.
type written struct {
	// FirstKey tells publications apart that have used one directory.
	FirstKey  string     `json:"first_key"`
	Rotations int        `json:"rotations"`
	Count     int64      `json:"count"`
	Chain     wire.Chain `json:"chain"`
}

func writtenBy(u *update) written {
	first := u.key
	if len(u.head.FormerKeys) > 0 {
		first = u.head.FormerKeys[0]
	}
	return written{first.Value(), len(u.head.FormerKeys), u.head.Count(), u.head.Chain()}
}

func (p *Publisher) writtenPath() string {
	return filepath.Join(index.SiteCache(p.Cache, p.Site), "written.json")
}

// checkWritten refuses to extend a site that has gone back in time.
func (p *Publisher) checkWritten(u *update) error {
	if p.Cache == "" || p.Force {
		return nil
	}
	var was written
	data, _ := os.ReadFile(p.writtenPath())
	readable := json.Unmarshal(data, &was) == nil
	now := writtenBy(u)
	chain, known := u.head.ChainAt(was.Count)
	fault := ""
	switch {
	case !readable || was.FirstKey != now.FirstKey:
		return nil
	case now.Count < was.Count:
		fault = fmt.Sprintf("holds %d records, but this machine has written %d there", now.Count, was.Count)
	case now.Rotations < was.Rotations:
		fault = "is from before a key rotation that this machine made there"
	case known && chain != was.Chain:
		fault = fmt.Sprintf("does not hold the %d records that this machine wrote there", was.Count)
	default:
		return nil
	}
	return fmt.Errorf("%s %s; %w", p.Site, fault, ErrRestored)
}

func (p *Publisher) saveWritten(u *update) {
	if p.Cache == "" {
		return
	}
	data, err := json.Marshal(writtenBy(u))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(p.writtenPath()), 0o700)
	}
	if err == nil {
		err = durable.WriteFile(p.writtenPath(), data)
	}
	if err != nil {
		p.Log.Warnf("cannot write the cache, so a restored backup would go unnoticed: %v", err)
	}
}
