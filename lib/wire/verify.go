package wire

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"github.com/rsas-feed/rsas/lib/keys"
)

// Why an object does not verify.
var (
	ErrUnsigned     = errors.New("not signed")
	ErrBadSignature = errors.New("the signature does not match")
)

// UnknownKidError reports a signature by a key that is not in the [Keyring].
type UnknownKidError struct{ Kid string }

func (e UnknownKidError) Error() string {
	return fmt.Sprintf("signed by kid %q, which is not pinned", e.Kid)
}

// Keyring is the set of keys whose signatures count. A nil one trusts no key.
type Keyring struct {
	byKid map[string][]trustedKey // a bare key, which fits any kid, is under ""
}

type trustedKey struct {
	key      ed25519.PublicKey
	expanded *ed25519.ExpandedPublicKey
}

// NewKeyring trusts the given keys.
func NewKeyring(trusted ...keys.Public) *Keyring { return new(Keyring).With(trusted...) }

// With returns a Keyring that also trusts more.
func (r *Keyring) With(more ...keys.Public) *Keyring {
	byKid := map[string][]trustedKey{}
	maps.Copy(byKid, r.byKid)
	for _, k := range more {
		if expanded, err := ed25519.NewExpandedPublicKey(k.Key); err == nil {
			byKid[k.Kid] = append(slices.Clip(byKid[k.Kid]), trustedKey{k.Key, expanded})
		}
	}
	return &Keyring{byKid}
}

// claim returns the signature on o, and the keys that fit its kid: at least one, and the named ones first.
func (r *Keyring) claim(o Object) (sig []byte, fitting []trustedKey, err error) {
	if o.Get("sig") == nil {
		return nil, nil, ErrUnsigned
	}
	sig = make([]byte, ed25519.SignatureSize)
	if err := keys.Decode(sig, []byte(o.Text("sig"))); err != nil {
		return nil, nil, fmt.Errorf(`"sig" is %w`, err)
	}
	kid := o.Text("kid")
	if err := keys.CheckKid(kid); err != nil {
		return nil, nil, err
	}
	if r == nil || r.byKid[kid] == nil && r.byKid[""] == nil {
		return nil, nil, UnknownKidError{kid}
	}
	return sig, slices.Concat(r.byKid[kid], r.byKid[""]), nil
}

// Verify returns the key that signed o, under the kid that o gives.
func (r *Keyring) Verify(o Object) (keys.Public, error) {
	sig, fitting, err := r.claim(o)
	if err != nil {
		return keys.Public{}, err
	}
	message := o.AppendWithout(make([]byte, 0, len(o.Bytes)), "sig")
	for _, k := range fitting {
		if ed25519.VerifyExpanded(k.expanded, message, sig) {
			return keys.Public{Kid: o.Text("kid"), Key: k.key}, nil
		}
	}
	return keys.Public{}, fmt.Errorf("%w key %q", ErrBadSignature, o.Text("kid"))
}

var batches = sync.Pool{New: func() any { return ed25519.NewBatchVerifier() }}

// VerifyAll checks many objects at once, and returns the verdict of [Keyring.Verify] on each.
func (r *Keyring) VerifyAll(objects []Object) []error {
	batch := batches.Get().(*ed25519.BatchVerifier)
	defer func() { batches.Put(batch.Reset()) }()
	faults := make([]error, len(objects))
	var message []byte
	var batched []int
	for i, o := range objects {
		sig, fitting, err := r.claim(o)
		if err != nil {
			faults[i] = err
			continue
		}
		message = o.AppendWithout(message[:0], "sig")
		batch.AddExpanded(fitting[0].expanded, message, sig)
		batched = append(batched, i)
	}
	_, good := batch.Verify(nil)
	for j, i := range batched {
		if !good[j] { // but another key may fit
			_, faults[i] = r.Verify(objects[i])
		}
	}
	return faults
}

// VerifyLines parses and verifies lines, and returns an object and an error or nil for each.
func (r *Keyring) VerifyLines(lines [][]byte) ([]Object, []error) {
	objects, faults := make([]Object, len(lines)), make([]error, len(lines))
	for i, line := range lines {
		objects[i], faults[i] = ParseObject(line)
	}
	for i, err := range r.VerifyAll(objects) {
		faults[i] = cmp.Or(faults[i], err)
	}
	return objects, faults
}
