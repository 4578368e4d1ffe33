package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/cmd/rsas-pack/internal/rclone"
	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/site"
)

// deployment is the mode that does the work of rsas-deploy. It needs no key.
// Its flags are hidden: people give them to that script, which has the manual.
type deployment struct {
	c        *cli.Command
	remote   string
	checkAll bool
}

func deploymentFlags(c *cli.Command) *deployment {
	d := &deployment{c: c}
	c.StringVar(&d.remote, "deploy", "", "upload the site to the rclone `REMOTE`")
	c.BoolVar(&d.checkAll, "check-all", false, "with --deploy, compare every page")
	c.Lookup("deploy").Hidden = true
	c.Lookup("check-all").Hidden = true
	return d
}

func (d *deployment) asked() bool { return d.c.Changed("deploy") || d.checkAll }

func (d *deployment) run(dir site.Dir) error {
	c := d.c
	if err := cmp.Or(c.Need("check-all", "deploy"), c.Exclude("deploy", "init", "rotate", "report")); err != nil {
		return err
	}
	c.SpeakAs("rsas-deploy")
	c.Hint(pack.ErrHostAhead, "another machine has published, or this is an old copy; catch up with rsas-verify --mirror")
	c.Hint(pack.ErrHostOtherHistory, "check the remote's name; if it is right, consumers follow what is there: "+
		"copy it to a new directory with rsas-verify --mirror, and publish from that")
	c.Hint(pack.ErrHostOtherPage, "if another machine's deploy was interrupted, finish it there and catch up with "+
		"rsas-verify --mirror; if no head that was served covers those records, save the page and remove it from the host")
	c.Hint(pack.ErrHostRace, "another machine is deploying too; stop one, and check the live site with rsas-verify")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return pack.Deploy(ctx, pack.DeployOptions{
		Site: dir, Host: rclone.New(d.remote, c.Stdin), CheckAll: d.checkAll, Log: c.Log,
	})
}
