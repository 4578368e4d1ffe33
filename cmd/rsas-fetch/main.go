// Rsas-fetch polls the feeds in a registry and prints their items.
package main

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch"
	"github.com/rsas-feed/rsas/lib/registry"
)

const help = `Usage:
  rsas-fetch [--site DIR] [--report FILE] [--only ID] [--force] [flags] REGISTRY
  rsas-fetch URL
  rsas-fetch --check REGISTRY
  rsas-fetch --from-opml FILE

Polls the RSS, Atom and JSON feeds in REGISTRY and prints each current item as
a line of JSON. A source that is not due, unchanged or failing is printed from
the cache. Given a URL, it reads that one feed afresh. REGISTRY is TOML:

  contact = "https://example.org/about"
  [[source]]
  id = "go-blog"
  url = "https://go.dev/blog/feed.atom"

Example:
  rsas-fetch https://go.dev/blog/feed.atom | jq -r .title
`

func main() { os.Exit(cli.Run("rsas-fetch", help, run, cli.ThisProcess())) }

func run(c *cli.Command) error {
	cli.KeepMemoryUnder(230)
	o := fetch.Options{Log: c.Log}
	dir := c.SiteFlag()
	c.Lookup("site").Usage = "print each poll again until the site in `DIR` has published it; pack with the report"
	report := c.String("report", "", "write each source's status, timing and error to `FILE`")
	c.StringArrayVar(&o.Only, "only", nil, "poll only the source `ID` (may be repeated)")
	shard := c.String("shard", "", "poll only part `I/N` of the registry, split by host; I counts from 1")
	c.IntVar(&o.Jobs, "jobs", fetch.DefaultJobs, "make at most `N` requests at once")
	c.BoolVar(&o.Force, "force", false, "ask for every feed in full, due or not; Retry-After still holds")
	lockFD := c.Uint("lock", 0, "first wait for the lock on the calling shell's open file `FD`, as flock(1) does")
	check := c.Bool("check", false, "check the registry offline and exit")
	opml := c.String("from-opml", "", "print registry entries for the feeds in an OPML `FILE`")
	cache := c.CacheFlag()
	if err := c.ParseArgs(1); err != nil {
		return err
	}
	polling := []string{"site", "report", "only", "shard", "jobs", "force", "lock"}
	err := cmp.Or(c.Exclude("check", polling...), c.Exclude("from-opml", append(polling, "check")...))
	oneFeed := strings.Contains(c.Arg(0), "://")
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
	case oneFeed && (c.Changed("site") || c.Changed("only") || *shard != "" || *check):
		return c.Usagef("--site, --only, --shard and --check need a registry, not a URL")
	case *shard != "":
		o.Shard, err = fetch.ParseShard(*shard)
		if err != nil {
			return c.Usagef("--shard: %v", err)
		}
	}

	reg, err := loadRegistry(c, oneFeed)
	switch {
	case err != nil:
		return err
	case *check:
		return checkRegistry(c, reg)
	case c.Changed("lock"):
		err := lock(uintptr(*lockFD), func() { c.Log.Notef("waiting for another run to finish") })
		if err != nil {
			return c.Usagef("--lock %d: %v", *lockFD, err)
		}
	}
	c.Hint(fetch.ErrUnknownSource, "give --only the id of a [[source]]")
	if !oneFeed {
		c.Hint(fetch.ErrNoneAlive, "see the warnings above and check the network; --force asks again at once")
		o.Cache = cache()
	}
	o.Site = dir()
	if o.Site != "" {
		signal.Ignore(syscall.SIGPIPE) // so that polling goes on when the next stage has died
	}
	return poll(c, reg, o, *report)
}

func loadRegistry(c *cli.Command, oneFeed bool) (*registry.Registry, error) {
	if oneFeed {
		return registry.ForURL(c.Arg(0))
	}
	c.Hint(registry.ErrOPML, "convert OPML with rsas-fetch --from-opml")
	reg, err := registry.Load(c.Arg(0))
	if faults, ok := errors.AsType[registry.Faults](err); ok {
		for _, fault := range faults {
			c.PrintError(fault)
		}
		return nil, diag.Usage.Errorf("%s has %s; nothing was fetched", c.Arg(0), diag.Count(len(faults), "error"))
	}
	return reg, err
}

func checkRegistry(c *cli.Command, reg *registry.Registry) error {
	for _, warning := range reg.Doubts() {
		c.Log.Warnf("%s", warning)
	}
	c.Log.Notef("%s is valid: %s", c.Arg(0), diag.Count(len(reg.Sources), "source"))
	return nil
}

func poll(c *cli.Command, reg *registry.Registry, o fetch.Options, reportPath string) error {
	if reportPath == "" {
		return fetch.Run(reg, o, c.Out)
	}
	report, err := os.Create(reportPath)
	if err != nil {
		return diag.Usage.Errorf("--report: %w", err)
	}
	o.Report = report
	return cmp.Or(fetch.Run(reg, o, c.Out), report.Close())
}
