package main

import (
	"strings"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

const orSet = "to change only a setting, add --set"

// addHints gives the way out of each refusal.
func addHints(c *cli.Command, dir site.Dir) {
	const untouched = "; nothing was written"
	c.Hint(pack.ErrExists, "leave out --init to append to it; a new publication needs a new directory and a new key")
	c.Hint(pack.ErrNoInput, "an earlier stage failed, or a filter dropped every line; "+
		"a filter must let the heartbeat through; "+orSet)
	c.Hint(pack.ErrWrongKey, "use the key that the site was made with; to change keys, run rsas-pack --rotate OLD_PIN")
	c.Hint(pack.ErrKeyUsed, "make a key with a kid that is new to the site: rsas-sign --new-key FILE --kid KID")
	c.Hint(pack.ErrSignCommand,
		`--sign-with must print its input again, with "kid" and "sig" added by the key of --pin`)
	c.Hint(pack.ErrOutgrown, "another run came first; mint again, and sign and pack the result"+untouched)
	c.Hint(pack.ErrLateWithdrawal, "run rsas-mint --withdraw again"+untouched)
	c.Hint(pack.ErrDiscovery, "restore %s, which copies often lose for its leading dot; "+
		"or remove it and run rsas-pack --set --title T", wire.DiscoveryPath)
	c.Hint(pack.ErrSources, "restore %s, or remove it and let --report write it again", wire.SourcesPath)
	c.Hint(pack.ErrRestored, "bring it up to date with rsas-verify --pin KEY --mirror %s LIVE_URL; "+
		"a copy for tests needs its own --cache; only if the lost part was never served, run once: %s", dir, forced(c))
	c.Hint(pack.ErrClock, "set this machine's clock; if it is right and the head's date is wrong, run once: %s", forced(c))
}

// forced returns a command that has the same site accepted as it is, with the same key.
func forced(c *cli.Command) string {
	words := []string{"rsas-pack --set --force"}
	for _, flag := range []string{"site", "key", "pin", "cache"} {
		if c.Changed(flag) {
			words = append(words, "--"+flag, diag.ShellWord(c.Lookup(flag).Value.String()))
		}
	}
	if c.Changed("sign-with") {
		words = append(words, "--sign-with COMMAND") // which may hold a secret
	}
	return strings.Join(words, " ")
}
