package registry

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/rsas-feed/rsas/lib/diag"
)

// ErrOPML is the cause of the fault in a registry that is an OPML file.
var ErrOPML = errors.New("this is OPML, and a registry is TOML")

// file is a registry that is being read.
type file struct {
	path      string
	data      []byte
	ids, urls map[string]*table // the first to have each
	lines     []map[string]int  // by [keyLines], once a fault needs them
	faults    []fault
}

type fault struct {
	line int
	err  error
}

func (f *file) sortedFaults() (all Faults) {
	slices.SortStableFunc(f.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	for _, at := range f.faults {
		all = append(all, fmt.Errorf("%s:%d: %w", f.path, at.line, at.err))
	}
	return all
}

// table is the top of the file or one [[source]]. It is decoded loosely, so
// that every fault in a registry is reported at once, with its line.
type table struct {
	file   *file
	number int // 0 for the top
	values map[string]any
	failed map[string]bool
}

// syntaxFault returns where and why decoding failed. The decoder names a character by its
// first byte, which would hide a pasted curly quote or no-break space.
func syntaxFault(data []byte, err error) (line int, cause string) {
	cause = strings.TrimPrefix(err.Error(), "toml: ")
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return 1, cause
	}
	line, column := syntax.Position()
	if lines := bytes.Split(data, []byte("\n")); line <= len(lines) && column <= len(lines[line-1]) {
		if r, size := utf8.DecodeRune(lines[line-1][column-1:]); size > 1 {
			cause = fmt.Sprintf("unexpected character %#U", r)
		}
	}
	return line, cause
}

// parse returns nil if the file is not TOML.
func (f *file) parse() (top *table, sources []*table) {
	var document map[string]any
	if err := toml.Unmarshal(f.data, &document); err != nil {
		line, cause := syntaxFault(f.data, err)
		err = diag.Hint(errors.New("invalid TOML: "+cause),
			`strings need plain quotes, as in id = "blog", and each source starts with [[source]]`)
		if bytes.Contains(f.data, []byte("<opml")) {
			err = diag.Hint(ErrOPML, "convert it first")
		}
		f.faults = append(f.faults, fault{line, err})
		return nil, nil
	}
	top = f.newTable(0, document)
	for i, entry := range top.typed[[]any]("source", top.values["source"], "written [[source]], in double brackets") {
		values, _ := entry.(map[string]any)
		sources = append(sources, f.newTable(i+1, values))
	}
	return top, sources
}

// newTable accepts keys in any letter case.
func (f *file) newTable(number int, values map[string]any) *table {
	t := &table{f, number, make(map[string]any, len(values)), map[string]bool{}}
	for key, v := range values {
		key = strings.ToLower(key)
		if t.has(key) {
			t.fail(key, fmt.Errorf("%q is given twice, in different letter case", key))
		}
		t.values[key] = v
	}
	return t
}

// keyLines returns the line of each key: at the top, and then in each [[source]], whose own is under "".
func keyLines(data []byte) []map[string]int {
	all := []map[string]int{{"": 1}}
	var p unstable.Parser
	p.Reset(data)
	line, counted := 1, 0
	current := all[0] // nil within a table whose keys are not ours
	for p.NextExpression() {
		e := p.Expression()
		var path []string
		for keys := e.Key(); keys.Next(); {
			offset := max(int(keys.Node().Raw.Offset), counted)
			line, counted = line+bytes.Count(data[counted:offset], []byte("\n")), offset
			path = append(path, strings.ToLower(string(keys.Node().Data)))
		}
		switch {
		case e.Kind == unstable.KeyValue && current != nil:
			current[path[0]] = line
		case e.Kind == unstable.KeyValue:
		case e.Kind == unstable.ArrayTable && len(path) == 1 && path[0] == "source":
			current = map[string]int{"": line}
			all, all[0]["source"] = append(all, current), line
		case len(path) > 1 && path[0] == "source":
			current, all[len(all)-1][path[1]] = nil, line
		default:
			current, all[0][path[0]] = nil, line
		}
	}
	return all
}

func (t *table) line(key string) int {
	f := t.file
	if f.lines == nil {
		f.lines = keyLines(f.data)
	}
	if t.number >= len(f.lines) { // it is an inline table
		return f.lines[0]["source"]
	}
	return cmp.Or(f.lines[t.number][key], f.lines[t.number][""])
}

// fail records a fault, unless err is nil. One for each key is enough.
func (t *table) fail(key string, err error) {
	if err != nil && !t.failed[key] {
		t.file.faults = append(t.file.faults, fault{t.line(key), err})
		t.failed[key] = true
	}
}

// claim takes a key's value for this table. If another has it already, it returns the line of that.
func (t *table) claim(owners map[string]*table, key, value string) (line int) {
	if first := owners[value]; first != nil {
		return first.line(key)
	}
	owners[value] = t
	return 0
}

func (t *table) allow(known ...string) {
	for key := range t.values {
		if !slices.Contains(known, key) {
			t.fail(key, diag.Hint(fmt.Errorf("unknown key %.40q", key),
				"the keys here are %s; contact goes at the top, and the rest under a [[source]] line",
				strings.Join(known, ", ")))
		}
	}
}
