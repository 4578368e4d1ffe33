# Publishes with one file for each stage, so that each can be looked at:
#   make -f stages.mk                      all four stages
#   make -f stages.mk work/minted.ndjson   stop before anything is signed
# Runs share the files in work/, so they must not overlap. On a schedule, use rsas-publish.
REGISTRY ?= feeds.toml
SITE     ?= public
KEY      ?= k1.key

# A stage that fails must not leave half a file for the next run to trust.
.DELETE_ON_ERROR:
.PHONY: publish always

publish: work/signed.ndjson
	rsas-pack --site "$(SITE)" --key "$(KEY)" --report work/report.ndjson < $<

work/signed.ndjson: work/minted.ndjson always
	rsas-sign --key "$(KEY)" < $< > $@

work/minted.ndjson: work/items.ndjson always
	rsas-mint --site "$(SITE)" < $< > $@

# With --site, each poll is printed again on every run, until rsas-pack has been given
# its report. So stopping early, or failing, loses no item.
work/items.ndjson: always
	mkdir -p work
	rsas-fetch --site "$(SITE)" --report work/report.ndjson "$(REGISTRY)" > $@
