package filter

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json/v2"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/itchyny/gojq"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/item"
	"github.com/rsas-feed/rsas/lib/internal/jq"
	"github.com/rsas-feed/rsas/lib/registry"
)

const (
	workerVariable = "RSAS_JQ_WORKER"
	maxMemory      = 256 << 20

	exitTime, exitMemory = 71, 72
)

// Any executable that links this package can be its own worker, before its main begins.
func init() {
	if os.Getenv(workerVariable) != "" {
		go serve() // off the main thread, to which init is tied
		select {}
	}
}

// serve answers requests until there are no more.
func serve() {
	limitAddresses()
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(maxMemory / 2)
	requests, replies := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	compiled := map[program]*jq.Program{}
	var j job
	var items []byte
	for {
		ask := request{Items: items[:0]}
		if requests.Decode(&ask) != nil {
			os.Exit(0)
		}
		began, done := time.Now(), make(chan struct{})
		go watch(began.Add(ask.Left.Time), done)
		items, j.origin, j.left, j.kept = ask.Items, ask.Origin, ask.Left, j.kept[:0]
		answer, err := j.run(&ask, compiled)
		done <- struct{}{}
		if err != nil {
			answer = reply{Error: diag.Inert(err.Error())}
		}
		answer.Left.Time -= time.Since(began)
		answer.Worn = checkMemory() > maxMemory/4
		if replies.Encode(&answer) != nil {
			os.Exit(0)
		}
	}
}

// watch ends the process at a limit.
func watch(deadline time.Time, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case now := <-time.After(5 * time.Millisecond):
			checkMemory()
			if now.After(deadline) {
				os.Exit(exitTime)
			}
		}
	}
}

// checkMemory returns the most memory that the process has held, or ends it if that is too much.
func checkMemory() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(sample)
	if sample[0].Value.Uint64() > maxMemory {
		os.Exit(exitMemory)
	}
	return sample[0].Value.Uint64()
}

// job is the work on one request. Its buffers serve the next.
type job struct {
	origin []byte
	left   budget
	kept   []byte
	joined []byte
}

func (j *job) run(ask *request, compiled map[program]*jq.Program) (answer reply, err error) {
	var programs []*jq.Program
	for _, p := range ask.Programs {
		if compiled[p] == nil {
			compiled[p], err = registry.CompileFilter(p.Name, p.Source)
		}
		if err != nil {
			return answer, err
		}
		programs = append(programs, compiled[p])
	}
	for line := range bytes.Lines(ask.Items) {
		before := len(j.kept)
		if err := j.pass(programs, line, nil); err != nil {
			return answer, err
		}
		if len(j.kept) == before {
			answer.Dropped++
		}
	}
	answer.Left, answer.KeptAll = j.left, bytes.Equal(j.kept, ask.Items)
	if !answer.KeptAll {
		answer.Kept = j.kept
	}
	return answer, nil
}

// pass sends an item through programs, and keeps what comes out of the last.
// The input is the item as a program sees it, or nil if it is not yet decoded.
func (j *job) pass(programs []*jq.Program, line []byte, input map[string]any) error {
	if len(programs) == 0 {
		j.kept = append(j.kept, line...)
		j.left.Items--
		j.left.Bytes -= len(line)
		return nil
	}
	if input == nil {
		j.joined = item.Join(j.joined[:0], j.origin, line)
		if err := json.Unmarshal(j.joined, &input); err != nil {
			return err
		}
	}
	p, rest := programs[0], programs[1:]
	return p.Each(context.Background(), input, func(result any) error {
		if j.left.Items <= 0 || j.left.Bytes <= 0 {
			return fmt.Errorf("%s gave more than its limit of output", p.Name)
		}
		// What select gives is the very input, which need not be encoded and checked again.
		if object, ok := result.(map[string]any); ok && identical(object, input) {
			return j.pass(rest, line, input)
		}
		changed, err := encode(result)
		if err != nil {
			return fmt.Errorf("%s gave something other than an item (%w); use select(…) to drop one", p.Name, err)
		}
		return j.pass(rest, changed, nil)
	})
}

func identical(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// encode returns a result as a line.
func encode(result any) ([]byte, error) {
	var c item.Content
	var line bytes.Buffer
	text, err := gojq.Marshal(result)
	if err == nil {
		err = item.Unmarshal(text, &c)
	}
	if err == nil {
		_, err = c.Published()
	}
	if err == nil {
		err = item.AppendLine(&line, &c)
	}
	return line.Bytes(), err
}
