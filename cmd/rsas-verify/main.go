// Rsas-verify checks a site against pinned keys and prints its records.
package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/cmd/internal/shell"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/verify"
	"github.com/rsas-feed/rsas/lib/wire"
)

const help = `Usage:
  rsas-verify --pin KEY [--state DIR] [--exec COMMAND] [flags] LOCATION
  rsas-verify --pin KEY [--jq PROGRAM] < signed.ndjson

Checks every signature, link, position and chain value of the site at LOCATION,
a directory or URL, and only then prints its records, oldest first. Without
LOCATION, prints those lines of standard input that a pin verifies.

Exit status: 0 verified, 1 invalid or failed, 2 bad usage, 3 stale (records are
still delivered), 4 unavailable for now, 5 history rewritten.

Example:
  rsas-verify --pin k1.pub public | jq .title
  rsas-verify --pin k1.pub --state ~/inbox --exec ./handle https://example.org/
`

func main() { os.Exit(cli.Run("rsas-verify", help, run, cli.ThisProcess())) }

func run(c *cli.Command) error {
	cli.KeepMemoryUnder(75)
	f := verify.Follower{Log: c.Log}
	pins := c.StringArray("pin", nil, "trust `KEY`, a public key line or a file of them (may be repeated)")
	c.StringVar(&f.State, "state", "", "remember progress in `DIR`, and deliver only what is new")
	command := c.String("exec", "", "give the records to a shell `COMMAND`; the state advances only if it exits 0")
	since := c.String("since", "0", "start an empty or absent state at position `N`, or at \"now\"")
	c.StringVar(&f.Mirror, "mirror", "", "keep a verified copy of the site in `DIR`")
	c.StringVar(&f.Extends, "extends", "", "fail unless the site extends the head saved in `FILE`")
	c.DurationFlag(&f.MaxAge, "max-age", "call the head stale after `D` (default three cadences)")
	program := c.String("jq", "", "print what the jq `PROGRAM` makes of each record; $position is its position")
	c.StringVar(&f.Contact, "contact", "", "put `URL` in the User-Agent")
	quiet := c.BoolP("quiet", "q", false, "print no summary or progress")
	if err := c.ParseArgs(1); err != nil {
		return err
	}
	if *quiet {
		c.Quiet()
	}
	c.HintPins()
	if *command != "" {
		f.Exec = func(batch *os.File) error {
			c.ClearProgress()
			cmd := shell.Command(*command, c.Stderr)
			cmd.Stdin, cmd.Stdout = batch, c.Stdout
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("--exec %s: %w", *command, err)
			}
			return nil
		}
	}
	if len(*pins) == 0 {
		return diag.Hint(diag.Usage.Errorf("--pin is required"),
			"obtain the publisher's key line out of band; nothing can be verified without it")
	}
	trusted, err := keys.LoadPins(*pins...)
	if err != nil {
		return err
	}
	f.Pins = wire.NewKeyring(trusted...)
	if *program != "" {
		f.JQ, err = verify.CompileJQ(*program)
		if err != nil {
			return c.Usagef("--jq: %v", err)
		}
	}
	if c.NArg() == 0 {
		return runFilter(c, &f)
	}

	f.Since, err = strconv.ParseInt(*since, 10, 64)
	if strings.EqualFold(*since, "now") {
		f.Since = verify.Now
	} else if err != nil || f.Since < 0 {
		return c.Usagef("--since takes a position, counted from 0, or \"now\"")
	}
	if !httpguts.ValidHeaderFieldValue(f.Contact) {
		return c.Usagef("--contact must be one line of text")
	}
	f.Location = c.Arg(0)
	return f.Run(c.Out)
}

func runFilter(c *cli.Command, f *verify.Follower) error {
	for _, flag := range []string{"state", "exec", "since", "mirror", "extends", "max-age", "contact"} {
		if c.Changed(flag) {
			return c.Usagef("--%s needs a LOCATION", flag)
		}
	}
	in, err := c.Input("rsas-verify --pin KEY < signed.ndjson; or give a site's directory or URL")
	if err != nil {
		return err
	}
	format := func(dst, object []byte) ([]byte, error) { return verify.Format(dst, object, f.JQ, nil) }
	return verify.Lines(f.Pins, format, in, c.Out, c.Log)
}
