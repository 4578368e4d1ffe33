package wire

import (
	"bytes"
	"cmp"
	"encoding/json/v2"

	"github.com/gowebpki/jcs"

	"github.com/rsas-feed/rsas/lib/keys"
)

// SigningInput is an object that lacks only its signature.
type SigningInput struct {
	// Bytes is exactly what is signed: the canonical form, with "kid" and without "sig".
	Bytes []byte

	sigAt int // the end of the member that "sig" is to follow
}

// Sign returns the canonical form of a JSON object with "kid" and "sig" added.
// Any that it had are replaced.
func Sign(key keys.Private, data []byte) ([]byte, error) {
	in, err := newSigningInput(key.Public.Kid, data)
	if err != nil {
		return nil, err
	}
	return in.Sign(key), nil
}

// Sign returns the object in canonical form, with "sig".
func (in SigningInput) Sign(key keys.Private) []byte { return in.withSignature(key.Sign(in.Bytes)) }

func (in SigningInput) withSignature(sig []byte) []byte {
	member := `,"sig":"` + keys.Encode(sig) + `"`
	out := make([]byte, 0, len(in.Bytes)+len(member)+len("\n")) // callers add the newline
	out = append(out, in.Bytes[:in.sigAt]...)
	out = append(out, member...)
	return append(out, in.Bytes[in.sigAt:]...)
}

func newSigningInput(kid string, data []byte) (SigningInput, error) {
	canonical, err := jcs.Transform(data)
	if err != nil {
		_, clearer := ParseObject(data)
		return SigningInput{}, cmp.Or(clearer, err)
	}
	o, _, err := split(canonical)
	if err != nil {
		return SigningInput{}, err
	}
	// Names can be compared as they are written: a backslash, like all that it escapes, sorts before small letters.
	members := o.Members
	out := append(make([]byte, 0, len(o.Bytes)+len(kid)+len(`"kid":"",`)), '{')
	for ; len(members) > 0 && string(members[0].Name) < "kid"; members = members[1:] {
		out = append(append(out, o.whole(&members[0])...), ',')
	}
	out = append(out, `"kid":"`+kid+`"`...)
	sigAt := len(out)
	for i := range members {
		m := &members[i]
		if string(m.Name) == "kid" || string(m.Name) == "sig" {
			continue
		}
		out = append(append(out, ','), o.whole(m)...)
		if string(m.Name) < "sig" {
			sigAt = len(out)
		}
	}
	return SigningInput{append(out, '}'), sigAt}, nil
}

// signingInputOf returns the signing input of a struct.
func signingInputOf(kid string, v any) (SigningInput, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return SigningInput{}, err
	}
	return newSigningInput(kid, data)
}

// withRecords is [signingInputOf] for a struct that embeds [spanMembers]. The
// canonical form of an array is that of its elements, joined, so the records
// are put in as they stand.
func withRecords(kid string, v any, records []Record) (SigningInput, error) {
	empty, err := signingInputOf(kid, v)
	if err != nil {
		return SigningInput{}, err
	}
	size := len(empty.Bytes)
	for i := range records {
		size += len(records[i].Bytes) + len(",")
	}
	const opening = `"records":[`
	at := bytes.Index(empty.Bytes, []byte(opening)) + len(opening)
	out := append(make([]byte, 0, size), empty.Bytes[:at]...)
	for i := range records {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, records[i].Bytes...)
	}
	out = append(out, empty.Bytes[at:]...)
	in := SigningInput{out, empty.sigAt + len(out) - len(empty.Bytes)}

	// Each member has a colon, so only a document with very many can be over the limit.
	if bytes.Count(out, []byte(":")) >= maxMembers {
		_, err = ParseObject(in.withSignature(nil))
	}
	return in, err
}
