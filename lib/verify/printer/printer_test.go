package printer

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/verify"
	"github.com/rsas-feed/rsas/lib/wire"
)

var pins = []string{sitetest.Key("k1").Public.String()}

func signed(t testing.TB, object string) string {
	line, err := wire.Sign(sitetest.Key("k1"), []byte(object))
	sitetest.Check(t, err)
	return string(line)
}

func compile(t *testing.T, text string) *Program {
	program, err := Compile(text)
	sitetest.Check(t, err)
	return program
}

func writeTo(out io.Writer) func(verify.Text) error {
	return func(text verify.Text) error {
		in, err := text.Reader()
		if err == nil {
			_, err = io.Copy(out, in)
		}
		return err
	}
}

const record = `{"rsas":"0.1","type":"record","id":"x","rev":1,"source":"s","observed_at":"2026-01-02T03:04:05Z",` +
	`"title":"{a}","later":{"b":[{}]}}`

func TestFilter(t *testing.T) {
	good := signed(t, record)
	spread := strings.NewReplacer(`,"`, ",\r\n\"", `[{}]`, "[\n{}\n]", `]}`, "]}\n").Replace(good)
	lines := strings.Count(spread, "\n") + 1
	with := func(old, replacement string) string { return signed(t, strings.Replace(record, old, replacement, 1)) }
	for name, c := range map[string]struct {
		input   string
		printed int
		message string
	}{
		"a line":             {good, 1, "verified 1 object"},
		"spread, with a BOM": {"\ufeff" + spread + "\n\n" + good + "\n " + spread, 3, "verified 3 objects"},
		"lines keep numbers": {spread + "\n" + `{"a":1}`, 1, fmt.Sprintf("line %d: not signed", lines+1)},
		"a line cut short":   {`{"a":[1,` + "\n" + good + "\n" + spread, 2, "line 1: invalid JSON"},
		"spread, cut short":  {spread[:len(spread)-2], 0, "line 1: invalid JSON"},
		"a broken string":    {strings.Replace(good, "record", "rec\nord", 1), 0, "line 2: "},
		"a broken number":    {strings.Replace(with(`"rev":1`, `"rev":11`), ":11", ":1\n1", 1), 0, "line 2: "},
		"many cut short":     {strings.Repeat(`{"a":`+"\n", 30_000), 0, "30000 of 30000 lines"},
		"nothing":            {"", 0, "the input is empty"},
		"blank lines":        {"\ufeff \r\n\n", 0, "the input is empty"},
		"a script as a link": {with(`"title"`, `"link":"javascript:0","title"`), 0, `"link" is not`},
		"no type":            {with(`"type":"record",`, ""), 0, `"type"`},
		"no version":         {with(`"rsas":"0.1",`, ""), 0, `"rsas"`},
		"neither":            {with(`"rsas":"0.1","type":"record",`, ""), 0, `"type"`},
		"a misspelled type":  {with(`"rsas":"0.1","type":"record"`, `"type":"Record"`), 0, `"type"`},
		"an id of its own":   {signed(t, `{"type":"note","id":"a","source":"b"}`), 1, "verified 1 object"},
		"a hollow head":      {with(`"record"`, `"head"`), 0, "line 1: "},
		"no document at all": {signed(t, `{"type":"note"}`), 1, "verified 1 object"},
	} {
		for _, in := range []io.Reader{strings.NewReader(c.input), iotest.OneByteReader(strings.NewReader(c.input))} {
			var out, log strings.Builder
			err := Filter(t.Context(), pins, nil, in, &out, sitetest.Log(&log))
			said := fmt.Sprint(log.String(), err)
			if strings.Count(out.String(), "\n") != c.printed || !strings.Contains(said, c.message) ||
				(err == nil) != strings.HasPrefix(c.message, "verified") {
				t.Errorf("%s: printed %q and said %.500s", name, out.String(), said)
			}
		}
	}
}

