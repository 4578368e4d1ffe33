package spec_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/verify"
	"github.com/rsas-feed/rsas/lib/wire"
	"github.com/rsas-feed/rsas/spec"
)

var update = flag.Bool("update", false, "write spec/vectors")

// vector is an entry of index.json, with its files. vectors/README.md describes them.
type vector struct {
	Name     string   `json:"name"`
	Rule     string   `json:"rule"`
	Result   string   `json:"result"`
	Records  int      `json:"records"`
	Pins     []string `json:"pins"`
	Now      string   `json:"now"`
	JudgeAge bool     `json:"judge_age,omitzero"`
	Pad      *padding `json:"pad,omitzero"`

	site, earlier    files
	document, output string
}

type padding struct {
	File  string `json:"file"`
	Bytes int    `json:"bytes"`
}

type vectors []*vector

func (all *vectors) add(rule, name, result string, delivered []doc, site files) *vector {
	v := &vector{
		Name: name, Rule: rule, Result: result, Records: len(delivered), Pins: []string{k1.Public.String()},
		Now: signedAt, JudgeAge: result == "stale", site: site,
	}
	for _, r := range delivered {
		v.output += canonical(r) + "\n"
	}
	*all = append(*all, v)
	return v
}

func (all *vectors) good(rule, name string, delivered []doc, site files) *vector {
	return all.add(rule, name, "valid", delivered, site)
}

func (all *vectors) bad(rule, name string, site files) *vector {
	return all.add(rule, name, "invalid", nil, site)
}

// goodRecord and badRecord add a site whose only record has these changes.
func (all *vectors) goodRecord(rule, name string, changes doc) {
	s := small(record(k1, 0, changes))
	all.good(rule, name, s.all, s.files())
}

func (all *vectors) badRecord(rule, name string, changes doc) {
	all.bad(rule, name, small(record(k1, 0, changes)).files())
}

func (all *vectors) goodDocument(rule, name string, d doc) {
	all.good(rule, name, []doc{sign(k1, d)}, nil).document = text(k1, d)
}

func (v *vector) pin(lines ...string) *vector { v.Pins = lines; return v }
func (v *vector) after(earlier files) *vector { v.earlier = earlier; return v }

// at sets the vector's clock, counting from signedAt.
func (v *vector) at(age time.Duration) *vector { v.Now = later(signedAt, age); return v }

func later(start string, d time.Duration) string {
	t, _ := time.Parse(time.RFC3339, start)
	return t.Add(d).Format(time.RFC3339)
}

// files returns what the vector's directory holds.
func (v *vector) files() files {
	all := files{"expected.ndjson": v.output, "document.json": v.document}
	maps.DeleteFunc(all, func(_, data string) bool { return data == "" })
	for dir, site := range map[string]files{"site/": v.site, "earlier/": v.earlier} {
		for name, data := range site {
			all[dir+name] = data
		}
	}
	return all
}

var generate = sync.OnceValue(func() (all vectors) {
	all.syntax()
	all.forms()
	all.limits()
	all.signatures()
	all.documents()
	all.content()
	all.pages()
	all.heads()
	all.trust()
	all.caches()
	all.history()
	all.staleness()
	all.observed()
	slices.SortFunc(all, func(a, b *vector) int { return strings.Compare(a.Name, b.Name) })
	return all
})

func TestVectorsAreCurrent(t *testing.T) {
	want := files{}
	var index []string
	for _, v := range generate() {
		for name, data := range v.files() {
			if _, taken := want[v.Name+"/"+name]; taken {
				t.Errorf("two vectors are named %s", v.Name)
			}
			want[v.Name+"/"+name] = data
		}
		line, err := json.Marshal(v)
		sitetest.Check(t, err)
		index = append(index, string(line))
	}
	want["index.json"] = "[\n" + strings.Join(index, ",\n") + "\n]\n"
	have := sitetest.Files(t, "vectors")
	want["README.md"] = have["README.md"]
	if *update {
		sitetest.Check(t, os.RemoveAll("vectors"))
		sitetest.WriteFiles(t, "vectors", want)
	} else if !maps.Equal(have, want) {
		t.Error("spec/vectors is not what the generator makes; run make vectors")
	}
}

func TestEveryRuleHasAVectorThatFails(t *testing.T) {
	rules := regexp.MustCompile(`\*\*(V\d+)\.\*\*`).FindAllStringSubmatch(string(spec.Text), -1)
	if len(rules) != 26 {
		t.Errorf("found %d rules", len(rules))
	}
	for _, rule := range rules {
		if !slices.ContainsFunc(generate(), func(v *vector) bool { return v.Rule == rule[1] && v.Result != "valid" }) {
			t.Errorf("no vector breaks %s", rule[1])
		}
	}
}

// TestVerifyAtEachVectorsTime runs the code of rsas-verify with its clock set,
// which the tests of the binary cannot do.
func TestVerifyAtEachVectorsTime(t *testing.T) {
	for _, v := range generate() {
		if v.site == nil {
			continue
		}
		t.Run(v.Name, func(t *testing.T) {
			dir, all := t.TempDir(), v.files()
			if v.Pad != nil {
				padded := "site/" + v.Pad.File
				all[padded] += strings.Repeat(" ", v.Pad.Bytes-len(all[padded]))
			}
			sitetest.WriteFiles(t, dir, all)
			now, err := time.Parse(time.RFC3339, v.Now)
			sitetest.Check(t, err)
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(now))
				if v.earlier != nil {
					_, _ = follow(dir, "earlier", v.Pins) // which may be stale
				}
				if output, err := follow(dir, "site", v.Pins); resultOf(err) != v.Result || output != v.output {
					t.Errorf("want %s with %d records, got %v with:\n%.1000s", v.Result, v.Records, err, output)
				}
			})
		})
	}
}

func follow(dir, name string, pins []string) (output string, err error) {
	o := verify.Options{Location: filepath.Join(dir, name), Pins: pins, State: filepath.Join(dir, "state")}
	err = verify.Follow(context.Background(), o, func(r verify.Record) error {
		output += string(r.Bytes) + "\n"
		return nil
	})
	return output, err
}

func resultOf(err error) string {
	switch {
	case err == nil:
		return "valid"
	case errors.Is(err, verify.ErrStale):
		return "stale"
	case errors.Is(err, verify.ErrUnavailable):
		return "unavailable"
	case errors.Is(err, verify.ErrRewritten):
		return "rewritten"
	}
	return "invalid"
}

// TestDocumentsParse holds the parser to the members that the specification requires, and no more.
func TestDocumentsParse(t *testing.T) {
	for _, v := range generate() {
		if v.document == "" || v.Result != "valid" {
			continue
		}
		o, err := wire.ParseObject([]byte(v.document))
		sitetest.Check(t, err)
		switch o.Text("type") {
		case wire.TypeDiscovery:
			_, err = wire.ParseDiscovery(o)
		case wire.TypeSources:
			_, err = wire.ParseSources(o)
		}
		if err != nil {
			t.Errorf("%s: %v", v.Name, err)
		}
	}
}
