// Rsas-sign signs JSON objects, one a line, and makes keys.
package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/sign"
)

const help = `Usage:
  rsas-sign --key FILE
  rsas-sign --key FILE --public
  rsas-sign --new-key FILE [--kid KID]

Adds "kid" and "sig" to each JSON object on standard input, keeping the order.
$RSAS_KEY may hold the key file's text in place of --key.

Example:
  rsas-sign --new-key k1.key > k1.pub
  rsas-mint --site public < items.ndjson | rsas-sign --key k1.key
`

func main() { os.Exit(cli.Run("rsas-sign", help, run)) }

func run(c *cli.Command) error {
	cli.KeepMemoryUnder(75)
	keyPath := c.String("key", "", "sign with the private key in `FILE`")
	public := c.Bool("public", false, "print the key's public line and exit")
	newKey := c.String("new-key", "", "write a new private key to `FILE` and print its public line")
	kid := c.String("kid", keys.DefaultKid, "call the new key `KID`")
	if err := c.ParseArgs(0); err != nil {
		return err
	}
	if err := cmp.Or(c.Exclude("new-key", "key", "public"), c.Need("kid", "new-key")); err != nil {
		return err
	}

	if *newKey != "" {
		c.Hint(keys.ErrExists, "choose another name; rsas-sign --key %s --public prints its public line again", *newKey)
		key, err := keys.Create(*newKey, *kid)
		if err != nil {
			return err
		}
		c.Log.Notef("wrote the private key %s to %s; back it up and keep it secret", *kid, *newKey)
		_, err = fmt.Fprintln(c.Out, key.Public)
		return err
	}
	key, err := c.LoadKey(*keyPath)
	if err != nil {
		return err
	}
	if *public {
		_, err = fmt.Fprintln(c.Out, key.Public)
		return err
	}
	in, err := c.Input("rsas-mint --site DIR | rsas-sign --key FILE")
	if err != nil {
		return err
	}
	return sign.Lines(key, in, c.Out, c.Log)
}
