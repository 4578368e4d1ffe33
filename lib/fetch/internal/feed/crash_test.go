package feed

import (
	"strings"
	"testing"
)

func TestPanicIsAnError(t *testing.T) {
	saved := titleMarkup
	defer func() { titleMarkup = saved }()
	titleMarkup = nil
	const document = "<rss><channel><item><title>a</title></item><item><title>a &lt; b</title></item></channel></rss>"
	d, err := Parse([]byte(document), "", "", nil)
	if err == nil || !strings.Contains(err.Error(), "the parser crashed") || d.Items != nil {
		t.Errorf("%d items and error %v", len(d.Items), err)
	}
}
