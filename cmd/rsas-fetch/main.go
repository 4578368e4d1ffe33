// Rsas-fetch polls the feeds in a registry and prints their items.
package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch"
	"github.com/rsas-feed/rsas/lib/registry"
)

const help = `Usage:
  rsas-fetch [--report FILE] [--only ID] [--shard I/N] [--jobs N] [--force] REGISTRY
  rsas-fetch --check REGISTRY
  rsas-fetch --from-opml FILE

Polls the RSS, Atom and JSON feeds in REGISTRY and prints each current item as
a line of JSON. A source that is not due, unchanged or failing is printed from
the cache. REGISTRY is TOML:

  contact = "https://example.org/about"
  [[source]]
  id = "go-blog"
  url = "https://go.dev/blog/feed.atom"

Example:
  rsas-fetch feeds.toml | jq -r .title
`

func main() { os.Exit(cli.Run("rsas-fetch", help, run, cli.ThisProcess())) }

func run(c *cli.Command) error {
	cli.KeepMemoryUnder(230)
	o := fetch.Options{Log: c.Log}
	c.StringVar(&o.Report, "report", "", "write each source's status, timing and error to `FILE`")
	c.StringArrayVar(&o.Only, "only", nil, "poll only the source `ID` (may be repeated)")
	shard := c.String("shard", "", "poll only part `I/N` of the registry, split by host; I counts from 1")
	c.IntVar(&o.Jobs, "jobs", fetch.DefaultJobs, "make at most `N` requests at once")
	c.BoolVar(&o.Force, "force", false, "poll sources that are not due; Retry-After still holds")
	check := c.Bool("check", false, "check the registry offline and exit")
	opml := c.String("from-opml", "", "print registry entries for the feeds in an OPML `FILE`")
	cache := c.CacheFlag()
	if err := c.ParseArgs(1); err != nil {
		return err
	}
	polling := []string{"report", "only", "shard", "jobs", "force"}
	err := cmp.Or(c.Exclude("check", polling...), c.Exclude("from-opml", append(polling, "check")...))
	switch {
	case err != nil:
		return err
	case *opml != "" && c.NArg() > 0:
		return c.Usagef("--from-opml takes no registry; append its output to one")
	case *opml != "":
		return fetch.FromOPML(*opml, c.Out, c.Log)
	case c.NArg() == 0:
		return c.Usagef("no registry was given")
	case o.Jobs < 1:
		return c.Usagef("--jobs must be at least 1")
	case *shard != "":
		if o.Shard, err = fetch.ParseShard(*shard); err != nil {
			return c.Usagef("--shard: %v", err)
		}
	}

	reg, err := registry.Load(c.Arg(0))
	if faults, ok := errors.AsType[registry.Faults](err); ok {
		for _, fault := range faults {
			c.PrintError(fault)
		}
		return diag.Usage.Errorf("%s has %s; nothing was fetched", c.Arg(0), diag.Count(len(faults), "error"))
	} else if err != nil {
		return err
	}
	if *check {
		return checkRegistry(c, reg)
	}
	o.Cache = cache()
	return fetch.Run(reg, o, c.Out)
}

func checkRegistry(c *cli.Command, reg *registry.Registry) error {
	for _, warning := range reg.Doubts() {
		c.Log.Warnf("%s", warning)
	}
	c.Log.Notef("%s is valid: %s", c.Arg(0), diag.Count(len(reg.Sources), "source"))
	return nil
}
