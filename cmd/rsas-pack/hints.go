package main

import (
	"strings"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// addHints gives the way out of each refusal.
func addHints(c *cli.Command, dir site.Dir) {
	const untouched = "; nothing was written"
	c.Hint(pack.ErrExists, "leave out --init to append to it; a new publication needs a new directory and a new key")
	c.Hint(pack.ErrWrongKey, "use the key that the site was made with; to change keys, run rsas-pack --rotate OLD_PIN")
	c.Hint(pack.ErrKeyUsed, "make a key with a kid that is new to the site: rsas-sign --new-key FILE --kid KID")
	c.Hint(pack.ErrSignCommand,
		`--sign-with must print each line of its input again, with "kid" and "sig" added by the key of --pin`)
	c.Hint(pack.ErrUnsigned, "pipe records through rsas-sign first"+untouched)
	c.Hint(pack.ErrOtherSigner, "give rsas-sign and rsas-pack the same key, and edit records only before rsas-sign"+
		untouched)
	c.Hint(pack.ErrNotRecord, "only records from rsas-mint can be packed"+untouched)
	c.Hint(pack.ErrOutgrown, "another run came first; mint again, and sign and pack the result"+untouched)
	c.Hint(pack.ErrLateWithdrawal, "run rsas-mint --withdraw again"+untouched)
	c.Hint(pack.ErrDiscovery, "restore %s, which copies often lose for its leading dot; "+
		"or remove it and run once with --title", wire.DiscoveryPath)
	c.Hint(pack.ErrSources, "restore %s, or remove it and let --report write it again", wire.SourcesPath)
	c.Hint(pack.ErrRestored, "bring it up to date with rsas-verify --pin KEY --mirror %s LIVE_URL; "+
		"use --force only if the lost part was never served, and give a copy for tests its own --cache", dir)
	c.Hint(pack.ErrClock, "set this machine's clock; if it is right and the head's date is wrong, run once: %s",
		forcedHeartbeat(c))
}

// forcedHeartbeat returns a command that signs a fresh head for the same site, with the same key.
func forcedHeartbeat(c *cli.Command) string {
	var command strings.Builder
	command.WriteString("echo " + diag.ShellWord(wire.Heartbeat) + " | rsas-pack --force")
	for _, flag := range []string{"site", "key", "pin", "cache"} {
		if c.Changed(flag) {
			command.WriteString(" --" + flag + " " + diag.ShellWord(c.Lookup(flag).Value.String()))
		}
	}
	if c.Changed("sign-with") {
		command.WriteString(" --sign-with COMMAND") // which may hold a secret
	}
	return command.String()
}
