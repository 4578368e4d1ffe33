package client

import (
	"net/netip"
	"strings"
	"testing"
)

func TestAddressClasses(t *testing.T) {
	for want, all := range map[bool]string{
		true: "93.184.216.34 2606:4700::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822",
		false: "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.169.254 100.100.100.200 224.0.0.1 " +
			"255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: ::127.0.0.1",
	} {
		for address := range strings.FieldsSeq(all) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s being public should be %v", address, want)
			}
		}
	}
	for want, all := range map[bool]string{
		true:  "localhost LOCALHOST. app.localhost intranet nas.local db.internal 127.1 2130706433 0x7f.0x1 ::1 10.0.0.1",
		false: "example.org localhost.example.org 10.0.0.1.example 93.184.216.34",
	} {
		for name := range strings.FieldsSeq(all) {
			if isLocalName(name) != want {
				t.Errorf("%s being local should be %v", name, want)
			}
		}
	}
}
