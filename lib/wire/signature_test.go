package wire_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gowebpki/jcs"
	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

var key = sitetest.Key("k1")

func object(depth int) *rapid.Generator[map[string]any] {
	names := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"kid", "sig", "records", "k", "sif", "sig\"", "ki\n", "z", "\U0001F600", "\ufb33"}))
	values := []*rapid.Generator[any]{
		rapid.String().AsAny(), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).AsAny(),
		rapid.SampledFrom([]any{nil, jsontext.Value("-0"), jsontext.Value("1.0E+2"), jsontext.Value("1e-400"), jsontext.Value(`"\u00e9\/\u2028"`)}),
	}
	if depth > 0 {
		values = append(values, object(depth-1).AsAny(), rapid.SliceOfN(rapid.OneOf(object(depth-1).AsAny(), rapid.Int().AsAny()), 0, 3).AsAny())
	}
	return rapid.MapOfN(names, rapid.OneOf(values...), 0, 6)
}

// checkAgreement holds the reading side to jcs, and signatures to crypto/ed25519.
func checkAgreement(t interface{ Fatalf(string, ...any) }, data []byte) {
	o, err := wire.ParseObject(data)
	if err != nil {
		return
	}
	if want, err := jcs.Transform(data); err != nil || !bytes.Equal(o.Bytes, want) {
		t.Fatalf("jsontext gives %s, jcs %s (%v)", o.Bytes, want, err)
	}
	line, err := wire.Sign(key, data)
	if again, _ := jcs.Transform(line); err != nil || !bytes.Equal(line, again) {
		t.Fatalf("the signed line %s is not canonical (%v)", line, err)
	}
	var members map[string]jsontext.Value
	_ = json.Unmarshal(line, &members)
	sig := make([]byte, 64)
	_ = keys.Decode(sig, bytes.Trim(members["sig"], `"`))
	delete(members, "sig")
	unsigned, _ := json.Marshal(members)
	message, _ := jcs.Transform(unsigned)
	o, _ = wire.ParseObject(line)
	if _, err := wire.NewKeyring(key.Public).Verify(o); err != nil || !ed25519.Verify([]byte(key.Public.Key), message, sig) {
		t.Fatalf("%s does not verify (%v)", line, err)
	}
}

func TestReaderAgreesWithJCS(t *testing.T) {
	sitetest.Property(t, 1000, func(t *rapid.T) {
		data, _ := json.Marshal(object(2).Draw(t, "object"), jsontext.Multiline(rapid.Bool().Draw(t, "indent")), jsontext.EscapeForHTML(true))
		if _, err := wire.ParseObject(data); err != nil {
			t.Fatalf("%s: %v", data, err)
		}
		checkAgreement(t, data)
	})
}

func FuzzParse(f *testing.F) {
	for _, s := range []string{`{}`, `{"z":1}`, `{"a":1e999}`, `{"records":[{"a":[]},1],"sig":"x"}`, `{"a":"\ud83d\ude00","b":9007199254740993}`} {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkAgreement(t, data) })
}

func TestRefusals(t *testing.T) {
	for _, bad := range []string{
		`{"a":1,"\u0061":2}`, `{"a":{"b":1,"b":1}}`, `{"a":"\ud800"}`, "{\"a\":\"\xff\"}", `{"a":1e999}`, `[]`, `{} {}`, `{"a":01}`, ``,
		`{"a":` + strings.Repeat("[", 32) + strings.Repeat("]", 32) + `}`,
	} {
		if _, err := wire.ParseObject([]byte(bad)); err == nil {
			t.Errorf("Parse accepts %q", bad)
		}
		if _, err := wire.Sign(key, []byte(bad)); err == nil {
			t.Errorf("Sign accepts %q", bad)
		}
	}
}

func TestOverflowIsJudgedByValue(t *testing.T) {
	const largest = "1.7976931348623157e+308"
	for value, legal := range map[string]bool{
		largest:                           true,
		"1.7976931348623157e308":          true,
		"-1.7976931348623158E308":         true, // which rounds down
		"1e-999":                          true,
		`"1.7976931348623157e\u002b308"`:  true,
		`["1e999",17976931348623157e292]`: true,
		largest + "0":                     false,
		"-" + largest + "0":               false,
		"1.7976931348623159e308":          false,
		"1" + strings.Repeat("0", 309):    false,
		`[` + largest + `,{"b":1e999}]`:   false,
	} {
		data := []byte(`{"a":` + value + `}`)
		if _, err := wire.ParseObject(data); (err == nil) != legal {
			t.Errorf("%s: %v", value, err)
		}
		checkAgreement(t, data)
	}
}

func TestBatchNamesEachBadObject(t *testing.T) {
	other := sitetest.Key("k2")
	objects := make([]wire.Object, 300)
	for i := range objects {
		signer := key
		if i%100 == 50 {
			signer = other
		}
		line, _ := wire.Sign(signer, fmt.Appendf(nil, `{"n":%d}`, i))
		if i == 7 || i == 299 {
			line = bytes.Replace(line, []byte(`"n"`), []byte(`"m"`), 1)
		}
		objects[i], _ = wire.ParseObject(line)
	}
	// Two bare pins both fit every kid, so the batch's first guess is sometimes wrong.
	errs := wire.NewKeyring(keys.Public{Key: key.Public.Key}, keys.Public{Key: other.Public.Key}).VerifyAll(objects)
	for i := range objects {
		if want := i == 7 || i == 299; errors.Is(errs[i], wire.ErrBadSignature) != want || !want && errs[i] != nil {
			t.Errorf("object %d: %v", i, errs[i])
		}
	}
}
