package wire

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
)

// ErrTruncated marks JSON that is well formed as far as it goes.
var ErrTruncated = errors.New("the JSON is cut short")

// jsontext reads an overflowing number as this one, where RFC 8785 refuses it.
var largestNumber = []byte("1.7976931348623157e+308")

// Object is a JSON object in canonical form.
type Object struct {
	// Bytes is the canonical form, with "sig" if there is one.
	Bytes []byte
	// Members are the top-level members, in order.
	Members []Member
}

// Member is a name and a value of an [Object], both in canonical form.
type Member struct {
	// Name is the name as written between the quotes.
	Name  []byte
	Value jsontext.Value
	// Elements holds the parts of "records", the one array of objects that
	// are signed in their own right.
	Elements []Object

	offset int
}

// spelling is canonical form, but for the order of names. Names in rising order cannot repeat.
var spelling = json.JoinOptions(
	jsontext.CanonicalizeRawInts(true), jsontext.CanonicalizeRawFloats(true), jsontext.AllowDuplicateNames(true))

// ParseObject reads any spelling of a JSON object. It refuses duplicate names,
// invalid UTF-8, lone surrogates and deep nesting. It does not keep data.
func ParseObject(data []byte) (Object, error) {
	// Most of what is read was written in canonical form, and needs no sorting.
	if spelled, err := jsontext.AppendFormat(nil, data, spelling); err == nil {
		if o, sure, _ := split(spelled); sure {
			return o, nil
		}
	}
	value := jsontext.Value(bytes.Clone(data))
	if err := value.Canonicalize(); err != nil {
		return Object{}, syntaxError(err)
	}
	if bytes.Contains(value, largestNumber) && overflows(data) {
		return Object{}, errors.New("invalid JSON: a number is out of range")
	}
	o, _, err := split(value)
	return o, err
}

// overflows reports whether valid JSON holds a number too large for a double.
func overflows(data []byte) bool {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	for {
		token, err := d.ReadToken()
		if err != nil {
			return false
		}
		if token.Kind() != '0' {
			continue
		}
		if _, err := token.Float(); err != nil {
			return true
		}
	}
}

func syntaxError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("invalid JSON: %w", ErrTruncated)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	return err
}

// Get returns the member with this name, or nil.
func (o Object) Get(name string) *Member {
	for i := range o.Members {
		if string(o.Members[i].Name) == name {
			return &o.Members[i]
		}
	}
	return nil
}

// Text returns the named member if it is a string, and otherwise "".
func (o Object) Text(name string) string {
	if m := o.Get(name); m != nil {
		s, _ := m.Text()
		return s
	}
	return ""
}

// Text returns the member's value, and whether it is a string.
func (m *Member) Text() (string, bool) {
	if m.Value.Kind() != '"' {
		return "", false
	}
	if bytes.IndexByte(m.Value, '\\') < 0 {
		return string(m.Value[1 : len(m.Value)-1]), true
	}
	s, err := jsontext.AppendUnquote(nil, m.Value)
	return string(s), err == nil
}

// AppendWithout appends the canonical form of o without the named member.
func (o Object) AppendWithout(dst []byte, name string) []byte {
	dst = append(dst, '{')
	empty := len(dst)
	for i := range o.Members {
		m := &o.Members[i]
		if string(m.Name) == name {
			continue
		}
		if len(dst) > empty {
			dst = append(dst, ',')
		}
		dst = append(dst, o.whole(m)...)
	}
	return append(dst, '}')
}

// Offset returns where the member's value starts within its object.
func (m *Member) Offset() int { return m.offset }

// whole returns a member as it is written, name and value.
func (o Object) whole(m *Member) []byte {
	return o.Bytes[m.offset-len(m.Name)-len(`"":`) : m.offset+len(m.Value)]
}
