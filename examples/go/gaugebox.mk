# `make` builds the plugin, and `make test` runs its unit tests. `gaugebox new --update` replaces
# this file and the folders gaugebox/ and bindings/.
GAUGEBOX ?= gaugebox

RULES := $(lastword $(MAKEFILE_LIST))
SOURCES := $(shell find $(sort ./ $(dir $(RULES))) -name '.[!./]*' -prune -o \
	-name '*.go' ! -name '*_test.go' -print)
WASM_GO := GOWORK=off GOOS=wasip1 GOARCH=wasm go
# This tag sends net/http through the host. It links that package in, so only its users get it.
TAGS = $(if $(filter net/http,$(shell $(WASM_GO) list -e -deps)),-tags=gaugebox_http)

# The bindings' allocator links to the Go runtime's sbrk, hence -checklinkname=0.
$(NAME).wasm: $(SOURCES) $(RULES) go.mod go.sum Makefile plugin.toml
	$(WASM_GO) build $(TAGS) -buildmode=c-shared -trimpath -ldflags=-checklinkname=0 -o $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@

.PHONY: test
test:
	GOWORK=off go test ./...
