package cli

import (
	"os"
	"strings"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/keys"
)

// LoadKey reads the file of --key or, if path is empty, the text of one in $RSAS_KEY.
func (c *Command) LoadKey(path string) (keys.Private, error) {
	c.Hint(keys.ErrPublic, "give --key the private half of this pair")
	c.Hint(keys.ErrUnreadable, "give --key the file that rsas-sign --new-key wrote")
	c.Hint(keys.ErrMalformed,
		"use a whole file, line breaks included, from rsas-sign --new-key or openssl genpkey -algorithm ed25519")
	text := os.Getenv("RSAS_KEY")
	switch {
	case strings.Contains(path, keys.PrivateLabel):
		return keys.Private{}, diag.Hint(diag.Usage.Errorf("--key was given a key's text, not a file name"),
			"put the text in $RSAS_KEY instead")
	case path != "":
		return keys.Load(path)
	case text == "":
		return keys.Private{}, diag.Hint(diag.Usage.Errorf("no key"),
			"give --key FILE or set $RSAS_KEY; rsas-sign --new-key FILE makes one")
	}
	return keys.ParsePrivate("$RSAS_KEY", text)
}

// HintPins says how to come by a pin, should one be unusable.
func (c *Command) HintPins() {
	c.Hint(keys.ErrBadPin,
		"a pin is a line like 'kid k1 ed25519:…', or a file that holds one; rsas-sign --key FILE --public prints it")
}
