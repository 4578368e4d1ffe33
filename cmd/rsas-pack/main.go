// Rsas-pack appends signed records to a site. It is the only tool that changes one.
package main

import (
	"cmp"
	"io"
	"os"
	"time"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/cmd/internal/shell"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

const help = `Usage:
  rsas-pack --site DIR --key FILE [--report FILE] [--minted-against FILE]
  rsas-pack --init --site DIR --key FILE [--page-size N] [SETTINGS]
  rsas-pack --set --site DIR --key FILE SETTINGS
  rsas-pack --rotate OLD_PIN --site DIR --key NEW_FILE

Appends the signed records on standard input to a site, and signs a fresh head.
If any line is bad, or there is no line, it writes nothing. Running it again is
always safe. $RSAS_KEY may hold the key file's text in place of --key.

The SETTINGS are --title, --description, --url, --contact, --cadence and --clear.

Example:
  rsas-pack --init --site public --key k1.key --title "Harbour news"
  rsas-fetch feeds.toml | rsas-mint --site public | rsas-sign --key k1.key |
    rsas-pack --site public --key k1.key
`

func main() { os.Exit(cli.Run("rsas-pack", help, run)) }

func run(c *cli.Command) error {
	cli.KeepMemoryUnder(100)
	p := &pack.Publisher{Log: c.Log}
	dir := c.SiteFlag()
	keyPath := c.String("key", "", "sign with the private key in `FILE`")
	report := c.String("report", "", "publish the state of the sources from rsas-fetch's report `FILE`")
	c.StringVar(&p.MintedAgainst, "minted-against", "", "`FILE` is a copy of rsas/feed.json from before minting")
	initialize := c.Bool("init", false, "read nothing, and make an empty site")
	pageSize := c.Int("page-size", wire.DefaultPageSize, "with --init, freeze pages at `N` records")
	set := c.Bool("set", false, "read nothing, and change only the settings")
	c.StringVar(&p.Title, "title", "", "set the publication's title to `T`")
	c.StringVar(&p.Description, "description", "", "say whose index this is, and of what, in `TEXT`")
	c.StringVar(&p.URL, "url", "", "give the site's public address as `URL`")
	c.StringVar(&p.Contact, "contact", "", "ask for takedown requests at `ADDRESS`")
	c.DurationFlag(&p.Cadence, "cadence", "promise a new head every `D` (at first 1h)")
	c.StringSliceVar(&p.Clear, "clear", nil, "remove the setting `NAME`: description, url or contact")
	rotate := c.String("rotate", "", "read nothing, and retire the key `OLD_PIN` in favour of --key")
	signWith := c.String("sign-with", "", "sign through a shell `COMMAND`, in place of --key")
	pin := c.String("pin", "", "the public `KEY` that --sign-with signs with")
	c.BoolVar(&p.Force, "force", false, "accept a clock that went back, or a site behind what was signed here")
	cache := c.CacheFlag()
	c.HintPins()
	if err := c.ParseArgs(0); err != nil {
		return err
	}
	err := cmp.Or(c.Require("site"), c.Exclude("init", "set", "rotate"), c.Exclude("set", "rotate"),
		c.Exclude("report", "init", "set", "rotate"), c.Exclude("minted-against", "init", "set", "rotate"),
		c.Need("page-size", "init"), c.Exclude("sign-with", "key"), c.Need("sign-with", "pin"),
		c.Need("pin", "sign-with"))
	switch {
	case err != nil:
		return err
	case *pageSize < 1 || *pageSize > wire.MaxPageSize:
		return c.Usagef("--page-size must be from 1 to %d", wire.MaxPageSize)
	case p.Cadence%time.Second != 0 || p.Cadence > wire.MaxCadence:
		return c.Usagef("--cadence must be whole seconds, and at most a year")
	}

	p.Site, p.Cache, p.State = dir(), cache(), c.StateDir()
	addHints(c, p.Site)
	p.Signer, err = signer(c, p.Site, *keyPath, *signWith, *pin)
	switch {
	case err != nil:
		return err
	case *initialize:
		return p.Init(*pageSize)
	case *set:
		return p.Set()
	case *rotate != "":
		old, err := keys.LoadPin(*rotate)
		if err != nil {
			return err
		}
		return p.Rotate(old, c.Out)
	}
	in, err := c.Input("rsas-mint --site DIR | rsas-sign --key FILE | rsas-pack --site DIR --key FILE; " + orSet)
	if err != nil {
		return err
	}
	return p.Append(in, *report)
}

func signer(c *cli.Command, dir site.Dir, keyPath, command, pin string) (pack.Signer, error) {
	if command != "" {
		key, err := keys.LoadPin(pin)
		run := func(input io.Reader) ([]byte, error) {
			cmd := shell.Command(command, c.Stderr)
			cmd.Stdin = input
			return cmd.Output()
		}
		return pack.CommandSigner{Run: run, Pin: key}, err
	}
	key, err := c.LoadKey(keyPath)
	return pack.KeySigner{Key: key}, cmp.Or(err, dir.Exclude("key file", keyPath))
}
