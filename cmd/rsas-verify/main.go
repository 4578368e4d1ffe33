// Rsas-verify checks a site against pinned keys and prints its records.
package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/cmd/internal/shell"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/verify"
	"github.com/rsas-feed/rsas/lib/verify/printer"
	"github.com/rsas-feed/rsas/lib/wire"
)

const help = `Usage:
  rsas-verify --pin KEY [--current] [--since WHEN] [flags] LOCATION
  rsas-verify --pin KEY --state DIR [--exec COMMAND] [flags] LOCATION
  rsas-verify --pin KEY --find FILE LOCATION
  rsas-verify --pin KEY --sources LOCATION
  rsas-verify --pin KEY < signed.ndjson

Verifies the site at LOCATION, a directory or URL, and only then prints its
records, oldest first. Without LOCATION, prints those objects on standard input
that a pin verifies.

Exit status: 0 verified, 1 invalid or failed, 2 bad usage, 3 stale, or gone for
too long, 4 unavailable for now, 5 history rewritten. A run with --state that
prints records from a stale site warns and exits 0.

Example:
  rsas-verify --pin k1.pub --current --since 7d -r --jq .title public
  rsas-verify --pin k1.pub --state ~/news --exec ./handle https://example.org/
  rsas-verify --pin k1.pub --find record.json https://example.org/
`

func main() {
	var handlers shell.Supervisor
	status := cli.Run("rsas-verify", help, func(c *cli.Command) error { return run(c, &handlers) })
	if status != 0 {
		handlers.Raise()
	}
	os.Exit(status)
}

func run(c *cli.Command, handlers *shell.Supervisor) error {
	cli.KeepMemoryUnder(75)
	o, out := verify.Options{Log: c.Log}, printer.Output{}
	c.StringArrayVar(&o.Pins, "pin", nil, "trust `KEY`, a public key line or a file of them (may be repeated)")
	c.StringVar(&o.State, "state", "", "remember progress in `DIR`, and deliver only what is new")
	command := c.String("exec", "", "give the records to a shell `COMMAND`; the state advances only if it exits 0")
	c.IntVar(&out.Batch, "batch", 0, "give --exec at most `N` records at a time, and save the state after each")
	since := c.String("since", "",
		"start at `WHEN`: 7d, 2027-03-01, an RFC 3339 time, a position or \"now\"; a --state in use goes on as it was")
	c.BoolVar(&o.Current, "current", false, "print only each item's latest revision, and no withdrawn item")
	cited := c.String("find", "", "say whether the record in `FILE` (- for standard input) is in the archive, and current")
	sources := c.Bool("sources", false, "print the entries of the site's list of sources, not its records")
	program := c.String("jq", "", "print what the jq `PROGRAM` makes of each record; it may use $position and $source")
	raw := c.BoolP("raw-output", "r", false, "print the strings that --jq makes as text, not as JSON")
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
	if *since != "" && !setSince(&o, strings.TrimSpace(*since)) {
		return c.Usagef("--since takes an age (7d), a date in UTC (2027-03-01), " +
			"a time with its zone (2027-03-01T09:00:00+01:00), a position counted from 0, or \"now\"")
	}
	if *program != "" {
		out.JQ, err = printer.Compile(*program)
		if err != nil {
			return c.Usagef("--jq: %v", err)
		}
		out.JQ.Raw = *raw
		out.JQ.ForTerminal = *command == "" && term.IsTerminal(int(os.Stdout.Fd()))
	}
	if c.NArg() == 0 {
		return runFilter(c, o.Pins, out.JQ)
	}

	o.Location = c.Arg(0)
	stdout := standardOutput{Command: c, confirm: o.State != ""}
	if *command != "" {
		out.Deliver = handler{c, handlers, *command}.run
	} else {
		out.Deliver = stdout.print
		if stdout.confirm {
			signal.Ignore(syscall.SIGPIPE) // a reader that goes is an error, which the state outlives
		}
	}
	switch {
	case *sources:
		return out.Sources(context.Background(), o)
	case *cited != "":
		return out.Citation(context.Background(), o, *cited, c.Stdin)
	}
	err = out.Records(context.Background(), o)
	if errors.Is(err, verify.ErrStale) && stdout.confirmed {
		// The state has moved on. Under set -e, a failure would keep the script from reading what was printed.
		c.Log.Warnf("%v", err)
		return nil
	}
	return err
}

// setSince reads the value of --since into o, and reports whether it could.
func setSince(o *verify.Options, text string) bool {
	if strings.EqualFold(text, "now") {
		o.Since = verify.Now
		return true
	}
	if position, err := strconv.ParseInt(text, 10, 64); err == nil {
		o.Since = position
		return position >= 0
	}
	if age, err := wire.ParseDuration(text); err == nil {
		o.SinceTime = time.Now().Add(-age)
		return true
	}
	// RFC 3339 allows lower case, and a space for the T, as GNU date writes it.
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.Parse(layout, text); err == nil {
			o.SinceTime = at
			return true
		}
	}
	return false
}

func checkFlags(c *cli.Command, o verify.Options, out printer.Output) error {
	switch {
	case c.NArg() > 1: // which is not quoted, since a URL may hold a secret
		return c.Usagef("unexpected argument: give one LOCATION, and --extends before each mirror")
	case len(o.Pins) == 0:
		return diag.Hint(diag.Usage.Errorf("--pin is required"),
			"obtain the publisher's key line out of band; nothing can be verified without it")
	case c.Changed("batch") && out.Batch < 1:
		return c.Usagef("--batch takes a number of records, from 1")
	}
	return cmp.Or(c.Need("batch", "exec"), c.Need("raw-output", "jq"), c.Exclude("current", "state"),
		c.Exclude("sources", "state", "current", "since", "batch"),
		c.Exclude("find", "state", "current", "since", "batch", "sources"))
}

func runFilter(c *cli.Command, pins []string, program *printer.Program) error {
	for flag := range strings.FieldsSeq("state exec since current find sources mirror extends force max-age contact") {
		if c.Changed(flag) {
			return c.Usagef("--%s needs a LOCATION", flag)
		}
	}
	in, err := c.Input("rsas-verify --pin KEY < signed.ndjson; or give a site's directory or URL")
	if err != nil {
		return err
	}
	return printer.Filter(context.Background(), pins, program, in, c.Out, c.Log)
}
