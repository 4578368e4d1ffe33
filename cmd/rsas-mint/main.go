// Rsas-mint gives items permanent ids and prints the records that a site lacks.
package main

import (
	"cmp"
	"os"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/mint"
)

const help = `Usage:
  rsas-mint --site DIR [--explain]
  rsas-mint --site DIR --withdraw ID

Reads items on standard input, matches them against the site's archive, and
prints an unsigned record for each that is new or changed. If none is, it
prints {"type":"heartbeat"}. It never changes the site.

Example:
  rsas-fetch feeds.toml | rsas-mint --site public --explain | jq -c 'select(.decision != "seen")'
`

func main() { os.Exit(cli.Run("rsas-mint", help, run, cli.ThisProcess())) }

func run(c *cli.Command) error {
	dir := c.SiteFlag()
	explain := c.Bool("explain", false, "print the id, decision and reason for every item, in place of records")
	withdraw := c.String("withdraw", "", "read nothing, and print the revision that disowns item `ID`")
	cache := c.CacheFlag()
	if err := c.ParseArgs(0); err != nil {
		return err
	}
	if err := cmp.Or(c.Require("site"), c.Exclude("withdraw", "explain")); err != nil {
		return err
	}

	m := &mint.Minter{Site: dir(), Cache: cache(), Explain: *explain, Log: c.Log}
	if *withdraw != "" {
		return m.Withdraw(*withdraw, c.Out)
	}
	in, err := c.Input("rsas-fetch feeds.toml | rsas-mint --site DIR")
	if err != nil {
		return err
	}
	return m.Run(in, c.Out)
}
