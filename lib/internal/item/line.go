package item

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/internal/ndjson"
)

const (
	// lineRoom leaves space in a line for the item's origin.
	lineRoom = ndjson.MaxLine - 64<<10
	// MaxField is what each text of an item that is too long for a line is cut
	// to. Five fit in a line even if every byte is escaped.
	MaxField = 512 << 10
)

// AppendLine writes c as one line, cutting what would not fit in one.
func AppendLine(out *bytes.Buffer, c *Content) error {
	start := out.Len()
	err := json.MarshalWrite(out, c)
	if err == nil && out.Len()-start > lineRoom {
		out.Truncate(start)
		if len(c.Link) > MaxField {
			c.Link = ""
		}
		for _, s := range []*string{(*string)(&c.GUID), &c.Title, &c.Summary, &c.SummaryHTML, &c.ContentHTML} {
			*s = strings.ToValidUTF8((*s)[:min(len(*s), MaxField)], "")
		}
		err = json.MarshalWrite(out, c)
	}
	out.WriteByte('\n')
	return err
}

// Join appends one object with the members of an encoded [Origin] and [Content].
func Join(dst, origin, content []byte) []byte {
	return append(append(append(dst, origin[:len(origin)-1]...), ','), content[1:]...)
}