func FuzzJoiningKeepsTextAndLines(f *testing.F) {
	f.Add("{\n\"a\": [\n{}\n]\n} x\n{\"b\":\n{\n}")
	f.Fuzz(func(t *testing.T, input string) {
		joined, err := io.ReadAll(oneObjectALine(strings.NewReader(input)))
		text := strings.NewReplacer("\n", "", " ", "", "\t", "", "\r", "", "\ufeff", "").Replace
		if err != nil || text(string(joined)) != text(input) ||
			bytes.Count(joined, []byte("\n")) != strings.Count(input, "\n") {
			t.Errorf("%q became %q: %v", input, joined, err)
		}
	})
}

func TestRawTextCannotSteerATerminal(t *testing.T) {
	program := compile(t, ".title")
	program.Raw = true
	for forTerminal, want := range map[bool]string{false: "a\x1b[2J\u009b\tb\n", true: "a\ufffd[2J\ufffd\tb\n"} {
		program.ForTerminal = forTerminal
		got, err := program.apply(t.Context(), []byte(`{"title":"a\u001b[2J\u009b\tb"}`), nil, nil)
		if err != nil || string(got) != want {
			t.Errorf("%q: %v", got, err)
		}
	}
}

func TestAProgramThatFailsPrintsNothing(t *testing.T) {
	site := sitetest.New(t, 500)
	site.Add(1500)
	o := verify.Options{Location: string(site.Site), Pins: pins}
	var got strings.Builder
	out := Output{Deliver: writeTo(&got)}
	if err := out.Records(t.Context(), o); err != nil || got.String() != site.Records() {
		t.Errorf("the output is not the archive: %v", err)
	}
	got.Reset()
	out.JQ = compile(t, `if $position < 1499 then . else error end`)
	if err := out.Records(t.Context(), o); err == nil || got.Len() > 0 {
		t.Errorf("a program that failed printed %d bytes: %v", got.Len(), err)
	}
}

func TestCitationOnStandardInputMayHaveAByteOrderMark(t *testing.T) {
	site := sitetest.New(t, 5)
	site.Add(1)
	o := verify.Options{Location: string(site.Site), Pins: pins}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(site.Records())
	sitetest.Check(t, err)
	for _, cited := range []string{"\ufeff" + site.Records(), utf16} {
		var got strings.Builder
		err := Output{Deliver: writeTo(&got)}.Citation(t.Context(), o, "-", strings.NewReader(cited))
		if err != nil || !strings.HasPrefix(got.String(), `{"position":0,"status":"current",`) {
			t.Errorf("printed %q: %v", got.String(), err)
		}
	}
}

func TestSourceVariable(t *testing.T) {
	site := sitetest.New(t, 5)
	site.Add(1)
	asked := 0
	list := signed(t, `{"rsas":"0.1","type":"sources","generated_at":"2026-01-02T03:04:05Z",`+
		`"sources":[{"id":"other","name":"No","status":"ok"},{"id":"s","name":"Yes","status":"ok"}]}`)
	host := http.NewServeMux()
	host.Handle("/", http.FileServerFS(os.DirFS(string(site.Site))))
	host.HandleFunc("/"+wire.SourcesPath, func(w http.ResponseWriter, _ *http.Request) {
		asked++
		_, _ = io.WriteString(w, list)
	})
	client := httptest.NewTestServer(t, host).Client()
	for _, c := range []struct {
		program, want string
		since         int64
		asks          int
	}{
		{"$source.name", "\"Yes\"\n", 0, 1},
		{"$source.name", "", verify.Now, 0},
		{`"$source" as $source | $source`, "\"$source\"\n", 0, 0},
	} {
		asked = 0
		var got strings.Builder
		o := verify.Options{Location: "http://example.com/", Client: client, Pins: pins, Since: c.since, MaxAge: 1 << 62}
		err := Output{JQ: compile(t, c.program), Deliver: writeTo(&got)}.Records(t.Context(), o)
		if err != nil || got.String() != c.want || asked != c.asks {
			t.Errorf("%+v: printed %q after %d requests for the list: %v", c, got.String(), asked, err)
		}
	}
}
