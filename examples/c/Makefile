GAUGEBOX ?= gaugebox

# Needs clang, lld and wasi-libc, or else: make WASI_SDK_PATH=/where/it/is
CLANG = $(if $(WASI_SDK_PATH),$(WASI_SDK_PATH)/bin/clang,clang)
# An older toolchain links only under the older name.
TARGET = $(shell $(CLANG) --target=wasm32-wasip1 -mexec-model=reactor -x c /dev/null -o /dev/null \
	2>/dev/null && echo wasm32-wasip1 || echo wasm32-wasi)
CFLAGS = -std=c17 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror=int-conversion \
	-Werror=implicit-function-declaration
# The default stack is 64 KiB, and overflows into the globals. This one is 1 MiB, and traps.
LDFLAGS = -mexec-model=reactor -Wl,-z,stack-size=1048576,--stack-first,--strip-debug

logcount.wasm: $(wildcard *.[ch] bindings/*.[ch]) Makefile plugin.toml
	$(CLANG) --target=$(TARGET) $(CFLAGS) $(filter %.c,$^) $(LDFLAGS) -o $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@
