package wire

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"
)

// maxElements and maxMembers keep a hostile document of tiny parts from
// taking far more memory than its size.
const (
	maxElements = 1000
	maxMembers  = 100_000
)

var (
	errNotObject = errors.New("not a JSON object")
	errRespelled = errors.New("not plainly in canonical form")
)

// splitter finds the members of an object, and checks the limits on its shape.
type splitter struct {
	jsontext.Decoder
	data    []byte
	source  bytes.Buffer
	strict  bool
	members int
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

// split takes data to be in canonical form. If strict, it checks that instead,
// and then also fails on a few rare objects that are canonical, such as those
// with non-ASCII names. It never rewrites anything.
func split(data []byte, strict bool) (Object, error) {
	if jsontext.Value(data).Kind() != '{' {
		return Object{}, errNotObject
	}
	s := splitters.Get().(*splitter)
	s.reset(data, strict)
	o, err := s.object(1, true)
	s.reset(nil, false) // or the pool would keep a whole page alive
	splitters.Put(s)
	if err == nil && strict && len(o.Bytes) != len(data) {
		return Object{}, errRespelled
	}
	return o, err
}

func (s *splitter) reset(data []byte, strict bool) {
	s.data, s.source, s.strict, s.members = data, *bytes.NewBuffer(data), strict, 0
	s.Reset(&s.source, jsontext.AllowDuplicateNames(true)) // names in rising order cannot repeat
}

func (s *splitter) offset() int { return int(s.InputOffset()) }

// next returns the next name or value as a slice of the data.
func (s *splitter) next() ([]byte, error) {
	v, err := s.ReadValue()
	end := s.offset()
	return s.data[end-len(v) : end : end], err
}

// value reads a value of any kind, which lies at a depth.
func (s *splitter) value(depth int) ([]byte, error) {
	switch s.PeekKind() {
	case '{':
		o, err := s.object(depth, false)
		return o.Bytes, err
	case '[':
		return s.array(depth, nil)
	}
	v, err := s.next()
	if err == nil && s.strict && !isCanonical(v) {
		err = errRespelled
	}
	return v, err
}

// begin reads the bracket that opens an object or array, and returns its offset.
func (s *splitter) begin(depth int) (int, error) {
	if depth > MaxDepth {
		return 0, fmt.Errorf("JSON is nested deeper than the limit of %d", MaxDepth)
	}
	_, err := s.ReadToken()
	return s.offset() - 1, err
}

// end reads the bracket that closes an object or array, and returns all of that.
// Its n parts have the given size together, so any more than commas is white space.
func (s *splitter) end(start, n, size int) ([]byte, error) {
	if _, err := s.ReadToken(); err != nil {
		return nil, err
	}
	whole := s.data[start:s.offset():s.offset()]
	if s.strict && len(whole) != len("{}")+size+max(n-1, 0) {
		return nil, errRespelled
	}
	return whole, nil
}

// object keeps the members of a document, which is at depth 1: the outermost
// object, or one of its records.
func (s *splitter) object(depth int, outermost bool) (o Object, err error) {
	start, err := s.begin(depth)
	if err != nil {
		return Object{}, err
	}
	if depth == 1 {
		o.Members = make([]Member, 0, 14)
	}
	var m Member
	n, size := 0, 0
	for ; s.PeekKind() == '"'; n++ {
		name, err := s.next()
		if err != nil {
			return Object{}, err
		}
		before := m.Name
		m = Member{Name: name[1 : len(name)-1], start: s.offset() - len(name) - start}
		inOrder := n == 0 || bytes.Compare(before, m.Name) < 0
		if s.strict && (!inOrder || !isPlain(m.Name)) {
			return Object{}, errRespelled
		}
		if outermost && string(m.Name) == "records" && s.PeekKind() == '[' {
			var elements []Object
			m.Value, err = s.array(depth+1, &elements)
			m.Elements = elements
		} else {
			m.Value, err = s.value(depth + 1)
		}
		if err != nil {
			return Object{}, err
		}
		m.end = s.offset() - start
		size += len(name) + len(":") + len(m.Value)
		if depth == 1 {
			o.Members = append(o.Members, m)
			s.members++
		}
		if s.members > maxMembers {
			return Object{}, fmt.Errorf("more members than the limit of %d", maxMembers)
		}
	}
	o.Bytes, err = s.end(start, n, size)
	return o, err
}

// array keeps the elements in records, unless that is nil.
func (s *splitter) array(depth int, records *[]Object) ([]byte, error) {
	start, err := s.begin(depth)
	if err != nil {
		return nil, err
	}
	n, size := 0, 0
	for ; s.PeekKind() != ']'; n++ {
		var o Object // which has no members if the element is not an object
		switch {
		case records == nil:
			o.Bytes, err = s.value(depth + 1)
		case n == maxElements:
			err = fmt.Errorf(`"records" is longer than the limit of %d`, maxElements)
		case s.PeekKind() == '{':
			o, err = s.object(1, false)
		default:
			o.Bytes, err = s.value(depth)
		}
		if err != nil {
			return nil, err
		}
		if records != nil {
			*records = append(*records, o)
		}
		size += len(o.Bytes)
	}
	return s.end(start, n, size)
}

// isPlain reports whether a name is unescaped ASCII. Canonical order is then that of the bytes.
func isPlain(name []byte) bool {
	return !slices.ContainsFunc(name, func(c byte) bool { return c == '\\' || c >= utf8.RuneSelf })
}

// isCanonical reports whether a valid string, number or literal is in canonical
// form. A lone digit and a string without escapes are; the library judges the rest.
func isCanonical(v jsontext.Value) bool {
	if len(v) == 1 || v[0] == '"' && bytes.IndexByte(v, '\\') < 0 {
		return true
	}
	canonical := v.Clone()
	return canonical.Canonicalize() == nil && bytes.Equal(canonical, v)
}
