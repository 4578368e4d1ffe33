//go:build unix

// Rsas-deploy uploads a site with rclone.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/deploy"
	"github.com/rsas-feed/rsas/lib/deploy/rclone"
	"github.com/rsas-feed/rsas/lib/site"
)

const help = `Usage: rsas-deploy [--check-all] SITE REMOTE

Uploads what has changed in SITE to an rclone REMOTE, verifying it first and
reading it back afterwards. It repairs a damaged file there, and refuses a site
that does not extend the remote one. It needs rclone 1.72 or later, and no key.

Example:
  rsas-deploy public s3:my-bucket/news
`

func main() { os.Exit(cli.Run("rsas-deploy", help, run)) }

func run(c *cli.Command) error {
	cli.KeepMemoryUnder(100)
	checkAll := c.Bool("check-all", false, "download and compare every page, not only those that changed")
	if err := c.ParseArgs(2); err != nil {
		return err
	}
	if c.NArg() < 2 {
		return c.Usagef("give a SITE and a REMOTE")
	}
	c.Hint(site.ErrNotASite, "check the path; the site comes first, and the remote second")
	c.Hint(deploy.ErrAhead, "another machine has published, or this is an old copy; catch up with rsas-verify --mirror")
	c.Hint(deploy.ErrOtherHistory, "check the remote's name; if it is right, consumers follow what is there: "+
		"copy it to a new directory with rsas-verify --mirror, and publish from that")
	c.Hint(deploy.ErrOtherPage, "if another machine's deploy was interrupted, finish it there and catch up with "+
		"rsas-verify --mirror; if no head that was served covers those records, save the page and remove it from the host")
	c.Hint(deploy.ErrRace, "another machine is deploying too; stop one, and check the live site with rsas-verify")

	syscall.Umask(0o022) // if REMOTE is a local directory, a web server must be able to read it
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return deploy.Run(ctx, deploy.Options{
		Site: site.Dir(c.Arg(0)), Host: rclone.New(c.Arg(1)), CheckAll: *checkAll, Log: c.Log,
	})
}
