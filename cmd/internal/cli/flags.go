package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// CacheFlag adds --cache. After parsing, the result gives the directory to
// use, which is "" on a machine that has no place for caches.
func (c *Command) CacheFlag() func() string {
	flag := c.String("cache", "", "cache `DIR` (default $RSAS_CACHE, else the user's cache directory)")
	return func() string {
		if dir := cmp.Or(*flag, os.Getenv("RSAS_CACHE")); dir != "" {
			return dir
		}
		dir, err := os.UserCacheDir()
		if err != nil {
			c.Log.Warnf("running without a cache (%v); set RSAS_CACHE", err)
			return ""
		}
		return filepath.Join(dir, "rsas")
	}
}

// StateDir returns where the publications' folders are, or "" on a machine that
// has no place for them. It needs [Command.CacheFlag], and is called after parsing.
func (c *Command) StateDir() string {
	if dir := cmp.Or(c.Lookup("cache").Value.String(), os.Getenv("RSAS_CACHE")); dir != "" {
		return dir
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "rsas")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "state", "rsas")
}

// SiteFlag adds --site. Call the result after parsing.
func (c *Command) SiteFlag() func() site.Dir {
	flag := c.String("site", "", "the site's `DIR`")
	return func() site.Dir {
		c.Hint(site.ErrNotASite, "check the path, or restore the site; "+
			"only for a new publication, run rsas-pack --init --site %s --key FILE", *flag)
		c.Hint(site.ErrDamaged,
			"restore that file from the live site or a backup; rsas-verify --mirror copies a whole site")
		return site.Dir(*flag)
	}
}

// DurationFlag adds a flag for a positive duration. It stays 0 if not given.
func (c *Command) DurationFlag(d *time.Duration, name, usage string) {
	c.Var((*durationValue)(d), name, usage)
}

type durationValue time.Duration

func (d *durationValue) Type() string { return "duration" }

func (d *durationValue) String() string {
	if *d == 0 {
		return "0" // which pflag does not show as a default
	}
	return time.Duration(*d).String()
}

func (d *durationValue) Set(s string) error {
	v, err := wire.ParseDuration(s)
	if err == nil && v == 0 {
		err = diag.Usage.Errorf("it must be more than zero")
	}
	*d = durationValue(v)
	return err
}
