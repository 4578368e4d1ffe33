// Rsas-verify checks a site against pinned keys and prints its records.
package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/cmd/internal/shell"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/verify"
)

const help = `Usage:
  rsas-verify --pin KEY [--state DIR] [--exec COMMAND] [flags] LOCATION
  rsas-verify --pin KEY --current [flags] LOCATION
  rsas-verify --pin KEY --sources [flags] LOCATION
  rsas-verify --pin KEY [--jq PROGRAM] < signed.ndjson

Checks every signature, link, position and chain value of the site at LOCATION,
a directory or URL, and only then prints its records, oldest first. Without
LOCATION, prints those lines of standard input that a pin verifies.

Exit status: 0 verified, 1 invalid or failed, 2 bad usage, 3 stale, or gone for
too long, 4 unavailable for now, 5 history rewritten. A run with --state that
prints records from a stale site warns and exits 0.

Example:
  rsas-verify --pin k1.pub --current public | jq .title
  rsas-verify --pin k1.pub --state ~/news --exec ./handle https://example.org/
`

func main() {
	var handlers shell.Supervisor
	status := cli.Run("rsas-verify", help, func(c *cli.Command) error { return run(c, &handlers) }, cli.ThisProcess())
	if status != 0 {
		handlers.Raise()
	}
	os.Exit(status)
}

func run(c *cli.Command, handlers *shell.Supervisor) error {
	cli.KeepMemoryUnder(75)
	o, out := verify.Options{Log: c.Log}, verify.Output{}
	c.StringArrayVar(&o.Pins, "pin", nil, "trust `KEY`, a public key line or a file of them (may be repeated)")
	c.StringVar(&o.State, "state", "", "remember progress in `DIR`, and deliver only what is new")
	command := c.String("exec", "", "give the records to a shell `COMMAND`; the state advances only if it exits 0")
	c.IntVar(&out.Batch, "batch", 0, "give --exec at most `N` records at a time, and save the state after each")
	since := c.String("since", "0", "start an empty or absent state at position `N`, or at \"now\"")
	c.BoolVar(&o.Current, "current", false, "print only each item's latest revision, and no withdrawn item")
	sources := c.Bool("sources", false, "print the entries of the site's list of sources, not its records")
	program := c.String("jq", "", "print what the jq `PROGRAM` makes of each record; it may use $position and $source")
	c.StringVar(&o.Mirror, "mirror", "", "keep a verified copy of the site in `DIR`")
	c.StringArrayVar(&o.Extends, "extends", nil,
		"fail unless the site extends the head in `FILE`, or that of a mirror's directory or URL (may be repeated)")
	c.BoolVar(&o.Force, "force", false, "poll now, even if the cadence has not passed")
	c.DurationFlag(&o.MaxAge, "max-age", "call the head stale after `D` (default three cadences)")
	c.StringVar(&o.Contact, "contact", "", "put `URL` in the User-Agent")
	quiet := c.BoolP("quiet", "q", false, "print no summary or progress")
	if err := c.ParseArgs(math.MaxInt); err != nil {
		return err
	}
	if *quiet {
		c.Quiet()
	}
	c.HintPins()
	c.Hint(verify.ErrDamagedState, "restore it, or move %s aside and start again with --since N, "+
		"where N is the number of records already handled", o.State)
	err := checkFlags(c, o, out)
	if err != nil {
		return err
	}
	o.Since, err = strconv.ParseInt(*since, 10, 64)
	if strings.EqualFold(*since, "now") {
		o.Since = verify.Now
	} else if err != nil || o.Since < 0 {
		return c.Usagef("--since takes a position, counted from 0, or \"now\"")
	}
	if *program != "" {
		out.JQ, err = verify.CompileJQ(*program)
		if err != nil {
			return c.Usagef("--jq: %v", err)
		}
	}
	if c.NArg() == 0 {
		return runFilter(c, o.Pins, out.JQ)
	}

	o.Location = c.Arg(0)
	stdout := printer{Command: c, confirm: o.State != ""}
	out.Deliver = stdout.print
	if *command != "" {
		out.Deliver = handler{c, handlers, *command}.run
	}
	if *sources {
		return verify.PrintSources(context.Background(), o, out)
	}
	err = verify.Print(context.Background(), o, out)
	if errors.Is(err, verify.ErrStale) && stdout.confirmed {
		// The state has moved on. Under set -e, a failure would keep the script from reading what was printed.
		c.Log.Warnf("%v", err)
		return nil
	}
	return err
}

func checkFlags(c *cli.Command, o verify.Options, out verify.Output) error {
	switch {
	case c.NArg() > 1: // which is not quoted, since a URL may hold a secret
		return c.Usagef("unexpected argument: give one LOCATION, and --extends before each mirror")
	case len(o.Pins) == 0:
		return diag.Hint(diag.Usage.Errorf("--pin is required"),
			"obtain the publisher's key line out of band; nothing can be verified without it")
	case c.Changed("batch") && out.Batch < 1:
		return c.Usagef("--batch takes a number of records, from 1")
	}
	return cmp.Or(c.Need("batch", "exec"), c.Exclude("current", "state"),
		c.Exclude("sources", "state", "current", "since", "batch"))
}

func runFilter(c *cli.Command, pins []string, program *verify.Program) error {
	for flag := range strings.FieldsSeq("state exec since current sources mirror extends force max-age contact") {
		if c.Changed(flag) {
			return c.Usagef("--%s needs a LOCATION", flag)
		}
	}
	in, err := c.Input("rsas-verify --pin KEY < signed.ndjson; or give a site's directory or URL")
	if err != nil {
		return err
	}
	return verify.Lines(context.Background(), pins, program, in, c.Out, c.Log)
}
