# The bindings' allocator links to the Go runtime's sbrk, hence -checklinkname=0.
queue.wasm: $(shell find . -name '*.go') go.mod go.sum Makefile
	GOWORK=off GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -trimpath \
		-ldflags=-checklinkname=0 -o $@.tmp
	mv $@.tmp $@
