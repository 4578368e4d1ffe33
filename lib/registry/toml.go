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

type fault struct {
	line int
	err  error
}

func (l *loader) sortedFaults() Faults {
	slices.SortStableFunc(l.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	all := make(Faults, len(l.faults))
	for i, f := range l.faults {
		all[i] = fmt.Errorf("%s:%d: %w", l.path, f.line, f.err)
	}
	return all
}

// table is the top of the file or one [[source]]. It is decoded loosely, so
// that every fault in a registry is reported at once, with its line.
type table struct {
	loader *loader
	values map[string]any
	lines  map[string]int // of each key; "" is the table's own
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
func (l *loader) parse(data []byte) (top *table, sources []*table) {
	var document map[string]any
	if err := toml.Unmarshal(data, &document); err != nil {
		line, cause := syntaxFault(data, err)
		err = diag.Hint(errors.New("invalid TOML: "+cause),
			`strings need plain quotes, as in id = "blog", and each source starts with [[source]]`)
		if bytes.Contains(data, []byte("<opml")) {
			err = diag.Hint(ErrOPML, "convert it first")
		}
		l.faults = append(l.faults, fault{line, err})
		return nil, nil
	}
	lines := keyLines(data)
	top = l.newTable(document, lines[0])
	entries, isList := top.values["source"].([]any)
	if _, given := top.values["source"]; given && !isList {
		top.fail("source", errors.New("a source starts with [[source]], in double brackets"))
	}
	delete(top.values, "source")
	for i, entry := range entries {
		at := map[string]int{"": top.line("source")} // for an inline table
		if i+1 < len(lines) {
			at = lines[i+1]
		}
		values, _ := entry.(map[string]any)
		sources = append(sources, l.newTable(values, at))
	}
	return top, sources
}

// newTable accepts keys in any letter case.
func (l *loader) newTable(values map[string]any, lines map[string]int) *table {
	t := &table{loader: l, values: make(map[string]any, len(values)), lines: lines}
	for key, v := range values {
		key = strings.ToLower(key)
		if _, twice := t.values[key]; twice {
			t.fail(key, fmt.Errorf("%q is given twice, in different letter case", key))
		}
		t.values[key] = v
	}
	return t
}

// keyLines returns the line of each key: at the top, and then in each [[source]].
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

func (t *table) line(key string) int { return cmp.Or(t.lines[key], t.lines[""]) }

// fail records a fault. One for each key is enough.
func (t *table) fail(key string, err error) {
	if !t.failed[key] {
		t.loader.faults = append(t.loader.faults, fault{t.line(key), err})
	}
	if t.failed == nil {
		t.failed = map[string]bool{}
	}
	t.failed[key] = true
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

func typed[T any](t *table, key string, v any, want string) T {
	value, ok := v.(T)
	if !ok && v != nil {
		t.fail(key, fmt.Errorf("%s must be %s", key, want))
	}
	return value
}

func (t *table) text(key string) string {
	return typed[string](t, key, t.values[key], "a quoted string")
}

func (t *table) flag(key string) bool {
	return typed[bool](t, key, t.values[key], "true or false, without quotes")
}

func (t *table) list(key string) []string {
	const want = `a list such as ["a", "b"]`
	var all []string
	for _, v := range typed[[]any](t, key, t.values[key], want) {
		all = append(all, typed[string](t, key, v, want))
	}
	return all
}

func (t *table) pairs(key string) map[string]string {
	const want = `a table such as { Name = "value" }`
	all := map[string]string{}
	for name, v := range typed[map[string]any](t, key, t.values[key], want) {
		all[name] = typed[string](t, key, v, want)
	}
	return all
}
