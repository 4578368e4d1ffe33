package feed

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/rsas-feed/rsas/lib/internal/plaintext"
)

// maxEntities is more than all the entities of XHTML and MathML.
const maxEntities = 5000

var entityDeclaration = regexp.MustCompile(`<!ENTITY\s+(\S+)`)

// refuseEntities fails if the body of a document uses an entity that its prolog declares, and HTML does not have.
// Expanding them would let it grow without bound.
func refuseEntities(prolog, body []byte) error {
	declarations := entityDeclaration.FindAllSubmatch(prolog, maxEntities+1)
	if len(declarations) > maxEntities {
		return fmt.Errorf("the document declares more entities than the limit of %d", maxEntities)
	}
	own := map[string]bool{}
	for _, m := range declarations {
		if ref := "&" + string(m[1]) + ";"; plaintext.Unescape(ref) == ref {
			own[string(m[1])] = true
		}
	}
	if len(own) == 0 {
		return nil
	}
	for rest := range bytes.SplitSeq(body, []byte("&")) {
		if name, _, found := bytes.Cut(rest, []byte(";")); found && own[string(name)] {
			return fmt.Errorf("the document uses its own entity &%.40s;, which is not expanded", name)
		}
	}
	return nil
}
