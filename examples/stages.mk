# Publishes with one file for each stage in work/, so that each can be looked at:
#   make -f stages.mk                      all four stages
#   make -f stages.mk work/minted.ndjson   a preview, which has no effect on the publication
# Runs share the files in work/, so they must not overlap. On a schedule, use rsas-publish.
REGISTRY ?= feeds.toml
SITE     ?= public
KEY      ?= k1.key

# A stage that fails must not leave half a preview.
.DELETE_ON_ERROR:
.PHONY: publish always

# Polls wait in the outbox, a directory for each run, until every stage has succeeded.
# work/ is left with the files of the last run, or of the one that failed.
publish:
	mkdir -p work
	set -e; status=0; \
	rsas-fetch --site "$(SITE)" --outbox --report work/report.ndjson "$(REGISTRY)" > work/runs || status=$$?; \
	while IFS= read -r run; do \
		report=$$run/report; [ -f "$$report" ] || report=; \
		cp "$(SITE)/rsas/feed.json" work/head.json; \
		find "$$run" -name '*.ndjson' -exec cat {} + > work/items.ndjson; \
		rsas-mint --site "$(SITE)" "$$run" > work/minted.ndjson; \
		rsas-sign --key "$(KEY)" < work/minted.ndjson > work/signed.ndjson; \
		rsas-pack --site "$(SITE)" --key "$(KEY)" --minted-against work/head.json \
			$${report:+"--report=$$report"} < work/signed.ndjson; \
		rm -rf "$$run"; \
	done < work/runs; \
	exit $$status

work/minted.ndjson: work/items.ndjson always
	rsas-mint --site "$(SITE)" < $< > $@

work/items.ndjson: always
	mkdir -p work
	rsas-fetch --site "$(SITE)" --report work/report.ndjson "$(REGISTRY)" > $@
