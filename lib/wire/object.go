package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the limit on JSON nesting. A record inside a page or head counts
// from its own braces.
const MaxDepth = 32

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

// Member is a name and a value, both slices of an [Object]'s bytes.
type Member struct {
	// Name is the name as written between the quotes.
	Name  []byte
	Value jsontext.Value
	// Elements holds the parts of "records", the one array of objects that
	// are signed in their own right.
	Elements []Object

	start, end int
}

// ParseObject reads any spelling of a JSON object. It refuses duplicate names,
// invalid UTF-8, lone surrogates and deep nesting. It does not keep data.
func ParseObject(data []byte) (Object, error) {
	value := jsontext.Value(bytes.Clone(data))
	if err := value.Canonicalize(); err != nil {
		return Object{}, syntaxError(err)
	}
	if bytes.Contains(value, largestNumber) && overflows(data) {
		return Object{}, errors.New("invalid JSON: a number is out of range")
	}
	return SplitObject(value)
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
		if _, err := strconv.ParseFloat(token.String(), 64); err != nil {
			return true
		}
	}
}

// SplitObject finds the members of an object that is already in canonical form.
func SplitObject(canonical []byte) (Object, error) {
	if jsontext.Value(canonical).Kind() != '{' {
		return Object{}, errors.New("not a JSON object")
	}
	s := splitters.Get().(*splitter)
	defer splitters.Put(s)
	s.data, s.source, s.members = canonical, *bytes.NewBuffer(canonical), 0
	s.Reset(&s.source, jsontext.AllowDuplicateNames(true))
	o, err := s.object(true)
	if err != nil {
		return Object{}, syntaxError(err)
	}
	return o, nil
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

type splitter struct {
	jsontext.Decoder
	data    []byte
	source  bytes.Buffer
	members int
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

func (s *splitter) offset() int { return int(s.InputOffset()) }

// next returns the next value as a slice of the data.
func (s *splitter) next() ([]byte, error) {
	v, err := s.ReadValue()
	end := s.offset()
	return s.data[end-len(v) : end : end], err
}

func (s *splitter) object(outermost bool) (Object, error) {
	if _, err := s.ReadToken(); err != nil {
		return Object{}, err
	}
	start := s.offset() - 1
	members := make([]Member, 0, 14)
	for s.PeekKind() == '"' {
		if s.members++; s.members > maxMembers {
			return Object{}, fmt.Errorf("more members than the limit of %d", maxMembers)
		}
		name, err := s.next()
		if err != nil {
			return Object{}, err
		}
		m := Member{Name: name[1 : len(name)-1], start: s.offset() - len(name) - start}
		valueStart := s.offset() + len(":")
		if outermost && string(m.Name) == "records" && s.PeekKind() == '[' {
			m.Elements, err = s.elements()
			m.Value = s.data[valueStart:s.offset()]
		} else if m.Value, err = s.next(); err == nil {
			err = checkDepth(m.Value)
		}
		if err != nil {
			return Object{}, err
		}
		m.end = s.offset() - start
		members = append(members, m)
	}
	_, err := s.ReadToken()
	return Object{s.data[start:s.offset():s.offset()], members}, err
}

// maxElements and maxMembers keep a hostile document of tiny parts from
// taking far more memory than its size.
const (
	maxElements = 1000
	maxMembers  = 100_000
)

func (s *splitter) elements() ([]Object, error) {
	if _, err := s.ReadToken(); err != nil {
		return nil, err
	}
	var all []Object
	for s.PeekKind() != ']' {
		if len(all) == maxElements {
			return nil, fmt.Errorf(`"records" is longer than the limit of %d`, maxElements)
		}
		var o Object // which has no members if the element is not an object
		var err error
		if s.PeekKind() == '{' {
			o, err = s.object(false)
		} else if o.Bytes, err = s.next(); err == nil {
			err = checkDepth(o.Bytes)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, o)
	}
	_, err := s.ReadToken()
	return all, err
}

// checkDepth checks a member's value, which lies one level down.
func checkDepth(v jsontext.Value) error {
	if k := v.Kind(); k != '{' && k != '[' {
		return nil
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(v), jsontext.AllowDuplicateNames(true))
	for {
		if _, err := d.ReadToken(); err != nil || d.StackDepth() == 0 {
			return err
		}
		if d.StackDepth() >= MaxDepth {
			return fmt.Errorf("JSON is nested deeper than the limit of %d", MaxDepth)
		}
	}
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

// AppendWithout appends the canonical form of o without the named members.
func (o Object) AppendWithout(dst []byte, names ...string) []byte {
	dst = append(dst, '{')
	empty := len(dst)
	for i := range o.Members {
		m := &o.Members[i]
		if slices.Contains(names, string(m.Name)) {
			continue
		}
		if len(dst) > empty {
			dst = append(dst, ',')
		}
		dst = append(dst, o.Bytes[m.start:m.end]...)
	}
	return append(dst, '}')
}

// Offset returns where the member's value starts within its object.
func (m *Member) Offset() int { return m.end - len(m.Value) }
