package pack

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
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
	offers    *spool.Buffer
	count     int64
	heartbeat bool // whether one came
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

// read checks each line of r, which key must have signed, and keeps the records.
func (in *input) read(r io.Reader, key keys.Public, log *diag.Log) error {
	ring := wire.NewKeyring(key)
	err := ndjson.Process(r, func(lines []ndjson.Line) ([]offer, error) {
		offers := make([]offer, len(lines))
		objects, faults := ring.VerifyLines(ndjson.Texts(lines))
		for i, line := range lines {
			if err := offers[i].parse(objects[i], faults[i], key); err != nil {
				return nil, line.Wrap(err)
			}
			offers[i].Line = line.Number
		}
		return offers, nil
	}, func(offers []offer) error {
		for _, o := range offers {
			if err := in.add(o); err != nil {
				return err
			}
		}
		log.Progress("checking record", in.count, 0)
		return nil
	})
	if err == nil && in.count == 0 && !in.heartbeat {
		return ErrNoInput
	}
	return err
}

// parse fills o from a line and the verdict on its signature. A heartbeat leaves it empty.
func (o *offer) parse(line wire.Object, fault error, key keys.Public) error {
	const sameKey = "give rsas-sign and rsas-pack the same key, and edit records only before rsas-sign"
	refuse := func(err error, hint string) error { return diag.Hint(err, "%s; nothing was written", hint) }
	unknown, isUnknown := errors.AsType[wire.UnknownKidError](fault)
	switch {
	// Another signer, or one behind a filter that added a member, may have signed the heartbeat.
	case wire.IsHeartbeat(line), fault == nil && line.Text("type") == "heartbeat":
		return nil
	case isUnknown:
		return refuse(fmt.Errorf("signed by key %q, but the site's key is %q", unknown.Kid, key.Kid), sameKey)
	case errors.Is(fault, wire.ErrBadSignature):
		return refuse(fault, sameKey)
	case errors.Is(fault, wire.ErrUnsigned):
		return refuse(fault, "pipe records through rsas-sign first")
	case fault != nil:
		return refuse(fault, "give one signed JSON object a line")
	}
	r, err := wire.ParseRecord(line)
	if err != nil {
		return refuse(err, "only records from rsas-mint can be packed")
	}
	if now := time.Now(); r.ObservedAt.Ahead(now) {
		err := fmt.Errorf("observed at %s, which is in the future: the clock reads %s", r.ObservedAt, wire.Floor(now))
		return refuse(err, "set the clock of this machine, or of the one that fetched")
	}
	o.bytes = r.Bytes
	o.summary = summary{
		Rev: r.Rev, Observed: r.ObservedAt.Std().Unix(),
		Handle: identity.HandleOf(r.ID), Size: uint16(len(r.Bytes)), Withdrawn: r.Withdrawn,
	}
	return nil
}

func (in *input) add(o offer) error {
	if o.bytes == nil {
		in.heartbeat = true
		return nil
	}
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

// each calls f on the offers in order, with their places. The bytes of each last until the next.
func (in *input) each(f func(i int64, o *offer) error) error {
	section, err := in.offers.Reader()
	if err != nil {
		return err
	}
	r := bufio.NewReaderSize(section, 64<<10)
	o := &offer{bytes: make([]byte, 0, wire.MaxRecordBytes)}
	summarySize := binary.Size(o.summary)
	for i := range in.count {
		o.at += int64(len(o.bytes) + summarySize)
		if err := binary.Read(r, binary.LittleEndian, &o.summary); err != nil {
			return err
		}
		o.bytes = o.bytes[:o.Size]
		if _, err := io.ReadFull(r, o.bytes); err != nil {
			return err
		}
		if err := f(i, o); err != nil {
			return err
		}
	}
	return nil
}

// reparse reads a record that has been parsed before.
func reparse(record []byte) wire.Record {
	o, _ := wire.ParseObject(record)
	r, _ := wire.ParseRecord(o)
	return r
}
