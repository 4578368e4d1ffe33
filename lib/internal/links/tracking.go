package links

import (
	"regexp"
	"slices"
	"strings"
)

// Parameters that only tell the site where a visitor came from.
var (
	trackingPrefixes = []string{"utm_", "mtm_", "hsa_", "__hs"}
	trackingNames    = []string{
		"fbclid", "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "srsltid", "msclkid", "yclid",
		"twclid", "ttclid", "igshid", "li_fat_id", "mc_cid", "mc_eid", "_hsenc", "_hsmi", "hsctatracking",
		"mkt_tok", "vero_id", "vero_conv", "oly_anon_id", "oly_enc_id", "_ga", "_gl", "_openstat", "ref_src",
		"pk_campaign", "pk_kwd", "pk_source", "pk_medium", "pk_content", "at_medium", "at_campaign",
		"ns_mchannel", "ns_source", "ns_campaign", "wt_mc", "wt.mc_id", "xtor", "s_cid",
	}
)

// These names may choose content, unless their value only says that the click came from a feed.
// "format", "tag" and "q" are not among them, as there "rss" is what is asked for.
var (
	referrerNames = []string{
		"source", "src", "from", "ref", "referer", "referrer", "via", "origin", "partner", "medium", "campaign",
		"emc", "mod", "cmp", "cmpid", "cid", "ncid", "ocid", "dgcid", "track", "fsrc", "ftag", "smid", "ito", "ana",
		"traffic_source",
	}
	fromFeed = regexp.MustCompile(`^(?:atom|feeds?|rss(?:feeds?)?\d*(?:[-_].*)?)$`)
)

// withoutTracking returns the end of a link without the tracking parameters in its query and its fragment.
func withoutTracking(rest string) string {
	rest, fragment, hasFragment := strings.Cut(rest, "#")
	if path, query, ok := strings.Cut(rest, "?"); ok && query != "" {
		rest = path
		if kept := untrack(query); kept != "" {
			rest += "?" + kept
		}
	}
	if kept := untrack(fragment); kept != "" || hasFragment && fragment == "" {
		rest += "#" + kept
	}
	return rest
}

// untrack removes tracking parameters from a query or a fragment.
func untrack(query string) string {
	if !strings.Contains(query, "=") {
		return query
	}
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		name, value, _ := strings.Cut(strings.ToLower(parameter), "=")
		name = strings.TrimPrefix(name, "amp;") // from links escaped twice
		return slices.Contains(trackingNames, name) ||
			slices.Contains(referrerNames, name) && fromFeed.MatchString(value) ||
			slices.ContainsFunc(trackingPrefixes, func(p string) bool { return strings.HasPrefix(name, p) })
	}), "&")
}
