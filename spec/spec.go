// Package spec holds the normative text of the wire format, which every site serves.
package spec

import _ "embed" // for Text

// Text is RSAS-0.1.md.
//
//go:embed RSAS-0.1.md
var Text []byte
