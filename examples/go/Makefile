GAUGEBOX ?= gaugebox

# The bindings' allocator links to the Go runtime's sbrk, hence -checklinkname=0.
logcount.wasm: $(shell find . -name '*.go') go.mod go.sum Makefile plugin.toml
	GOWORK=off GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -trimpath \
		-ldflags=-checklinkname=0 -o $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@
