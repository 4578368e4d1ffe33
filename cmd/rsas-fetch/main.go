// Rsas-fetch polls the feeds in a registry and prints their items.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/fetch"
	"github.com/rsas-feed/rsas/lib/registry"
)

const help = `Usage:
  rsas-fetch [--site DIR] [--only ID] [--force] [flags] REGISTRY
  rsas-fetch --site DIR --outbox [-q] [flags] REGISTRY
  rsas-fetch URL
  rsas-fetch --check REGISTRY
  rsas-fetch --from-opml FILE

Polls the RSS, Atom and JSON feeds in REGISTRY and prints each current item as
a line of JSON. A source that is not due, unchanged or failing is printed from
the cache. Given a URL, it reads that one feed afresh. Neither has any effect on
a publication: only --outbox, which rsas-publish gives, does. REGISTRY is TOML:

  contact = "https://example.org/about"
  [[source]]
  id = "go-blog"
  url = "https://go.dev/blog/feed.atom"

Example:
  rsas-fetch https://go.dev/blog/feed.atom | jq -r .title
`

func main() { os.Exit(cli.Run("rsas-fetch", help, run)) }

func run(c *cli.Command) error {
	cli.KeepMemoryUnder(230)
	o := fetch.Options{Log: c.Log}
	dir := c.SiteFlag()
	c.Lookup("site").Usage = "look for gaps and renamed sources against the site in `DIR`"
	outbox := c.Bool("outbox", false, "keep each changed poll for the site, and print the runs that wait to be published")
	c.BoolVarP(&o.Quiet, "quiet", "q", false, "print only errors, and once each thing that needs the curator")
	report := c.String("report", "", "write each source's status, timing and error to `FILE`")
	c.StringArrayVar(&o.Only, "only", nil, "poll only the source `ID` (may be repeated)")
	shard := c.String("shard", "", "poll only part `I/N` of the registry, split by host; I counts from 1")
	c.IntVar(&o.Jobs, "jobs", fetch.DefaultJobs, "make at most `N` requests at once")
	c.BoolVar(&o.Force, "force", false, "ask for every feed in full, due or not; Retry-After still holds")
	lockFD := c.Uint("lock", 0, "")
	c.Lookup("lock").Hidden = true // it is for scripts, and the manual has it
	check := c.Bool("check", false, "check the registry offline and exit")
	opml := c.String("from-opml", "", "print registry entries for the feeds in an OPML `FILE`")
	cache := c.CacheFlag()
	if err := c.ParseArgs(1); err != nil {
		return err
	}
	polling := []string{"site", "outbox", "report", "only", "shard", "jobs", "force", "lock"}
	err := cmp.Or(c.Exclude("check", polling...), c.Exclude("from-opml", append(polling, "check")...),
		c.Need("outbox", "site"))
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

	if o.Quiet {
		c.Quiet()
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
		c.Hint(fetch.ErrNoneAlive, "check the network; rsas-fetch --force asks again at once, and says why each fails")
		o.Cache, o.State = cache(), c.StateDir()
	}
	o.Site = dir()
	if *report != "" {
		file, err := os.Create(*report)
		if err != nil {
			return diag.Usage.Errorf("--report: %w", err)
		}
		defer file.Close()
		o.Report = file
	}
	if *outbox {
		return fillOutbox(c, reg, o)
	}
	return fetch.Run(reg, o, c.Out)
}

func fillOutbox(c *cli.Command, reg *registry.Registry, o fetch.Options) error {
	// Large feeds pass through temporary files, and a full $TMPDIR must lose no poll.
	if err := os.Setenv("TMPDIR", o.State); err != nil {
		return err
	}
	waiting, err := fetch.ToOutbox(reg, o)
	for _, run := range waiting {
		if _, err := fmt.Fprintln(c.Out, run); err != nil {
			return err
		}
	}
	return err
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
	if slices.ContainsFunc(reg.Sources, func(s *registry.Source) bool { return s.Fault != nil }) {
		return diag.Usage.Errorf("%s has a source that cannot be polled", c.Arg(0))
	}
	c.Log.Notef("%s is valid: %s", c.Arg(0), diag.Count(len(reg.Sources), "source"))
	return nil
}
