// Package folder finds the directory in which a machine keeps its own state of
// one publication: the polls that wait, and the last head that it signed.
//
// A folder is named by the publication's first key. So it follows a site that is
// moved or rotated, and is never inherited by another site at the same path.
package folder

import (
	"encoding/hex"
	"path/filepath"

	"github.com/rsas-feed/rsas/lib/keys"
)

const parent = "publications"

// Of returns the folder, under root, of the publication that is now signed by
// active and has retired the former keys, oldest first. It need not exist.
func Of(root string, active keys.Public, former []keys.Public) string {
	first := active
	if len(former) > 0 {
		first = former[0]
	}
	return filepath.Join(root, parent, hex.EncodeToString(first.Key))
}
