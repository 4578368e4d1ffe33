// Rsas-mint gives items permanent ids and prints the records that a site lacks.
package main

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/mint"
)

const help = `Usage:
  rsas-mint --site DIR [--explain] [RUN]
  rsas-mint --site DIR --revise -
  rsas-mint --site DIR --withdraw ID|- ...

Reads items on standard input, or from a RUN directory of the outbox, and
prints an unsigned record for each that is new or changed. If none is, it
prints {"type":"heartbeat"}. It never changes the site.

Example:
  rsas-fetch feeds.toml | rsas-mint --site public --explain | jq -c 'select(.decision != "seen")'
  rsas-verify --pin k1.pub public | jq -c 'select(.source == "hacked")' | rsas-mint --site public --withdraw -
`

func main() { os.Exit(cli.Run("rsas-mint", help, run)) }

func run(c *cli.Command) error {
	dir := c.SiteFlag()
	explain := c.Bool("explain", false, "print the id, decision and reason for every item, in place of records")
	revise := c.String("revise", "", "with `-`, read records and print revisions with their title, summary and link")
	withdraw := c.StringArray("withdraw", nil,
		"print the revision that disowns item `ID`; may be repeated, and - reads ids or records")
	cache := c.CacheFlag()
	if err := c.ParseArgs(1); err != nil {
		return err
	}
	err := cmp.Or(c.Require("site"), c.Exclude("withdraw", "explain", "revise"), c.Exclude("revise", "explain"))
	if err != nil {
		return err
	}

	m := &mint.Minter{Site: dir(), Cache: cache(), Explain: *explain, Log: c.Log}
	switch amending := *revise != "" || len(*withdraw) > 0; {
	case amending && c.NArg() > 0:
		return c.Usagef("unexpected argument %q", c.Arg(0))
	case *revise != "" && *revise != "-":
		return c.Usagef("--revise reads records on standard input; write --revise -")
	case slices.Contains(*withdraw, ""):
		return c.Usagef("--withdraw is empty; is a shell variable unset?")
	case *revise != "":
		return amend(c, m, []string{"-"}, "--revise", mint.ReadEdits)
	case amending:
		return amend(c, m, *withdraw, "--withdraw", mint.ReadWithdrawals)
	case c.NArg() > 0:
		return m.RunDir(c.Arg(0), c.Out)
	}
	in, err := c.Input("rsas-fetch feeds.toml | rsas-mint --site DIR")
	if err != nil {
		return err
	}
	return m.Run(in, c.Out)
}

// amend takes a flag's values: ids to withdraw, and "-" for what is on standard input.
func amend(c *cli.Command, m *mint.Minter, values []string, flag string,
	read func(io.Reader) ([]mint.Amendment, error),
) error {
	var all []mint.Amendment
	for _, id := range values {
		if id != "-" {
			all = append(all, mint.Amendment{ID: id, Withdraw: true})
			continue
		}
		in, err := c.Input("rsas-verify --pin KEY DIR | jq -c '...' | rsas-mint --site DIR " + flag + " -")
		if err != nil {
			return err
		}
		given, err := read(in)
		if err != nil {
			return err
		}
		all = append(all, given...)
	}
	c.Hint(mint.ErrUnknownID, "nothing was printed; find ids with rsas-verify --pin KEY %s | jq -c '{id, title}'", m.Site)
	return m.Amend(all, c.Out)
}
