package cli

import (
	"os"
	"path/filepath"
	"time"

	"github.com/rsas-feed/rsas/lib/duration"
	"github.com/rsas-feed/rsas/lib/problem"
)

// CacheFlag adds --cache. After parsing, the result gives the directory to
// use, which is "" on a machine that has no place for caches.
func (c *Command) CacheFlag() func() string {
	flag := c.String("cache", "", "cache `DIR`, safe to delete (default $RSAS_CACHE, else the user's cache directory)")
	return func() string {
		if *flag != "" {
			return *flag
		}
		if dir := os.Getenv("RSAS_CACHE"); dir != "" {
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
	v, err := duration.Parse(s)
	if err == nil && v == 0 {
		err = problem.Usage.Errorf("it must be more than zero")
	}
	*d = durationValue(v)
	return err
}
