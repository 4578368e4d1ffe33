package wire

import (
	"github.com/go-json-experiment/json"

	"github.com/rsas-feed/rsas/lib/keys"
)

// Discovery describes a publication. It is never a source of trust.
type Discovery struct {
	Title string `json:"title"`
	// URL is the address of the site's root.
	URL         string `json:"url,omitzero"`
	Description string `json:"description,omitzero"`
	// Contact is where to send a takedown request.
	Contact  string `json:"contact,omitzero"`
	PageSize int    `json:"page_size"`
	Keys     []Key  `json:"keys"`
}

// ParseDiscovery reads a discovery document.
func ParseDiscovery(o Object) (*Discovery, error) {
	f := open(o, TypeDiscovery)
	d := &Discovery{
		Title:       f.text("title", optional),
		URL:         f.text("url", optional),
		Description: f.text("description", optional),
		Contact:     f.text("contact", optional),
		PageSize:    int(f.integer("page_size", 1, MaxPageSize)),
	}
	f.list("keys", required, &d.Keys)
	f.text("feed", required)
	return d, f.err
}

// SetKeys lists the active key and the retired ones.
func (d *Discovery) SetKeys(active keys.Public, retired []keys.Public) {
	d.Keys = append(keyList([]keys.Public{active}, "active"), keyList(retired, "retired")...)
}

// Unsigned returns the document as JSON, ready to sign.
func (d *Discovery) Unsigned() ([]byte, error) {
	return json.Marshal(struct {
		Envelope
		*Discovery
		Feed string `json:"feed"`
		Spec string `json:"spec"`
	}{Envelope{Version, TypeDiscovery}, d, "../" + HeadPath, "../" + SpecPath})
}
