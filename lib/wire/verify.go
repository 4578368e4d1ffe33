package wire

import (
	"cmp"
	"errors"
	"fmt"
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
	keys     []keys.Public
	expanded []*ed25519.ExpandedPublicKey
}

// NewKeyring trusts the given keys.
func NewKeyring(trusted ...keys.Public) *Keyring {
	r := new(Keyring)
	// Named keys go first: a batch tries only the first key that fits.
	for _, named := range []bool{true, false} {
		for _, k := range trusted {
			if e, err := ed25519.NewExpandedPublicKey(k.Key); err == nil && named == (k.Kid != "") {
				r.keys, r.expanded = append(r.keys, k), append(r.expanded, e)
			}
		}
	}
	return r
}

// With returns a Keyring that also trusts more.
func (r *Keyring) With(more ...keys.Public) *Keyring {
	return NewKeyring(slices.Concat(more, r.keys)...)
}

func (r *Keyring) fits(i int, kid string) bool { return r.keys[i].Kid == "" || r.keys[i].Kid == kid }

// claim is what an object says about its own signature.
type claim struct {
	kid   string
	sig   [ed25519.SignatureSize]byte
	first int // the first key that fits kid
}

func (r *Keyring) claim(o Object) (claim, error) {
	c := claim{kid: o.Text("kid")}
	if o.Get("sig") == nil {
		return c, ErrUnsigned
	}
	if err := keys.Decode(c.sig[:], []byte(o.Text("sig"))); err != nil {
		return c, fmt.Errorf(`"sig" is %w`, err)
	}
	if err := keys.CheckKid(c.kid); err != nil {
		return c, err
	}
	for i := range cmp.Or(r, new(Keyring)).keys {
		if r.fits(i, c.kid) {
			c.first = i
			return c, nil
		}
	}
	return c, UnknownKidError{c.kid}
}

// Verify returns the key that signed o, under the kid that o gives.
func (r *Keyring) Verify(o Object) (keys.Public, error) {
	c, err := r.claim(o)
	if err != nil {
		return keys.Public{}, err
	}
	message := o.AppendWithout(make([]byte, 0, len(o.Bytes)), "sig")
	for i, k := range r.keys {
		if r.fits(i, c.kid) && ed25519.VerifyExpanded(r.expanded[i], message, c.sig[:]) {
			return keys.Public{Kid: c.kid, Key: k.Key}, nil
		}
	}
	return keys.Public{}, fmt.Errorf("%w key %q", ErrBadSignature, c.kid)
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
		c, err := r.claim(o)
		if err != nil {
			faults[i] = err
			continue
		}
		message = o.AppendWithout(message[:0], "sig")
		batch.AddExpanded(r.expanded[c.first], message, c.sig[:])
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
