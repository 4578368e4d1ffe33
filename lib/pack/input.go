package pack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/internal/identity"
	"github.com/rsas-feed/rsas/lib/internal/ndjson"
	"github.com/rsas-feed/rsas/lib/internal/spool"
	"github.com/rsas-feed/rsas/lib/keys"
	"github.com/rsas-feed/rsas/lib/wire"
)

const inputInMemory = 1 << 20

// input holds the verified records of a run until all have passed. They go to
// a temporary file, since a run may bring millions.
type input struct {
	offers *spool.Buffer
	count  int64
	// seen is a Bloom filter of the ids. It puts in repeated every id that
	// comes more than once, and a few others.
	seen     []byte
	repeated map[identity.Handle]bool
}

// offer is a record of the input. In the spool it is its summary, then its bytes.
type offer struct {
	summary
	bytes []byte
	at    int64 // where the bytes are in the spool
}

// summary is what admits most records without parsing them again.
type summary struct {
	Line, Rev int64
	Observed  int64 // in Unix time
	Handle    identity.Handle
	Size      uint16 // wire.MaxRecordBytes fits
	Withdrawn bool
}

func newInput() *input {
	return &input{offers: spool.New(inputInMemory), seen: make([]byte, 4<<20), repeated: map[identity.Handle]bool{}}
}

// readInput checks each line of r, which key must have signed, and adds it to in.
func (p *Publisher) readInput(in *input, r io.Reader, key keys.Public) error {
	ring := wire.NewKeyring(key)
	alive := false
	type batch struct {
		offers []offer
		lines  int
	}
	err := ndjson.Process(r, func(lines []ndjson.Line) (batch, error) {
		b := batch{make([]offer, 0, len(lines)), len(lines)}
		objects, faults := ring.VerifyLines(ndjson.Texts(lines))
		now := time.Now()
		for i, line := range lines {
			// Another signer, or one behind a filter that added a member, may have signed the heartbeat.
			if wire.IsHeartbeat(objects[i]) || faults[i] == nil && objects[i].Text("type") == "heartbeat" {
				continue
			}
			if faults[i] != nil {
				return batch{}, line.Wrap(explainFault(faults[i], key))
			}
			r, err := wire.ParseRecord(objects[i])
			if err != nil {
				return batch{}, diag.Mark(line.Wrap(err), ErrNotRecord)
			}
			if r.ObservedAt.Ahead(now) {
				err := fmt.Errorf("observed at %s, which is in the future: the clock reads %s",
					r.ObservedAt, wire.Floor(now))
				return batch{}, diag.Hint(line.Wrap(err),
					"set the clock of this machine, or of the one that fetched; nothing was written")
			}
			s := summary{
				Line: line.Number, Rev: r.Rev, Observed: r.ObservedAt.Std().Unix(),
				Handle: identity.HandleOf(r.ID), Size: uint16(len(r.Bytes)), Withdrawn: r.Withdrawn,
			}
			b.offers = append(b.offers, offer{summary: s, bytes: r.Bytes})
		}
		return b, nil
	}, func(b batch) error {
		alive = alive || b.lines > 0
		for _, o := range b.offers {
			if err := in.add(o); err != nil {
				return err
			}
		}
		p.Log.Progress("checking record", in.count, 0)
		return nil
	})
	if err == nil && !alive {
		err = ErrNoInput
	}
	return err
}

func explainFault(err error, key keys.Public) error {
	if unknown, ok := errors.AsType[wire.UnknownKidError](err); ok {
		err := fmt.Errorf("signed by key %q, but the site's key is %q", unknown.Kid, key.Kid)
		return diag.Mark(err, ErrOtherSigner)
	}
	switch {
	case errors.Is(err, wire.ErrUnsigned):
		return diag.Mark(err, ErrUnsigned)
	case errors.Is(err, wire.ErrBadSignature):
		return diag.Mark(err, ErrOtherSigner)
	}
	return diag.Hint(err, "give one signed JSON object a line; nothing was written")
}

func (in *input) add(o offer) error {
	in.count++
	maybeSeen := true
	for _, hash := range []uint32{uint32(o.Handle >> 1), uint32(o.Handle >> 32)} {
		at, bit := hash/8%uint32(len(in.seen)), byte(1)<<(hash%8)
		maybeSeen = maybeSeen && in.seen[at]&bit != 0
		in.seen[at] |= bit
	}
	if maybeSeen {
		in.repeated[o.Handle] = true
	}
	if err := binary.Write(in.offers, binary.LittleEndian, &o.summary); err != nil {
		return err
	}
	_, err := in.offers.Write(o.bytes)
	return err
}

// all yields the offers in order. The bytes of each last until the next.
func (in *input) all() iter.Seq2[offer, error] {
	return func(yield func(offer, error) bool) {
		section, err := in.offers.Reader()
		if err != nil {
			yield(offer{}, err)
			return
		}
		r := bufio.NewReaderSize(section, 64<<10)
		o := offer{bytes: make([]byte, 0, wire.MaxRecordBytes)}
		summarySize := binary.Size(o.summary)
		for range in.count {
			o.at += int64(len(o.bytes) + summarySize)
			err := binary.Read(r, binary.LittleEndian, &o.summary)
			if err == nil {
				o.bytes = o.bytes[:o.Size]
				_, err = io.ReadFull(r, o.bytes)
			}
			if !yield(o, err) || err != nil {
				return
			}
		}
	}
}

// reparse reads a record that has been parsed before.
func reparse(record []byte) wire.Record {
	o, _ := wire.SplitObject(record)
	r, _ := wire.ParseRecord(o)
	return r
}
