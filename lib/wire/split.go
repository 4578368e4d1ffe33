package wire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// maxElements and maxMembers keep a hostile document of tiny parts from
// taking far more memory than its size.
const (
	maxElements = 1000
	maxMembers  = 100_000
)

var (
	errNotObject      = errors.New("not a JSON object")
	errMaybeRespelled = errors.New("not plainly in canonical form")
)

// splitter finds the members of an object, and checks the limits on its shape.
type splitter struct {
	jsontext.Decoder
	data   []byte
	source bytes.Buffer
	// strict gives up at anything that may not be in canonical form.
	strict  bool
	members int
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

// split takes data to be in canonical form or, if strict, fails unless it is.
// A strict split also fails on a few objects that are, such as those with non-ASCII names.
func split(data []byte, strict bool) (Object, error) {
	if jsontext.Value(data).Kind() != '{' {
		return Object{}, errNotObject
	}
	s := splitters.Get().(*splitter)
	defer splitters.Put(s)
	s.data, s.source, s.strict, s.members = data, *bytes.NewBuffer(data), strict, 0
	s.Reset(&s.source, jsontext.AllowDuplicateNames(true)) // names in rising order cannot repeat
	o, err := s.object(true)
	if err == nil && strict && len(o.Bytes) != len(data) {
		return Object{}, errMaybeRespelled
	}
	return o, err
}

func (s *splitter) offset() int { return int(s.InputOffset()) }

// next returns the next name or value as a slice of the data.
func (s *splitter) next() ([]byte, error) {
	v, err := s.ReadValue()
	end := s.offset()
	return s.data[end-len(v) : end : end], err
}

// value is next for a value that is not split further.
func (s *splitter) value() ([]byte, error) {
	v, err := s.next()
	if err == nil {
		err = checkDepth(v)
	}
	if err == nil && s.strict && !isCanonical(v) {
		err = errMaybeRespelled
	}
	return v, err
}

// end reads the bracket that closes an object or array, and returns all of that.
// Its n parts have the given size together, so any more than commas is white space.
func (s *splitter) end(start, n, size int) ([]byte, error) {
	if _, err := s.ReadToken(); err != nil {
		return nil, err
	}
	whole := s.data[start:s.offset():s.offset()]
	if s.strict && len(whole) != len("{}")+size+max(n-1, 0) {
		return nil, errMaybeRespelled
	}
	return whole, nil
}

func (s *splitter) object(outermost bool) (Object, error) {
	if _, err := s.ReadToken(); err != nil {
		return Object{}, err
	}
	start, size := s.offset()-1, 0
	members := make([]Member, 0, 14)
	for s.PeekKind() == '"' {
		s.members++
		if s.members > maxMembers {
			return Object{}, fmt.Errorf("more members than the limit of %d", maxMembers)
		}
		name, err := s.next()
		if err != nil {
			return Object{}, err
		}
		m := Member{Name: name[1 : len(name)-1], start: s.offset() - len(name) - start}
		if s.strict && !plainlyFollows(members, m.Name) {
			return Object{}, errMaybeRespelled
		}
		if outermost && string(m.Name) == "records" && s.PeekKind() == '[' {
			m.Value, m.Elements, err = s.elements()
		} else {
			m.Value, err = s.value()
		}
		if err != nil {
			return Object{}, err
		}
		m.end = s.offset() - start
		members = append(members, m)
		size += len(name) + len(":") + len(m.Value)
	}
	whole, err := s.end(start, len(members), size)
	return Object{whole, members}, err
}

func (s *splitter) elements() (whole []byte, all []Object, err error) {
	if _, err := s.ReadToken(); err != nil {
		return nil, nil, err
	}
	start, size := s.offset()-1, 0
	for s.PeekKind() != ']' {
		if len(all) == maxElements {
			return nil, nil, fmt.Errorf(`"records" is longer than the limit of %d`, maxElements)
		}
		var o Object // which has no members if the element is not an object
		if s.PeekKind() == '{' {
			o, err = s.object(false)
		} else {
			o.Bytes, err = s.value()
		}
		if err != nil {
			return nil, nil, err
		}
		all = append(all, o)
		size += len(o.Bytes)
	}
	whole, err = s.end(start, len(all), size)
	return whole, all, err
}

// plainlyFollows reports whether a name is unescaped ASCII, for which canonical
// order is that of the bytes, and comes after the members before it.
func plainlyFollows(before []Member, name []byte) bool {
	if slices.ContainsFunc(name, func(c byte) bool { return c == '\\' || c >= utf8.RuneSelf }) {
		return false
	}
	return len(before) == 0 || bytes.Compare(before[len(before)-1].Name, name) < 0
}

// isCanonical reports whether a valid value is in canonical form. A string with
// no escapes and a lone digit have no other; the library judges the rest.
func isCanonical(v jsontext.Value) bool {
	if len(v) == 1 || v[0] == '"' && bytes.IndexByte(v, '\\') < 0 {
		return true
	}
	canonical := v.Clone()
	return canonical.Canonicalize() == nil && bytes.Equal(canonical, v)
}

// checkDepth checks a member's value, which lies one level down.
func checkDepth(v jsontext.Value) error {
	if k := v.Kind(); k != '{' && k != '[' {
		return nil
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(v), jsontext.AllowDuplicateNames(true))
	for {
		_, err := d.ReadToken()
		if err != nil || d.StackDepth() == 0 {
			return err
		}
		if d.StackDepth() >= MaxDepth {
			return fmt.Errorf("JSON is nested deeper than the limit of %d", MaxDepth)
		}
	}
}
