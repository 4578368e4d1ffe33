// Package folder finds the directory in which a machine keeps its own state of
// one publication: the polls that wait, and the last head that it signed.
//
// A folder is named by the publication's first key. So it follows a site that is
// moved or rotated, and is never inherited by another site at the same path.
package folder

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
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

// Find returns the folder of a site, without its key. Either the discovery document or the head may be damaged.
func Find(root string, dir site.Dir) (string, error) {
	first, err := firstListed(dir)
	if err == nil {
		return Of(root, first, nil), nil
	}
	head, headErr := site.ReadHeadUnverified(dir)
	if headErr != nil {
		return "", cmp.Or(dir.Check(), dir.Damaged(headErr))
	}
	if len(head.FormerKeys) > 0 {
		return Of(root, keys.Public{}, head.FormerKeys), nil
	}
	// A head does not hold its key, but a folder's name is one.
	folders, _ := os.ReadDir(filepath.Join(root, parent))
	for _, folder := range folders {
		raw, _ := hex.DecodeString(folder.Name())
		key, err := keys.NewPublic("", "ed25519:"+keys.Encode(raw))
		if err == nil && signed(key, head.Object) {
			return Of(root, key, nil), nil
		}
	}
	return "", dir.Damaged(err)
}

// firstListed returns the first key, according to a discovery document that is as its own key signed it.
func firstListed(dir site.Dir) (keys.Public, error) {
	discovery, document, err := site.ReadUnverifiedAs(dir, wire.DiscoveryPath, wire.ParseDiscovery)
	if err != nil {
		return keys.Public{}, err
	}
	listed := map[string]keys.Public{} // the first with each status
	for _, k := range slices.Backward(discovery.Keys) {
		if listed[k.Status], err = keys.NewPublic(k.Kid, k.Key); err != nil {
			return keys.Public{}, fmt.Errorf("%s: %w", wire.DiscoveryPath, err)
		}
	}
	first, rotated := listed["retired"]
	if !rotated {
		first = listed["active"]
	}
	if listed["active"].Key == nil || !signed(listed["active"], document.Object) {
		return keys.Public{}, fmt.Errorf("%s is not signed by its own key", wire.DiscoveryPath)
	}
	return first, nil
}

func signed(key keys.Public, document wire.Object) bool {
	_, err := wire.NewKeyring(key).Verify(document)
	return err == nil
}
