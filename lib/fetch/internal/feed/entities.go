package feed

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// maxEntities is more than all the entities of XHTML and MathML.
const maxEntities = 5000

// entities are those that a document declares for itself, and HTML does not have.
type entities map[string]bool

func (e entities) add(doctype []byte) {
	_, declarations, _ := bytes.Cut(doctype, []byte("<!ENTITY"))
	for declaration := range bytes.SplitSeq(declarations, []byte("<!ENTITY")) {
		words := strings.Fields(string(declaration[:min(len(declaration), maxName)]))
		if len(words) < 2 || len(e) > maxEntities {
			continue
		}
		if ref := "&" + words[0] + ";"; plaintext.Unescape(ref) == ref {
			e[words[0]] = true
		}
	}
}

// refuse fails if the document uses one. Expanding them would let it grow without bound.
func (e entities) refuse(document []byte) error {
	if len(e) > maxEntities {
		return fmt.Errorf("the document declares more entities than the limit of %d", maxEntities)
	}
	if len(e) == 0 {
		return nil
	}
	for rest := range bytes.SplitSeq(document, []byte("&")) {
		if name, _, found := bytes.Cut(rest, []byte(";")); found && e[string(name)] {
			return fmt.Errorf("the document uses its own entity &%.40s;, which is not expanded", name)
		}
	}
	return nil
}
