REGISTRY ?= examples/feeds.toml
SITE     ?= public
KEY      ?= k1.key
PREFIX   ?= /usr/local
CORPUS   ?=
GO       ?= go

PIN     = $(patsubst %.key,%,$(KEY)).pub
SCRIPTS = scripts/rsas-publish

export GO
export CGO_ENABLED = 0

.PHONY: build publish test corpus lint bench vectors man install dist clean

build:
	$(GO) build -trimpath -o bin/ ./cmd/...
	cp $(SCRIPTS) bin/

# A key without its site, or a site without its key, means that something was
# lost or mistyped. Starting afresh would then fork the publication.
publish: build
	@if [ ! -e "$(KEY)" ] && [ ! -e "$(SITE)/rsas" ]; then \
		bin/rsas-fetch --check "$(REGISTRY)" && \
		bin/rsas-sign --new-key "$(KEY)" > /dev/null && \
		{ bin/rsas-pack --init --site "$(SITE)" --key "$(KEY)" || { rm "$(KEY)"; exit 1; }; }; \
	elif [ ! -e "$(KEY)" ]; then \
		echo "make: $(SITE) is a site, but its key $(KEY) is missing; restore the key, or give KEY=" >&2; exit 1; \
	elif [ ! -e "$(SITE)/rsas" ]; then \
		echo "make: the key $(KEY) exists, but its site $(SITE) does not; restore the site, or give SITE=" >&2; \
		echo "make: if this key has never published, run: bin/rsas-pack --init --site $(SITE) --key $(KEY)" >&2; exit 1; \
	fi
	bin/rsas-publish "$(REGISTRY)" "$(SITE)" "$(KEY)"
	bin/rsas-sign --key "$(KEY)" --public > "$(PIN)"
	bin/rsas-verify --pin "$(PIN)" "$(SITE)" > /dev/null
	@echo "Open $(SITE)/rsas/index.html, or run: bin/rsas-verify --pin $(PIN) $(SITE)"

# The tests in cmd/ build and run the tools, which Go's test cache cannot see.
test:
	$(GO) test -count=1 -timeout 40m ./...

corpus:
	CORPUS="$(if $(CORPUS),$(abspath $(CORPUS)))" $(GO) test -count=1 -v -run 'Corpus$$' ./cmd ./lib/mint ./lib/fetch

lint:
	$(GO) vet -tags bench ./...
	golangci-lint run
	shellcheck $(SCRIPTS) scripts/dist scripts/manpages examples/*.sh .ci/run

# BENCH picks rows by a regular expression; see docs/performance.md.
bench: build
	$(GO) test -tags bench -count=1 -timeout 2h -v -run 'Test($(or $(BENCH),.*))' ./scripts/bench

vectors:
	$(GO) test -count=1 -run TestVectorsAreCurrent ./spec -update

man:
	scripts/manpages

install: build man
	mkdir -p "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/share/man/man1"
	install -m 755 bin/rsas-* "$(DESTDIR)$(PREFIX)/bin"
	install -m 644 bin/man1/* "$(DESTDIR)$(PREFIX)/share/man/man1"

dist: build man
	scripts/dist

clean:
	rm -rf bin dist
