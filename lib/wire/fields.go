package wire

import (
	"bytes"
	"encoding"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"
)

// fields reads the members of one document and remembers the first fault.
type fields struct {
	object Object
	err    error
}

// Whether a member must be present.
const (
	required = true
	optional = false
)

func open(o Object, wantType string) fields {
	f := fields{object: o}
	if got := o.Text("type"); got != wantType {
		f.err = fmt.Errorf(`"type" is %.40q where %q belongs`, got, wantType)
	} else if got := o.Text("rsas"); got != Version {
		f.err = fmt.Errorf(`"rsas" is %.40q, but this program reads format %q`, got, Version)
	}
	return f
}

func (f *fields) fail(name string, err error) {
	if f.err == nil && err != nil {
		f.err = fmt.Errorf("%q is %w", name, err)
	}
}

// check records a fault in the document as a whole, unless ok.
func (f *fields) check(ok bool, fault string) {
	if f.err == nil && !ok {
		f.err = errors.New(fault)
	}
}

func (f *fields) get(name string, must bool) *Member {
	m := f.object.Get(name)
	if m == nil && must {
		f.fail(name, errors.New("missing"))
	}
	return m
}

func (f *fields) text(name string, must bool) string {
	m := f.get(name, must)
	if m == nil {
		return ""
	}
	s, ok := m.Text()
	if !ok {
		f.fail(name, errors.New("not a string"))
	} else if s == "" && must {
		f.fail(name, errors.New("empty"))
	}
	return s
}

func (f *fields) integer(name string, least, most int64) int64 {
	m := f.get(name, required)
	if m == nil {
		return 0
	}
	n, err := strconv.ParseInt(string(m.Value), 10, 64)
	if err != nil || n < least || n > most {
		f.fail(name, fmt.Errorf("not an integer from %d to %d", least, most))
		return 0
	}
	return n
}

func (f *fields) boolean(name string, must bool) bool {
	m := f.get(name, must)
	if m != nil && m.Value.Kind() != 't' && m.Value.Kind() != 'f' {
		f.fail(name, errors.New("not true or false"))
	}
	return m != nil && m.Value.Kind() == 't'
}

func (f *fields) parse(name string, must bool, into encoding.TextUnmarshaler) {
	if f.get(name, must) != nil {
		f.fail(name, into.UnmarshalText([]byte(f.text(name, required))))
	}
}

func (f *fields) array(name string, must bool) *Member {
	m := f.get(name, must)
	if m != nil && m.Value.Kind() != '[' {
		f.fail(name, errors.New("not an array"))
		return nil
	}
	return m
}

// refuseNull keeps null from being read as a zero value.
var refuseNull = json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ any) error {
	if d.PeekKind() == 'n' {
		return errors.New("null is a wrong type")
	}
	return errors.ErrUnsupported
}))

func (f *fields) list(name string, must bool, into any) {
	m := f.array(name, must)
	if m == nil {
		return
	}
	var options []json.Options
	if bytes.Contains(m.Value, []byte("null")) { // since looking at every value is slow
		options = append(options, refuseNull)
	}
	if err := json.Unmarshal(m.Value, into, options...); err != nil {
		f.fail(name, fmt.Errorf("malformed: %w", err))
	}
}

func (f *fields) records() []Record {
	m := f.array("records", required)
	if m == nil || f.err != nil {
		return nil
	}
	records := make([]Record, len(m.Elements))
	for i, o := range m.Elements {
		records[i], f.err = ParseRecord(o)
		if f.err != nil {
			f.err = fmt.Errorf("records[%d]: %w", i, f.err)
			return nil
		}
	}
	return records
}
