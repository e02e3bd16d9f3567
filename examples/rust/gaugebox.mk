# `make` builds the plugin, and `make test` runs its unit tests against a fake host.
# `gaugebox new --update` replaces this file, so put your own rules in the Makefile.

GAUGEBOX ?= gaugebox
TARGET = wasm32-wasip2
SOURCES = $(shell find src $(wildcard sdk/src sdk/wit) -name '*.rs' -o -name '*.wit') \
	$(wildcard Cargo.* sdk/Cargo.toml)

$(NAME).wasm: $(SOURCES) plugin.toml gaugebox.mk
	test -d "$$(rustc --print target-libdir --target $(TARGET))" || rustup target add $(TARGET)
	cargo build --release --target $(TARGET) --target-dir target
	cp target/$(TARGET)/release/$(subst -,_,$@) $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@

.PHONY: test
test:
	cargo test
