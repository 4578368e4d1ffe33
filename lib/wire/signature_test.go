package wire_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gowebpki/jcs"
	"pgregory.net/rapid"

	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

var key = sitetest.Key("k1")

func object(depth int) *rapid.Generator[map[string]any] {
	names := rapid.SampledFrom([]string{"kid", "sig", "records", "k", "sif", "z", "", "a", "A", "a!", "kie"})
	names = rapid.OneOf(names, names, names, names, rapid.String(),
		rapid.SampledFrom([]string{"sig\"", "ki\n", "\U0001F600", "\ufb33"}))
	values := []*rapid.Generator[any]{
		rapid.String().AsAny(), rapid.Bool().AsAny(), rapid.Int64().AsAny(),
		rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).AsAny(),
		rapid.SampledFrom([]any{
			nil, jsontext.Value("-0"), jsontext.Value("1.0E+2"), jsontext.Value("1e-400"),
			jsontext.Value(`"\u00e9\/\u2028"`), jsontext.Value(`"\u001F"`),
		}),
	}
	if depth > 0 {
		element := rapid.OneOf(object(depth-1).AsAny(), rapid.Int().AsAny())
		values = append(values, object(depth-1).AsAny(), rapid.SliceOfN(element, 0, 3).AsAny())
	}
	return rapid.MapOfN(names, rapid.OneOf(values...), 0, 6)
}

type fataler interface{ Fatalf(string, ...any) }

// checkAgreement holds what is accepted to jcs and to a strict JSON reader, and
// signatures to crypto/ed25519.
func checkAgreement(t fataler, data []byte) {
	o, err := wire.ParseObject(data)
	if err != nil {
		if _, signErr := wire.Sign(key, data); signErr == nil {
			t.Fatalf("%q is signed, but cannot be read: %v", data, err)
		}
		return
	}
	want, err := jcs.Transform(data)
	if err != nil || !bytes.Equal(o.Bytes, want) || !jsontext.Value(data).IsValid() {
		t.Fatalf("%s gives %s, but jcs %s (%v)", data, o.Bytes, want, err)
	}
	if split, _ := wire.ParseObject(want); !reflect.DeepEqual(o, split) {
		t.Fatalf("the members of %s are not those of its canonical form", data)
	}
	line, err := wire.Sign(key, data)
	if err != nil {
		t.Fatalf("signing %s: %v", data, err)
	}
	checkSigned(t, line)
}

func checkSigned(t fataler, line []byte) {
	if again, err := jcs.Transform(line); err != nil || !bytes.Equal(line, again) {
		t.Fatalf("the signed line %s is not canonical (%v)", line, err)
	}
	var members map[string]jsontext.Value
	_ = json.Unmarshal(line, &members)
	sig := make([]byte, 64)
	_ = keys.Decode(sig, bytes.Trim(members["sig"], `"`))
	delete(members, "sig")
	unsigned, _ := json.Marshal(members)
	message, _ := jcs.Transform(unsigned)
	o, _ := wire.ParseObject(line)
	_, err := wire.NewKeyring(key.Public).Verify(o)
	if err != nil || !ed25519.Verify([]byte(key.Public.Key), message, sig) {
		t.Fatalf("%s does not verify (%v)", line, err)
	}
}

func drawJSON(t *rapid.T) []byte {
	data, _ := json.Marshal(object(2).Draw(t, "object"), json.Deterministic(true), jsontext.PreserveRawStrings(true),
		jsontext.Multiline(rapid.Bool().Draw(t, "indent")), jsontext.EscapeForHTML(rapid.Bool().Draw(t, "escape")))
	return data
}

func TestReaderAgreesWithJCS(t *testing.T) {
	sitetest.Property(t, 1000, func(t *rapid.T) {
		data := drawJSON(t)
		if _, err := wire.ParseObject(data); err != nil {
			t.Fatalf("%s: %v", data, err)
		}
		checkAgreement(t, data)
	})
}

