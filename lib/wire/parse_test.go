package wire_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

func parse[T any](text string, as func(wire.Object) (T, error)) (T, error) {
	o, err := wire.ParseObject([]byte(text))
	if err != nil {
		panic(err)
	}
	return as(o)
}

func TestEveryPrefixIsCutShort(t *testing.T) {
	const whole = `{"a":"ê€😀\ud83d\ude00\n","b":[-1.5e+30,true,false,null], "records":[{"c":{}}]}`
	for n := 1; n < len(whole); n++ {
		if _, err := wire.ParseObject([]byte(whole[:n])); !errors.Is(err, wire.ErrTruncated) {
			t.Errorf("%q: %v", whole[:n], err)
		}
	}
}

func TestOnlyTrueMeansEdited(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "false": false, `"true"`: false, "null": false, "1": false} {
		r, err := parse(`{"rsas":"0.1","type":"record","id":"i","rev":2,"source":"s",`+
			`"observed_at":"2026-01-02T03:04:05Z","edited":`+value+`}`, wire.ParseRecord)
		sitetest.Check(t, err)
		written, err := r.Unsigned()
		sitetest.Check(t, err)
		if r.Edited != want || strings.Contains(string(written), "edited") != want {
			t.Errorf("%s is read as %v and written as %s", value, r.Edited, written)
		}
	}
}

func TestFormsOfASource(t *testing.T) {
	for source, valid := range map[string]bool{
		`{"id":"s","status":"failing","held":2.0,"later":null}`: true,
		`{"id":"s","status":"ok","held":-1}`:                    false,
		`{"id":"s","status":"ok","held":1.5}`:                   false,
		`{"id":"s","status":"ok","held":"2"}`:                   false,
		`{"id":"s","status":"ok","held":null}`:                  false,
		`{"id":"s","status":"ok","tags":[null]}`:                false,
		`{"id":"s","status":"ok","last_gap_at":null}`:           false,
		`{"id":"s","status":"asleep"}`:                          false,
		`{"status":"ok"}`:                                       false,
	} {
		list, err := parse(`{"rsas":"0.1","type":"sources","generated_at":"2026-01-02T03:04:05Z","sources":[`+source+`]}`,
			wire.ParseSources)
		if (err == nil) != valid || valid && list.Sources[0].Held != 2 {
			t.Errorf("%s: %+v, %v", source, list, err)
		}
	}
}
