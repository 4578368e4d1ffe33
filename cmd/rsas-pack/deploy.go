package main

import (
	"github.com/rsas-feed/rsas/cmd/internal/cli"
	"github.com/rsas-feed/rsas/lib/site"
)

// deployment is the mode that tells rsas-deploy about a site. It needs no key.
type deployment struct{}

func deploymentFlags(*cli.Command) *deployment { return new(deployment) }

func (*deployment) asked() bool { return false }

func (*deployment) run(site.Dir) error { return nil }
