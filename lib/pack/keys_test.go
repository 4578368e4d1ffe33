package pack_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/rsas-feed/rsas/lib/pack"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
	"github.com/rsas-feed/rsas/lib/wire"
)

func TestWhatASigningCommandPrintsIsChecked(t *testing.T) {
	s, impostor := sitetest.New(t, 3), sitetest.Key("other")
	impostor.Public.Kid = s.Key.Public.Kid
	for message, sign := range map[string]func([]byte) ([]byte, error){
		"signature does not match": func(line []byte) ([]byte, error) { return wire.Sign(impostor, line) },
		"not the document that was sent": func(line []byte) ([]byte, error) {
			return wire.Sign(s.Key, bytes.Replace(line, []byte("3600"), []byte("60"), 1))
		},
	} {
		s.Signer = pack.CommandSigner{Pin: s.Key.Public, Run: func(input io.Reader) ([]byte, error) {
			line, _ := io.ReadAll(input)
			return sign(line)
		}}
		if err := s.Pack(wire.Heartbeat); !errors.Is(err, pack.ErrSignCommand) || !strings.Contains(err.Error(), message) {
			t.Errorf("want %q, got %v", message, err)
		}
	}
}

func TestRotationTakesOnlyANewKey(t *testing.T) {
	s := withRecords(t, 1)
	old := s.Key
	old.Public.Kid = "renamed"
	s.Signer = pack.KeySigner{Key: old}
	if err := s.Rotate(s.Key.Public, io.Discard); !errors.Is(err, pack.ErrKeyUsed) {
		t.Error(err)
	}
}

// The pages and the head are in order here. Only one record, which the head no longer holds, is not.
func TestRotationEndorsesNoForgedRecord(t *testing.T) {
	s := sitetest.New(t, 200)
	s.State = ""
	s.Add(101)
	page, _, err := site.ReadUnverifiedAs(s.Site, wire.PagePath(0), wire.ParsePage)
	sitetest.Check(t, err)
	records, head := page.Records, readHead(t, s).Head
	records[0].Bytes = bytes.Replace(records[0].Bytes, []byte("Item"), []byte("Fake"), 1)
	page.Span = wire.NewSpan(0, wire.Chain{})
	page.Append(records...)
	head.Span = page.Cut(1, 101)
	for path, prepare := range map[string]func(string) (wire.SigningInput, error){
		wire.PagePath(0): page.SigningInput, wire.HeadPath: head.SigningInput,
	} {
		in, err := prepare("k1")
		sitetest.Check(t, err)
		sitetest.WriteFiles(t, s.Site, map[string]string{path: string(in.Sign(s.Key))})
	}
	s.UseKey("k2")
	if err := s.Rotate(sitetest.Key("k1").Public, io.Discard); !errors.Is(err, wire.ErrBadSignature) {
		t.Error(err)
	}
}

func TestARunThatARotationOvertakesSignsNothing(t *testing.T) {
	s := withRecords(t, 1)
	s.State = "" // so that only the site can tell
	rotation := *s.Publisher
	rotation.Signer = pack.KeySigner{Key: sitetest.Key("k2")}
	rotate := pause(func() { sitetest.Check(t, rotation.Rotate(s.Key.Public, io.Discard)) })
	err := s.Append(io.MultiReader(rotate, strings.NewReader(wire.Heartbeat)), "")
	if err == nil || !strings.Contains(err.Error(), "has retired this key") {
		t.Error(err)
	}
}
