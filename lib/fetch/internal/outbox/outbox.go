// Package outbox keeps polls, as files of item lines, until they are published.
//
// The polls of one run share a directory. A file is whole and on disk before it
// has its name. Nothing here removes a poll: that is for whoever has seen it
// published. A poll that waits for the curator is on a [Shelf].
package outbox

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/internal/durable"
	"github.com/rsas-feed/rsas/lib/wire"
)

const (
	pollSuffix = ".ndjson"
	reportName = "report"
	timeLayout = "20060102T150405Z"
)

// Entry is a run's directory or a shelved poll's file. Its name starts with a
// number, which gives the order whatever the clock did, and then has a time.
type Entry struct {
	Path string
	Time wire.Time
	// Note is the rest of the name.
	Note   string
	number int
}

// list returns the entries of a directory, oldest first, and passes over whatever else is there.
func list(dir string) []Entry {
	var entries []Entry
	files, _ := os.ReadDir(dir) // one that cannot be read fails the next write
	for _, file := range files {
		digits, rest, _ := strings.Cut(strings.TrimSuffix(file.Name(), pollSuffix), "-")
		stamp, note, _ := strings.Cut(rest, "-")
		number, numberErr := strconv.Atoi(digits)
		at, timeErr := time.Parse(timeLayout, stamp)
		if numberErr == nil && timeErr == nil {
			entries = append(entries, Entry{filepath.Join(dir, file.Name()), wire.Floor(at), note, number})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.number, b.number) })
	return entries
}

func newEntry(dir string, number int, at wire.Time) Entry {
	name := fmt.Sprintf("%06d-%s", number, at.Std().Format(timeLayout))
	return Entry{Path: filepath.Join(dir, name), Time: at, number: number}
}

func nextNumber(entries []Entry) int {
	if len(entries) == 0 {
		return 1
	}
	return entries[len(entries)-1].number + 1
}

// Box is one publication's outbox.
type Box struct {
	dir string
	// Runs are those that wait, oldest first.
	Runs []Entry
}

// Open reads the outbox in dir. The caller must be its only writer.
func Open(dir string) *Box { return &Box{dir, list(dir)} }

// NewRun adds a directory after all the others.
func (b *Box) NewRun(at wire.Time) (*Run, error) {
	run := newEntry(b.dir, nextNumber(b.Runs), at)
	if err := durable.MkdirAll(run.Path); err != nil {
		return nil, err
	}
	b.Runs = append(b.Runs, run)
	return &Run{dir: run.Path}, nil
}

// DropEmptyRun forgets the last run if nothing was put in it. It would be taken for a run that succeeded.
func (b *Box) DropEmptyRun() {
	if last := len(b.Runs) - 1; os.Remove(b.Runs[last].Path) == nil {
		b.Runs = b.Runs[:last]
	}
}

// Rewrite changes each of a source's polls that wait. It drops the reports beside them, which a later one will replace.
func (b *Box) Rewrite(name string, change func(lines []byte) []byte) (err error) {
	for _, run := range b.Runs {
		_ = os.Remove(filepath.Join(run.Path, reportName)) // a run need not have one
		path := filepath.Join(run.Path, name+pollSuffix)
		if lines, absent := os.ReadFile(path); absent == nil {
			err = cmp.Or(err, durable.WriteFile(path, change(lines)))
		}
	}
	return err
}

// Redate gives the present time to each poll that a wrong clock put in the future, which could not be published.
func (b *Box) Redate(now time.Time) (err error) {
	for _, run := range b.Runs {
		files, _ := os.ReadDir(run.Path)
		for _, file := range files {
			if filepath.Ext(file.Name()) == pollSuffix {
				err = cmp.Or(err, redate(filepath.Join(run.Path, file.Name()), now))
			}
		}
	}
	return err
}

// redate relies on a poll's lines having one time, and on a quotation mark being escaped within any text.
func redate(path string, now time.Time) error {
	const member = `"observed_at":"`
	f, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // rsas-mint will name it, and polling must go on
	}
	defer f.Close()
	first, _ := bufio.NewReader(f).ReadString('\n')
	_, rest, _ := strings.Cut(first, member)
	written, _, _ := strings.Cut(rest, `"`)
	if at, _ := time.Parse(time.RFC3339, written); !wire.Floor(at).Ahead(now) {
		return nil
	}
	lines, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return durable.WriteFile(path, bytes.ReplaceAll(lines, []byte(member+written), []byte(member+wire.Ceil(now).String())))
}
