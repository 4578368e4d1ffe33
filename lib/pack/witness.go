package pack

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/internal/index"
	"github.com/rsas-feed/rsas/lib/wire"
)

// witness is what the cache saw this machine write to a site. It lives outside
// the site, so restoring a backup does not turn it back too.
type witness struct {
	// FirstKey tells publications apart that have used one directory.
	FirstKey  string     `json:"first_key"`
	Rotations int        `json:"rotations"`
	Count     int64      `json:"count"`
	Chain     wire.Chain `json:"chain"`
}

func witnessOf(e *edition) witness {
	first := e.key
	if len(e.head.FormerKeys) > 0 {
		first = e.head.FormerKeys[0]
	}
	return witness{first.Value(), len(e.head.FormerKeys), e.head.Count(), e.head.Chain()}
}

func (p *Publisher) witnessPath() string {
	return filepath.Join(index.SiteCache(p.Cache, p.Site), "written.json")
}

// checkWitness refuses to extend a site that has gone back in time.
func (p *Publisher) checkWitness(e *edition) error {
	if p.Cache == "" || p.Force {
		return nil
	}
	var was witness
	data, _ := os.ReadFile(p.witnessPath())
	readable := json.Unmarshal(data, &was) == nil
	now := witnessOf(e)
	chain, known := e.head.ChainAt(was.Count)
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
	return diag.Hint(fmt.Errorf("%s %s; extending a restored backup would fork history", p.Site, fault),
		"bring it up to date with rsas-verify --pin KEY --mirror %s LIVE_URL; use --force only if the lost part was never served", p.Site)
}

func (p *Publisher) saveWitness(e *edition) {
	if p.Cache == "" {
		return
	}
	data, err := json.Marshal(witnessOf(e))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(p.witnessPath()), 0o700)
	}
	if err == nil {
		err = durable.WriteFile(p.witnessPath(), data)
	}
	if err != nil {
		p.Log.Warnf("cannot write the cache, so a restored backup would go unnoticed: %v", err)
	}
}
