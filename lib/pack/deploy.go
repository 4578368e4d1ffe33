package pack

import (
	"context"

	"github.com/rsas-feed/rsas/lib/pack/internal/deploy"
)

type (
	// DeployOptions say what [Deploy] copies, and where to.
	DeployOptions = deploy.Options
	// Host is where a site is served from.
	Host = deploy.Host
	// HostEntry is a file in a [Host]'s listing.
	HostEntry = deploy.Entry
	// Upload is files for a [Host] to store.
	Upload = deploy.Upload
)

// Why [Deploy] leaves a host alone: it has records or a head that the site
// lacks; it has a head, or a page, from another history; or someone else is
// writing to it.
var (
	ErrHostAhead        = deploy.ErrAhead
	ErrHostOtherHistory = deploy.ErrOtherHistory
	ErrHostOtherPage    = deploy.ErrOtherPage
	ErrHostRace         = deploy.ErrRace
)

// Deploy verifies what a host lacks of a site, sends it with the head last, and
// reads it back. It needs no key, and never overwrites another history.
func Deploy(ctx context.Context, o DeployOptions) error { return deploy.Run(ctx, o) }
