# `make` builds the plugin, and `make test` runs each *_test.c natively. `gaugebox new --update`
# replaces this file, gaugebox.h, and the folders gaugebox/ and bindings/.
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
# These follow CFLAGS in a test's build. Add -fsanitize=address to find misuse of memory.
TEST_FLAGS = -O0 -g -UNDEBUG

TESTS := $(wildcard *_test.c)
SOURCES := $(filter-out $(TESTS),$(wildcard *.[ch] gaugebox/*.[ch] bindings/*.[ch]))
FAKE_HOST := $(wildcard gaugebox/testing/*.[ch])

$(NAME).wasm: $(SOURCES) Makefile gaugebox.mk plugin.toml
	$(CLANG) --target=$(TARGET) $(CFLAGS) $(filter %.c,$^) $(LDFLAGS) -o $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@

.PHONY: test
test: $(TESTS:%.c=.tests/%)
	$(if $^,,$(error there is no *_test.c to run))
	@for test in $^; do $$test || exit; done

.tests/%: %.c $(SOURCES) $(FAKE_HOST) Makefile gaugebox.mk
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(TEST_FLAGS) $(filter %.c,$^) -lm -o $@
