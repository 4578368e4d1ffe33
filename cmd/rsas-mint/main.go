// Rsas-mint gives items permanent ids and prints the records that a site lacks.
package main

import (
	"cmp"
	"os"
	"slices"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/mint"
)

const help = `Usage:
  rsas-mint --site DIR [--explain] [RUN]
  rsas-mint --site DIR --withdraw ID|- ...

Reads items on standard input, matches them against the site's archive, and
prints an unsigned record for each that is new or changed. If none is, it
prints {"type":"heartbeat"}. It never changes the site.

Example:
  rsas-fetch feeds.toml | rsas-mint --site public --explain | jq -c 'select(.decision != "seen")'
  rsas-verify --pin k1.pub public | jq -c 'select(.source == "hacked")' | rsas-mint --site public --withdraw -
`

func main() { os.Exit(cli.Run("rsas-mint", help, run, cli.ThisProcess())) }

func run(c *cli.Command) error {
	dir := c.SiteFlag()
	explain := c.Bool("explain", false, "print the id, decision and reason for every item, in place of records")
	withdraw := c.StringArray("withdraw", nil,
		"print the revision that disowns item `ID`; may be repeated, and - reads ids or records")
	cache := c.CacheFlag()
	if err := c.ParseArgs(1); err != nil {
		return err
	}
	if err := cmp.Or(c.Require("site"), c.Exclude("withdraw", "explain")); err != nil {
		return err
	}

	m := &mint.Minter{Site: dir(), Cache: cache(), Explain: *explain, Log: c.Log}
	if c.NArg() > 0 {
		if len(*withdraw) > 0 {
			return c.Usagef("unexpected argument %q", c.Arg(0))
		}
		return m.RunDir(c.Arg(0), c.Out)
	}
	if len(*withdraw) > 0 {
		c.Hint(mint.ErrUnknownID, "nothing was printed; find ids with rsas-verify --pin KEY %s | jq -c '{id, title}'", m.Site)
		ids, err := readIDs(c, *withdraw)
		if err != nil {
			return err
		}
		return m.Withdraw(ids, c.Out)
	}
	in, err := c.Input("rsas-fetch feeds.toml | rsas-mint --site DIR")
	if err != nil {
		return err
	}
	return m.Run(in, c.Out)
}

// readIDs replaces "-" among the arguments by the ids on standard input.
func readIDs(c *cli.Command, arguments []string) ([]string, error) {
	if slices.Contains(arguments, "") {
		return nil, c.Usagef("--withdraw is empty; is a shell variable unset?")
	}
	if !slices.Contains(arguments, "-") {
		return arguments, nil
	}
	in, err := c.Input("rsas-verify --pin KEY DIR | jq -c 'select(...)' | rsas-mint --site DIR --withdraw -")
	if err != nil {
		return nil, err
	}
	ids, err := mint.ReadIDs(in)
	return append(slices.DeleteFunc(arguments, func(id string) bool { return id == "-" }), ids...), err
}