// What is canonical, or nearly, takes a shorter way through the reader.
func TestNearlyCanonicalAgreesWithJCS(t *testing.T) {
	insertions := []string{
		"", " ", "\n", "0", ".0", "e0", "-", `\/`, `\u0061`, `\ud800`, "\xff", "\x01", ",",
		`"a":1,`, `"z":1,`, `,"a":1`, `,"z":1`, `"\u0061":1,`,
	}
	sitetest.Property(t, 200, func(t *rapid.T) {
		data, _ := jcs.Transform(drawJSON(t))
		insertion := []byte(rapid.SampledFrom(insertions).Draw(t, "insertion"))
		for at := range len(data) + 1 {
			if at == len(data) || at == 0 || bytes.ContainsAny(data[at-1:at+1], `{}[]:,`) {
				checkAgreement(t, slices.Concat(data[:at], insertion, data[at:]))
			}
		}
	})
}

// A page and a head are put together from their records' bytes.
func TestPagesAndHeadsAgreeWithJCS(t *testing.T) {
	sitetest.Property(t, 200, func(t *rapid.T) {
		span := wire.NewSpan(0, wire.Chain{})
		for range rapid.IntRange(0, 4).Draw(t, "records") {
			line, _ := wire.Sign(key, drawJSON(t))
			span.Append(wire.Record{Bytes: line})
		}
		page := &wire.Page{Span: span, Number: rapid.Int64Range(0, 2).Draw(t, "number")}
		head := &wire.Head{Span: span, FormerKeys: []keys.Public{sitetest.Key("records").Public}}
		for _, input := range []func(string) (wire.SigningInput, error){page.SigningInput, head.SigningInput} {
			in, err := input(key.Public.Kid)
			if err != nil {
				t.Fatal(err)
			}
			line := in.Sign(key)
			checkSigned(t, line)
			if o, _ := wire.ParseObject(line); len(o.Get("records").Elements) != len(span.Records) {
				t.Fatalf("%s lacks records", line)
			}
		}
	})
}

func TestAPageWithTooManyMembersIsNotSigned(t *testing.T) {
	members := map[string]int{}
	for i := range 998 {
		members[strconv.Itoa(i)] = 0
	}
	data, _ := json.Marshal(members)
	line, _ := wire.Sign(key, data)
	page := &wire.Page{Span: wire.NewSpan(0, wire.Chain{})}
	page.Append(slices.Repeat([]wire.Record{{Bytes: line}}, 99)...)
	_, err := page.SigningInput("k1")
	sitetest.Check(t, err)
	page.Append(wire.Record{Bytes: line})
	if _, err := page.SigningInput("k1"); err == nil {
		t.Error("no verifier would read this page")
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range []string{
		`{}`, `{"z":1,"a":"\n"}`, `{"a":1e999}`, `{"records":[{"a":[],"b":{"c":10}},1],"sig":"x"}`,
		`{"a":"\ud83d\ude00","b":9007199254740993}`, `{"\\":"\\\"]}\\","records":[[],"",{}]}`,
	} {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkAgreement(t, data) })
}

func TestRefusals(t *testing.T) {
	for _, bad := range []string{
		`{"a":1,"\u0061":2}`, `{"a":{"b":1,"b":1}}`, `{"a":"\ud800"}`, "{\"a\":\"\xff\"}", `{"a":1e999}`,
		`[]`, `{} {}`, `{"a":01}`, ``, `{"a":1,"a":1}`, `{"b":1,"a":1,"b":1}`, `{"records":[{"a":1,"a":1}]}`, `{"a":[`,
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
	ring := wire.NewKeyring(keys.Public{Key: key.Public.Key}, keys.Public{Key: other.Public.Key})
	errs := ring.VerifyAll(objects)
	for i := range objects {
		if want := i == 7 || i == 299; errors.Is(errs[i], wire.ErrBadSignature) != want || !want && errs[i] != nil {
			t.Errorf("object %d: %v", i, errs[i])
		}
	}
}

func TestEachLineHasItsOwnVerdict(t *testing.T) {
	renamed := key
	renamed.Public.Kid = "k9"
	good, _ := wire.Sign(key, []byte(`{"n":1}`))
	misnamed, _ := wire.Sign(renamed, []byte(`{"n":1}`))
	lines := [][]byte{[]byte(`{"n":1}`), good, misnamed, bytes.Replace(good, []byte(`"n"`), []byte(`"m"`), 1), good[:9]}
	want := []error{wire.ErrUnsigned, nil, wire.UnknownKidError{Kid: "k9"}, wire.ErrBadSignature, wire.ErrTruncated}
	_, faults := wire.NewKeyring(key.Public).VerifyLines(lines)
	if !slices.EqualFunc(faults, want, errors.Is) {
		t.Errorf("got %q", faults)
	}
}
