package wire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// maxDepth is the limit on JSON nesting. A record inside a page or head counts from its own
// braces. The other two keep a hostile document of tiny parts from taking far more memory than its size.
const (
	maxDepth    = 32
	maxElements = 1000
	maxMembers  = 100_000
)

// splitter finds the members of an object, and checks the limits on its shape. It checks no
// syntax: its data is what a library has written, valid JSON without white space.
type splitter struct {
	data        []byte
	at, members int
	// doubtful says that some names are not plainly in canonical order, or that a number may have overflowed.
	doubtful bool
	err      error
}

// split also reports whether data is sure to be canonical, given that its strings and numbers are spelled so.
func split(data []byte) (o Object, sure bool, err error) {
	if data[0] != '{' {
		return Object{}, false, errors.New("not a JSON object")
	}
	s := splitter{data: data}
	o = s.object(1)
	if s.err != nil {
		return Object{}, false, s.err
	}
	return o, !s.doubtful, nil
}

// more steps over a bracket or comma of an object or array, and reports whether a part of it follows.
func (s *splitter) more(depth int) bool {
	if depth > maxDepth {
		s.err = fmt.Errorf("JSON is nested deeper than the limit of %d", maxDepth)
	} else if s.members > maxMembers {
		s.err = fmt.Errorf("more members than the limit of %d", maxMembers)
	}
	if s.err != nil {
		return false
	}
	if !closes(s.data[s.at]) {
		s.at++
	}
	if closes(s.data[s.at]) {
		s.at++
		return false
	}
	return true
}

func closes(c byte) bool { return c == '}' || c == ']' }

// value reads a name, or a value of any kind that lies at a depth.
func (s *splitter) value(depth int) []byte {
	start := s.at
	switch s.data[start] {
	case '{':
		s.object(depth)
	case '[':
		for s.more(depth) {
			s.value(depth + 1)
		}
	case '"':
		for s.at == start || endsInEscape(s.data[:s.at]) {
			s.at += 1 + bytes.IndexByte(s.data[s.at+1:], '"')
		}
		s.at++
	default:
		s.at += bytes.IndexAny(s.data[start:], ",]}")
		s.doubtful = s.doubtful || bytes.HasSuffix(s.data[start:s.at], largestNumber)
	}
	return s.data[start:s.at:s.at]
}

// endsInEscape reports whether text ends in an odd number of backslashes.
func endsInEscape(text []byte) (odd bool) {
	for i := len(text) - 1; text[i] == '\\'; i-- {
		odd = !odd
	}
	return odd
}

// object keeps the members of a document, which is at depth 1: the outermost object, or one of its records.
func (s *splitter) object(depth int) (o Object) {
	if depth == 1 {
		o.Members = make([]Member, 0, 14)
	}
	start := s.at
	var before []byte
	for s.more(depth) {
		quoted := s.value(depth)
		s.at += len(":")
		m := Member{Name: quoted[1 : len(quoted)-1], offset: s.at - start}
		rises := before == nil || bytes.Compare(before, m.Name) < 0
		s.doubtful = s.doubtful || !rises || !isPlain(m.Name)
		before = m.Name

		if start == 0 && string(m.Name) == "records" && s.data[s.at] == '[' {
			m.Elements = s.records()
		} else {
			s.value(depth + 1)
		}
		m.Value = s.data[start+m.offset : s.at : s.at]
		if depth == 1 {
			o.Members = append(o.Members, m)
			s.members++
		}
	}
	o.Bytes = s.data[start:s.at:s.at]
	return o
}

// records reads the outermost object's "records". An element that is not an object has no members.
func (s *splitter) records() (all []Object) {
	const depth = 2
	for s.more(depth) {
		switch {
		case len(all) == maxElements:
			s.err = fmt.Errorf(`"records" is longer than the limit of %d`, maxElements)
		case s.data[s.at] == '{':
			all = append(all, s.object(1))
		default:
			all = append(all, Object{Bytes: s.value(depth)})
		}
	}
	return all
}

// isPlain reports whether a name is unescaped ASCII. Canonical order is then that of the bytes.
func isPlain(name []byte) bool {
	return !slices.ContainsFunc(name, func(c byte) bool { return c == '\\' || c >= utf8.RuneSelf })
}
