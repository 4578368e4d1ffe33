package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/gowebpki/jcs"

	"github.com/rsas-feed/rsas/lib/keys"
)

// Sign returns the canonical form of a JSON object with "kid" and "sig" added.
// Any that it had are replaced.
func Sign(key keys.Private, data []byte) ([]byte, error) {
	message, sigAt, err := prepare(key.Public.Kid, data)
	if err != nil {
		return nil, err
	}
	return insert(message, sigAt, `"sig":"`+keys.Encode(key.Sign(message))+`"`), nil
}

// SigningInput returns the exact bytes that the key named kid signs for an object.
func SigningInput(kid string, data []byte) ([]byte, error) {
	message, _, err := prepare(kid, data)
	return message, err
}

func prepare(kid string, data []byte) (message []byte, sigAt int, err error) {
	canonical, err := jcs.Transform(data)
	if err != nil {
		if _, clearer := ParseObject(data); clearer != nil {
			err = clearer
		}
		return nil, 0, err
	}
	o, err := SplitObject(canonical)
	if err == nil && (o.Get("sig") != nil || o.Get("kid") != nil) {
		o, err = SplitObject(o.AppendWithout(nil, "kid", "sig"))
	}
	if err != nil {
		return nil, 0, err
	}
	message = insert(o.Bytes, o.place("kid"), `"kid":"`+kid+`"`)
	if sigAt = o.place("sig") + len(message) - len(o.Bytes); o.place("sig") == 1 && len(o.Members) > 0 {
		sigAt -= len(",") // "kid" went in first, with its comma after it
	}
	return message, sigAt, nil
}

// place returns the offset at which a member with an ASCII name belongs: after
// the last member that sorts before it, or else after the opening brace.
func (o Object) place(name string) int {
	at := 1
	for _, m := range o.Members {
		other := m.Name
		if bytes.IndexByte(other, '\\') >= 0 {
			other, _ = jsontext.AppendUnquote(nil, o.Bytes[m.start:m.start+len(m.Name)+2])
		}
		if string(other) > name {
			break
		}
		at = m.end
	}
	return at
}

func insert(object []byte, at int, member string) []byte {
	switch {
	case at > 1:
		member = "," + member
	case len(object) > len("{}"):
		member += ","
	}
	// One spare byte, for the newline that callers add.
	out := make([]byte, 0, len(object)+len(member)+1)
	return append(append(append(out, object[:at]...), member...), object[at:]...)
}
